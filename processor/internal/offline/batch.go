package offline

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/driver"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/statestore"
)

// saveInterval is how often, by the engine's clock, state that has changed goes from the cache to the store.
const saveInterval = time.Second

// runner is a task and what a broker would keep for it.
type runner struct {
	engine    *Engine
	segment   *graph.Segment
	partition int32
	task      *task.Task
	shards    []*statestore.Shard

	queue      [][]byte // the unread messages of its shuffle
	offset     int64
	dirty      bool // has been fed in this batch
	saved      time.Time
	seeksFloor bool // as of its last commit
}

func (r *runner) start() (err error) {
	e := r.engine
	for _, node := range r.segment.Stores {
		id := statestore.ID{Step: node.ID, Shard: r.partition}
		if err := e.db.Drop(id); err != nil {
			return err
		}
		shard, err := e.db.Shard(id)
		if err != nil {
			return err
		}
		r.shards = append(r.shards, shard)
	}
	at := task.Unstarted
	at.Heard = e.now.UnixMilli()
	r.task, err = task.New(e.setup, r.segment, r.partition, r.shards, at)
	if err == nil && r.segment.Source != nil { // all input is written from now on, and none is a backlog
		r.task.Observe(task.Context{CaughtUp: at.Heard})
	}
	return err
}

// EndBatch takes all that has been fed through to the sinks, and returns when no task has anything left to do.
//
// Segments have their turns in the order of the graph, so one round is usually enough. Work that is too large for a
// turn takes further rounds, in which the tasks downstream keep up with it.
func (e *Engine) EndBatch() error {
	for worked := true; worked; {
		worked = false
		for _, gr := range e.groups {
			did, err := e.round(gr)
			if err != nil {
				return err
			}
			worked = worked || did
		}
	}
	for _, gr := range e.groups {
		e.setFloors(gr)
	}
	for _, table := range e.setup.Globals {
		if err := table.Err(); err != nil {
			return err
		}
	}
	return nil
}

// round gives a turn to each task of a segment that has work, and sends their progress behind their rows.
func (e *Engine) round(gr *group) (worked bool, err error) {
	taskContext := task.Context{Run: e.closing, Close: e.closing != 0, AtEnd: e.closing != 0, CaughtUp: e.now.UnixMilli(), Tasks: e.tasks}
	tx := &transaction{engine: e, news: map[*graph.Node][]shuffle.WatermarkMessage{}}
	for _, r := range gr.runners {
		if !r.task.Observe(taskContext) && !r.dirty && len(r.queue) == 0 {
			continue
		}
		if err := r.turn(tx); err != nil {
			return false, err
		}
		worked = true
	}
	for node, news := range tx.news {
		e.out.tell(node, news)
	}
	return worked, nil
}

// transaction is the driver.Transaction of each task in a round, one after the other. Nothing can abort, so output is
// visible as it is written. Only the watermarks wait, until all tasks of the round have sent their rows.
type transaction struct {
	engine *Engine
	news   map[*graph.Node][]shuffle.WatermarkMessage
}

func (tx *transaction) ReadOriginals(topic string, partition int32, offsets []int64, visit func(*record.Message)) error {
	return tx.engine.readOriginals(topic, partition, offsets, visit)
}

// Send is never given barriers, since the shard count is fixed.
func (tx *transaction) Send(progress driver.Progress) {
	for node, news := range progress.Watermarks {
		tx.news[node] = append(tx.news[node], news...)
	}
}

// feed reads the queue as far as timers and memory allow, and returns the offset that it has reached.
func (r *runner) feed() (offset int64, err error) {
	var m record.Message
	taken := 0
	for ; taken < len(r.queue) && !r.task.Firing() && (taken == 0 || !r.task.OverBudget()); taken++ {
		m.Value = r.queue[taken]
		m.Offset = r.offset
		r.offset++
		r.engine.out.queued -= len(m.Value)
		if err := r.task.Process(&m); err != nil {
			return 0, err
		}
	}
	r.queue = slices.Delete(r.queue, 0, taken)
	return r.offset, nil
}

// turn ends the task's batch, commits it, and now and then writes its state to the store.
func (r *runner) turn(tx *transaction) error {
	e := r.engine
	if err := driver.LastTurn(r.task, e.out, e.now, r.feed); err != nil {
		return err
	}
	if err := driver.Seal([]*task.Task{r.task}, e.out, tx); err != nil {
		return err
	}
	r.task.Committed()
	r.dirty = false
	r.seeksFloor = r.task.Watermarks.SeeksFloor()
	if !r.task.OverBudget() && e.now.Sub(r.saved) < saveInterval {
		return nil
	}
	r.saved = e.now
	for _, shard := range r.shards {
		if err := shard.Flush(statestore.Checkpoint{}); err != nil {
			return err
		}
	}
	return nil
}

// setFloors tells tasks that are waited for again how far their receivers went meanwhile. All has settled, so each
// receiver has heard of their return.
func (e *Engine) setFloors(gr *group) {
	for _, r := range gr.runners {
		if !r.seeksFloor {
			continue
		}
		floor := int64(record.NoTime)
		for _, node := range gr.Feeds {
			for _, receiver := range e.out.shuffleOf(node).readers {
				floor = max(floor, receiver.task.Position().Watermark)
			}
		}
		r.task.Watermarks.SetFloor(floor)
		r.seeksFloor = false
	}
}
