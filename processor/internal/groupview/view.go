// Package groupview reads the group's committed offsets and their metadata, and holds the pure policies that go by them.
package groupview

import (
	"context"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// Commit is what a task last committed.
type Commit struct {
	Offset int64
	OffsetMetadata
}

// View has the last commit of each task that has one.
type View map[group.Partition]Commit

// At returns the commit for a partition, or a zero one.
func (v View) At(topic string, partition int32) Commit {
	return v[group.Partition{Topic: topic, Number: partition}]
}

// Reader reads the committed offsets of one group. It is safe for concurrent use.
type Reader struct {
	Cluster *cluster.Cluster
	Group   string
}

// Read returns the commits of the segments' tasks, without waiting for open transactions.
func (r Reader) Read(ctx context.Context, segments ...group.Segment) (View, error) {
	found, err := group.Offsets(ctx, r.Cluster, r.Group, partitionsOf(segments), false)
	if err != nil {
		return nil, err
	}
	view := View{}
	for at, committed := range found {
		metadata, err := ParseMetadata(at, committed.Metadata)
		if err != nil {
			return nil, err
		}
		view[at] = Commit{committed.Offset, metadata}
	}
	return view, nil
}

// ReadStable returns one partition's offset, if it has one, once no open transaction can change it.
func (r Reader) ReadStable(ctx context.Context, at group.Partition) (map[group.Partition]group.Committed, error) {
	return group.Offsets(ctx, r.Cluster, r.Group, []group.Partition{at}, true)
}

func partitionsOf(segments []group.Segment) (partitions []group.Partition) {
	for _, s := range segments {
		for n := range s.Tasks {
			partitions = append(partitions, group.Partition{Topic: s.Topic, Number: n})
		}
	}
	return partitions
}
