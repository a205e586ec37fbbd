package rebalance

import "strconv"

// A Task is one partition of one segment: the unit that is assigned.
type Task struct {
	Segment   string
	Partition int32
}

// String returns the task as "segment/3".
func (t Task) String() string {
	return t.Segment + "/" + strconv.Itoa(int(t.Partition))
}

// A Segment is a part of a topology that runs as partitions 0 to Tasks-1, like a
// sub-topology of Kafka Streams.
type Segment struct {
	Name     string
	Tasks    int32
	Stateful bool
}

// A Copy is the state of one task on one member's disk.
type Copy struct {
	Task Task
	// Bytes is the size of the local copy.
	Bytes int64
	// Lacks estimates the changelog bytes that are not yet applied. Plans weigh
	// it against the Bytes of other copies, so both should be on one scale.
	Lacks int64
	// Ready is set when the member runs the task, or follows its changelog
	// and has caught up.
	Ready bool
}

// A Member is what one instance reports when it joins a round.
type Member struct {
	// Instance is unique in the group and survives a restart.
	Instance string
	// Leaving asks to hand every task over.
	Leaving bool
	// Owns lists the tasks that the member may still commit for, including
	// those that it is still restoring.
	Owns []Task
	// Copies lists every local copy: of owned tasks, standbys, and those
	// that only lie on disk.
	Copies []Copy
}

// An Assignment is what one member does until the next round. The lists are
// disjoint and sorted by segment and partition. The member releases every task
// that is not in Run, and deletes every copy that is in no list.
type Assignment struct {
	// Run lists the tasks to own.
	Run []Task
	// Standby lists the copies that follow their changelogs.
	Standby []Task
	// Warm lists the copies of tasks that are about to move here. They follow their
	// changelogs too, and the member asks for a rebalance as soon as one is Ready.
	Warm []Task
	// Keep lists copies that need not follow, but must not be deleted yet.
	Keep []Task
	// Again is set for all members when a task is withheld. Each rejoins at
	// once, the task's old owner after releasing it.
	Again bool
}
