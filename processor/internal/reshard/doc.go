// Package reshard is the protocol by which one segment goes from one number of shards to another under load. It is
// pure: a Shard takes messages and facts, and says what to do. It imports only codec and shuffle.
//
// Every message travels in the segment's own shuffle, in the transaction of the work that it tells of, and a Shard is
// stored with the segment's state. So a crash undoes a whole step or nothing, and a message is never lost or repeated.
// The protocol needs one more thing of Kafka: what is written after a message has been read stands, in every
// partition, behind all of that message's transaction.
//
//  1. Each upstream task sends every shard a Barrier, and from then on routes by the new count. A shard's watermark is
//     frozen from its first Barrier, since that task's progress no longer covers the slots that leave.
//  2. An old shard that has every Barrier has every row for those slots. It sends shard 0 a Proposal: its watermarks.
//  3. Shard 0 tells all the greatest of these, the agreed watermark. Each goes on to it, and fires what is due.
//     All now stand at one watermark, so no timer that moves is due, and no window that moves is closed on one side
//     and open on the other.
//  4. A shard that loses slots sends their entries and timers in StateChunks, and deletes them. It has only so many bytes
//     without an Ack, because rows for slots that stay wait behind them.
//  5. A shard that gains slots holds their rows until the sender's last StateChunk, and then processes them in order.
//  6. A shard resumes once its last StateChunks are acknowledged and it holds no row. Its watermark messages then
//     name the new count, which is how the tasks downstream learn whom to wait for.
//
// Resuming each shard at its own watermark would save step 2. It was rejected because a partition that has been idle
// leaves shards at different watermarks, and a window could then be emitted twice.
package reshard
