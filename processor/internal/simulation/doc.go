// Package simulation holds only tests. They run several instances of the real loop from one seed, under faults and on a
// virtual clock, and compare what is committed with the reference model.
//
// All of weir is real, down to the bytes of its Kafka requests. The brokers are kfake, the network is a model, and the
// clock is that of testing/synctest. Each seed runs in a process of its own, on a Go runtime from which every source of
// chance has been taken (see runtimeEdits). A seed therefore replays exactly, for the same code, Go release and platform:
//
//	go test ./processor/internal/simulation -run TestSeeds -first 137 -seeds 1 -v
//
// A topology with its input and checks is a job, and joins with a line in jobs.
//
// In a seed's process one goroutine runs at a time, until it blocks, so the simulation's own state needs no locks.
package simulation
