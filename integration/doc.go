// Package integration tests the built weir binary against Apache Kafka, from outside: it may import internal/harness, its own
// internal packages and no other package of weir. The tests need kcat, and run with
//
//	go test -tags integration ./integration
//
// They start Kafka in a container, unless WEIR_TEST_BROKERS lists running brokers. Whatever they need and lack makes
// them fail, never skip. docs/internals/testing.md lists those needs, and the other variables.
package integration
