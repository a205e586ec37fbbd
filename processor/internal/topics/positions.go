package topics

import (
	"context"
	"encoding/json"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// position has the fields of a task.Position that decide whether an edit must wait.
type position struct {
	Rebuilt int `json:"rebuilt"`
	Epochs  struct {
		Open       int64 `json:"open"`
		Waiting    int   `json:"waiting"`
		Unfinished bool  `json:"unfinished"`
	} `json:"epochs"`
}

// holdsChanges reports whether the task has read changes that it has yet to apply or to pass on.
func (p position) holdsChanges() bool {
	return p.Epochs.Open != 0 || p.Epochs.Waiting > 0 || p.Epochs.Unfinished
}

// readPositions returns what so many tasks of each topic have committed. It is zero for one that has committed nothing.
func readPositions(ctx context.Context, c *cluster.Cluster, job string, tasks map[string]int32) ([]position, error) {
	var partitions []group.Partition
	for topic, count := range tasks {
		for n := range count {
			partitions = append(partitions, group.Partition{Topic: topic, Number: n})
		}
	}
	if len(partitions) == 0 {
		return nil, nil
	}
	committed, err := group.Offsets(ctx, c, job, partitions, true)
	if err != nil {
		return nil, err
	}
	positions := make([]position, len(partitions))
	for i, at := range partitions {
		_ = json.Unmarshal([]byte(committed[at].Metadata), &positions[i]) // an offset that was set by hand has none
	}
	return positions, nil
}
