package processor

import (
	"context"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// floorSearch finds out how far the shards went while a task was idle.
//
// Rows are combined before the shuffle, so a shard that finds a row late could not name the records in it. A task
// that comes back therefore sends each record alone, with its original, until it knows a watermark that no shard has
// passed. It has told the shards to wait for it again; once each has committed past that message, the greatest of
// their committed watermarks is such a floor.
type floorSearch struct {
	// told has the offset, in each partition of each shuffle that the task feeds, after the message.
	told map[group.Partition]int64
}

// seekFloor starts or ends a task's search, after a commit.
func (in *instance) seekFloor(r *running) {
	if !r.task.SeeksFloor() {
		r.floor = nil
	} else if r.floor == nil {
		r.floor = &floorSearch{told: map[group.Partition]int64{}}
		for _, node := range r.segment.Feeds {
			for shard, topic := int32(0), in.graph.ShuffleTopic(node); shard < in.setup.Sharding.Width(topic); shard++ {
				r.floor.told[group.Partition{Topic: topic, Number: shard}] = in.written(topic, shard)
			}
		}
	}
}

func (s *floorSearch) result(commits map[group.Partition]commit) (floor int64, found bool) {
	floor = record.NoTime
	for at, told := range s.told {
		c, ok := commits[at]
		if !ok || c.offset < told {
			return 0, false
		}
		floor = max(floor, c.Watermark)
	}
	return floor, true
}

// findFloors is the chore that ends searches.
func (in *instance) findFloors() errand {
	searches := map[*running]*floorSearch{}
	for _, r := range in.running {
		if r.floor != nil {
			searches[r] = r.floor
		}
	}
	if len(searches) == 0 {
		return nil
	}
	segments := in.grant.Segments
	return func(ctx context.Context) (func() error, error) {
		commits, err := readCommits(ctx, in.cluster, in.graph.Name, segments)
		return func() error {
			for r, search := range searches {
				if floor, found := search.result(commits); found && r.floor == search {
					r.task.SetFloor(floor)
					r.floor = nil
				}
			}
			return nil
		}, err
	}
}
