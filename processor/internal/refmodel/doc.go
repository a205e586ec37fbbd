// Package refmodel is the reference model: it makes random topologies and input, and says what they must give, by a naive
// evaluator that has all input in memory and follows the manual. Only tests use it. Its own run the topologies on the
// engine under faults, and package simulation takes them through [Case].
//
// The evaluator may import nothing of weir. The harness around it imports processor, topology and operator, as a
// user would.
//
// A step kind joins with one file that makes a random step and evaluates it, and a line in kinds.
//
// A seed fixes the topology, the input and the settings. Where batches end, and so where faults land, is up to the
// scheduler, so a failure may take several tries to come back:
//
//	go test ./processor/internal/refmodel -seeds 500
//	go test ./processor/internal/refmodel -first 137 -seeds 1 -count 20
//
// Each start of an instance draws its own bounds on stages, so tasks run as pipelines of any length. Some seeds,
// and with -reshard all, change the shard count while input flows.
//
// Jobs over changing tables have a generator and checks of their own, in the files named changing. They share the
// stateless steps, the aggregate functions and the harness.
//
// Only topologies with one right result are made. Tables for lookups are written before the first run. dedupe and operators that
// depend on the order of arrival get keys that lie on one partition. Steps that depend on event-time order never read
// a stream in which two rows can tie.
package refmodel
