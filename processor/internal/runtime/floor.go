package runtime

import (
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// floorFinder runs the floorSearch of each task that has been idle.
type floorFinder struct {
	*env
	membership *membership
	outputs    *outputs
	tasks      *taskSet
}

// floorSearch finds out how far the shards went while a task was idle.
//
// Rows are combined before the shuffle, so a shard that finds a row late could not name the records in it. A task
// that comes back therefore sends each record alone, with its original, until it knows a watermark that no shard has
// passed. It has told the shards to wait for it again; once each has committed past that message, the greatest of
// their committed watermarks is such a floor.
type floorSearch struct {
	// told has an offset after the message, in each partition of each shuffle that the task feeds. It is nil until the
	// message is committed.
	told map[group.Partition]int64
}

// seekFloor starts or ends a task's search, at the end of a batch.
func (r *activeTask) seekFloor() {
	if !r.task.Watermarks.SeeksFloor() {
		r.floor = nil
	} else if r.floor == nil {
		r.floor = &floorSearch{}
	}
}

// noteTold lets a new search begin, once the batch that started it is committed.
func (ff *floorFinder) noteTold(r *activeTask) {
	if r.floor == nil || r.floor.told != nil {
		return
	}
	r.floor.told = map[group.Partition]int64{}
	for _, node := range r.segment.Feeds {
		for shard, topic := int32(0), ff.graph.ShuffleTopic(node); shard < ff.setup.Sharding.Width(topic); shard++ {
			r.floor.told[group.Partition{Topic: topic, Number: shard}] = ff.outputs.producer.End(topic, shard)
		}
	}
}

// findFloors is the periodic job that ends searches.
func (ff *floorFinder) findFloors() asyncCall {
	searches := map[*activeTask]*floorSearch{}
	for _, r := range ff.tasks.running {
		if r.floor != nil && r.floor.told != nil {
			searches[r] = r.floor
		}
	}
	if len(searches) == 0 {
		return nil
	}
	segments := ff.membership.assigned.Segments
	return ff.withView(segments, func(view groupview.View) {
		for r, search := range searches {
			if floor, found := view.Floor(search.told); found && r.floor == search {
				r.task.Watermarks.SetFloor(floor)
				r.floor = nil
			}
		}
	})
}
