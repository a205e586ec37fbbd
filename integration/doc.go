// Package integration tests the built weir binary against Apache Kafka, from outside: it may import internal/rig, its own
// internal packages and no other package of weir. The tests need kcat, and run with
//
//	go test -tags integration ./integration
//
// They start a broker with scripts/kafka, unless WEIR_TEST_BROKERS lists running ones, which must allow a group
// session timeout of 3 s. WEIR_TEST_SEED changes the input and the schedule of faults.
package integration
