// Package rebalance decides which instance runs each task and which ones keep
// copies of its state, and encodes what the members of a group tell each other.
// It is pure: no clock, goroutine or socket, and no dependence on the order of
// its input. It may import xxhash, and of weir only internal/codec.
//
// A round is one rebalance of the consumer group. A copy is a task's state on one
// member's disk, and it is Ready once it has caught up with the changelogs. A
// task's target is the member that should run it in the end. The package comment
// of processor/internal/assignment follows one handoff from start to finish.
//
// [Assign] remembers nothing, because any member may lead the next round. It
// plans afresh from what members own and what is on their disks, in three steps.
//
// # Targets
//
// Every task gets a target among the members that are not leaving, such that
// the counts of each segment differ by at most one. Of all such plans the best
// is found exactly, as a minimum-cost flow. Each aim only breaks the ties of
// the one before:
//
//  1. the fewest bytes to restore, a Ready copy being free;
//  2. the most even totals over all segments;
//  3. the fewest moves;
//  4. the most tasks on their first member on a consistent-hash ring.
//
// A task that has to go where it has no copy walks the ring to the first member
// with room. Taking that walk for every task and then dropping needless moves
// is simpler, but blind to size: it moves a large task where a small one would
// do, and misses chains of free moves through standbys.
//
// A plan is stable because following it only makes it cheaper. To outlast sizes
// that drift, bytes lacking from an existing copy count for four fifths. A plan
// therefore restores at most 1.25 times the least possible, and trades a restore
// for a new one only if that is a fifth shorter than what remains. A copy that
// is given up half done is kept until all tasks have reached their targets.
//
// # Handoff
//
// The owner runs a task until the target's copy is Ready and the target has
// room, that is, runs fewer tasks of the segment than are planned for it. The
// task is then withheld (given to nobody) for one round, so that it never has two
// owners. It does not bounce back: the release makes the plan one move cheaper,
// and leaves every plan that returns the task at its old price. Only news
// between the two rounds, such as another copy becoming Ready, can make its
// return the cheaper plan. A task without an owner does not wait for its target:
// it goes to the best copy there is, and is handed on from there. So does the
// task of a leaving member, once any other copy is Ready.
//
// # Standbys
//
// Standbys are chosen among the existing copies, as evenly as those allow, and
// missing ones come from the ring. Once no task is moving, standbys shift from
// full members to empty ones until counts differ by at most a quarter of the
// mean, or by one. A Ready copy stays until its replacement is Ready.
package rebalance
