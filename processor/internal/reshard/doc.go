// Package reshard is the protocol by which one segment goes from one number of shards to another under load. It is
// pure: a Shard takes messages and facts, and says what to do. It imports only codec and shuffle.
//
// Every message travels in the segment's own shuffle, in the transaction of the work that it tells of, and a Shard is
// stored with the segment's state. So a crash undoes a whole step or nothing, and a message is never lost or repeated.
// The protocol needs one more thing of Kafka: what is written after a message has been read stands, in every
// partition, behind all of that message's transaction.
//
// State is copied first, while every shard goes on working by the old count:
//
//  1. A shard that loses slots scans their entries and timers, and sends them in StateChunks. It has only so many bytes
//     without an Ack, because the receiver's own rows wait behind them.
//  2. With each batch it also sends what that batch has changed in those slots, as StateChanges. So once the scan has
//     ended, the copy is as of the sender's last commit, and stays so.
//  3. The receiver stores all this, but does not use it. In particular, the timers do not fire.
//
// When every scan has ended, the Sharding says so, and the slots are handed over. No step of that depends on their size:
//
//  4. Each upstream task sends every shard a Barrier, and from then on routes by the new count. A shard is frozen from
//     its first Barrier: its watermark stands still, since that task's progress no longer covers the slots that leave.
//  5. An old shard that has every Barrier has every row for those slots. It sends shard 0 a Proposal: its watermarks.
//  6. Shard 0 tells all the greatest of these, the agreed watermark. Each goes on to it, and fires what is due.
//     All now stand at one watermark, so no timer that moves is due, and no window that moves is closed on one side
//     and open on the other.
//  7. A shard that loses slots sends each receiver a last StateChunk. From then on the copy is the one that counts.
//  8. A shard that gains slots holds their rows until that last StateChunk, and then processes them in order.
//  9. A shard resumes once its last StateChunks are acknowledged and it holds no row. Its watermark messages then
//     name the new count, which is how the tasks downstream learn whom to wait for.
//
// Last, a shard deletes the state of the slots that it has lost, beside its other work. Only then is its move finished,
// so a slot that comes back in a later reshard finds nothing old.
//
// Resuming each shard at its own watermark would save step 5. It was rejected because a partition that has been idle
// leaves shards at different watermarks, and a window could then be emitted twice.
//
// Having the receiver read the sender's changelog would save writing state to the shuffle. It was rejected because each
// receiver would have to read all of each sender's log, outdated records too, for a small share of its slots.
package reshard
