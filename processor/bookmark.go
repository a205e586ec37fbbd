package processor

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/replica"
	"github.com/weirstream/weir/processor/internal/task"
)

const bookmarkVersion = 1

// bookmark is the metadata of a task's committed offset.
type bookmark struct {
	Version int `json:"version"`
	task.Position
	// TopicID tells the offset from one in an earlier topic of the same name. The first release left it out.
	TopicID string `json:"topic_id,omitempty"`
	replica.Commit
	Bytes  int64  `json:"bytes,omitempty"`
	Pace   pace   `json:"pace"`
	Effort effort `json:"effort,omitzero"`
	// Behind says that the task had input left.
	Behind bool `json:"behind,omitempty"`
	// Lookups stands for the lookups that a table's task has fed from the table's start.
	Lookups uint32 `json:"lookups,omitempty"`
}

// pace is how an instance was batching when it committed an offset.
type pace struct {
	At         int64   `json:"at"` // epoch milliseconds
	IntervalMS float64 `json:"interval_ms"`
	Phase      string  `json:"phase"`
	Reason     string  `json:"reason"`
}

// effort is what a task has cost since it started on its instance.
type effort struct {
	Since   int64 `json:"since"` // epoch milliseconds
	Micros  int64 `json:"busy_us"`
	Workers int   `json:"workers"`
}

// maxMetadata is the brokers' default for offset.metadata.max.bytes.
const maxMetadata = 4096

// encode leaves out the changelogs of a segment that has too many. A restore then asks the brokers for their ends.
func (b bookmark) encode() ([]byte, error) {
	encoded, err := json.Marshal(b)
	if len(encoded) > maxMetadata {
		b.Last = nil
		encoded, err = json.Marshal(b)
	}
	if len(encoded) > maxMetadata {
		b.Offsets = nil
		encoded, err = json.Marshal(b)
	}
	return encoded, err
}

// readBookmark takes an offset without one, which Kafka's tools write, for one that a user has moved.
func readBookmark(at group.Partition, metadata string) (bookmark, error) {
	b := bookmark{Position: task.Position{Watermark: record.NoTime, Floor: task.UnknownFloor, Passed: record.NoTime}}
	if metadata == "" {
		return b, nil
	}
	if err := json.Unmarshal([]byte(metadata), &b); err != nil || b.Version != bookmarkVersion {
		return b, fmt.Errorf("the group's offset for %s, partition %d, is another program's, or was written by a later weir; "+
			"upgrade, or give the topology another name", at.Topic, at.Number)
	}
	return b, nil
}

// commit is what a task last committed.
type commit struct {
	offset int64
	bookmark
}

// readCommits returns those of all tasks that have any.
func readCommits(ctx context.Context, c *cluster.Cluster, name string, segments []group.Segment) (map[group.Partition]commit, error) {
	var partitions []group.Partition
	for _, s := range segments {
		for n := range s.Tasks {
			partitions = append(partitions, group.Partition{Topic: s.Topic, Number: n})
		}
	}
	found, err := group.Offsets(ctx, c, name, partitions, false)
	if err != nil {
		return nil, err
	}
	commits := map[group.Partition]commit{}
	for at, committed := range found {
		mark, err := readBookmark(at, committed.Metadata)
		if err != nil {
			return nil, err
		}
		commits[at] = commit{committed.Offset, mark}
	}
	return commits, nil
}
