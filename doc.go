// Package weir is the root of the module, and holds only the test of its layout. The command is cmd/weir; a program
// that embeds weir loads a plan with the topology package and runs it with the processor package.
//
// # Terms
//
// An instance is one process, and a member of the topology's consumer group. A shuffle is a repartition topic. A segment
// is the steps between a source or shuffle and the next shuffles or sinks, like a sub-topology of Kafka Streams. A task
// runs one segment on one partition. A shard is one partition of a shuffle with its state. Keys hash to a fixed number
// of slots, and each slot belongs to a shard. The manifest, in the topology's meta topic, records what each step has stored.
//
// # Where to start
//
//   - The event loop: processor/internal/runtime.
//   - How a task moves between instances: processor/internal/assignment.
//   - A new kind of step: internal/steps.
//   - A new format: internal/format.
package weir
