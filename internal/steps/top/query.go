package top

import (
	"math"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

func (*top) Single() bool { return false }

// Query shows the standing ranks of each open window. A result does not say which window it is of, so the row does.
func (t *top) Query(q *step.Query) error {
	env := q.Env
	env.Outputs = []step.Emit{func(r *record.Record) {
		start := t.windows.Start(t.windows.Ending(r.Time + 1))
		q.Show(r, step.Member{Name: "$window_start", Value: record.OfInt(start)}, step.Member{Name: "$window_end", Value: record.OfInt(r.Time + 1)})
	}}
	c := t.Receiver(env, q.State).(*receiver)
	c.store.open(q.Key)
	if !c.rearm(q) {
		return c.store.err
	}
	return q.Play(math.MaxInt64, c.Fire)
}

// rearm sets the group's timers from its entries, and reports whether it found them all. Buckets are in no order, so
// without that no window is known to be whole.
func (c *receiver) rearm(q *step.Query) bool {
	s := &c.store
	posted := map[run]bool{}
	bucketOf := func(name []byte) run {
		in := codec.Read(name)
		bucket := readRun(&in)
		s.fail("the windows of a bucket", in.Err())
		return bucket
	}
	all := q.Each(boardTag, func(_, value []byte) bool {
		posted[bucketOf(value[min(1, len(value)):])] = true
		return s.err == nil
	})
	if len(posted) > 0 {
		c.state.SetTimer(c.nextEnd(c.state.Watermark()), s.key(emitTimer, run{}, 0))
	}
	return all && q.Each(sizeTag, func(name, _ []byte) bool {
		bucket := bucketOf(name)
		last := byte(closeTimer)
		if c.windows.Overlap() {
			last = freeTimer
			if !posted[bucket] {
				c.state.SetTimer(c.windows.End(bucket.first), s.key(postTimer, bucket, 0))
			}
		}
		c.state.SetTimer(c.windows.End(bucket.last), s.key(last, bucket, 0))
		return s.err == nil
	})
}
