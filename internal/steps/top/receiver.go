package top

import (
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// A timer's key is shaped like an entry's. Those of one group and deadline fire in this order.
const (
	closeTimer = iota + 1 // of a bucket that is a whole window, with how many of its results have been emitted
	postTimer             // of a bucket, at the end of its first window
	emitTimer             // of the board, with how many results have been emitted
	freeTimer             // of a bucket, at the end of its last window
)

// bytesPerCall is about how much one timer emits.
const bytesPerCall = 1 << 20

type receiver struct {
	*top
	env      step.Env
	state    step.State
	store    store
	calendar calendar
	contest  contest
	unpacker *record.Unpacker
	group    step.Group
	items    []item
}

func (t *top) Receiver(env step.Env, state step.State) step.Receiver {
	return &receiver{
		top: t, env: env, state: state, store: store{state: state}, calendar: calendar{windows: t.windows},
		unpacker: env.NewUnpacker(), group: make(step.Group, len(t.by)),
	}
}

func (c *receiver) Receive(key, row []byte) error {
	r := codec.Read(row)
	t := r.Varint()
	first := r.Varint()
	rank := r.Bytes()
	bucket, open := c.calendar.open(t, c.state.Watermark())
	if first > bucket.last {
		r.Fail(codec.ErrBroken)
	}
	if r.Err() != nil {
		return fmt.Errorf("reading a row: %w", r.Err())
	}
	if !open {
		late, err := c.unpacker.Unpack(r.Rest())
		if err == nil {
			c.env.Fail(late, step.Late, step.ErrLate)
		}
		return err
	}
	bucket.first = max(bucket.first, first)
	s := &c.store
	s.open(key)
	if !s.offer(item{bucket: bucket, rank: rank}, r.Rest(), c.n) {
		return s.err
	}
	if c.windows.Overlap() {
		c.state.SetTimer(c.windows.End(bucket.first), s.key(postTimer, bucket, 0))
		c.state.SetTimer(c.calendar.lastEnd, s.key(freeTimer, bucket, 0))
	} else {
		c.state.SetTimer(c.calendar.lastEnd, s.key(closeTimer, bucket, 0))
	}
	return s.err
}

func (c *receiver) Fire(end int64, timer []byte) error {
	rest, err := c.group.Read(timer)
	if err != nil {
		return err
	}
	r := codec.Read(rest)
	s := &c.store
	kind := r.Byte()
	bucket := readRun(&r)
	index := r.Take(2)
	if r.Err() != nil || kind < closeTimer || kind > freeTimer {
		return fmt.Errorf("reading a timer: %w", codec.ErrBroken)
	}
	s.open(timer[:len(timer)-len(rest)])
	switch done := int(binary.BigEndian.Uint16(index)); kind {
	case closeTimer:
		c.items = s.sorted(c.items, bucket)
		done = c.emit(end, done)
		if done < len(c.items) {
			c.state.SetTimer(end, s.key(closeTimer, bucket, done))
		} else {
			s.free(bucket)
		}
	case postTimer:
		c.post(bucket)
		c.state.SetTimer(end, s.key(emitTimer, run{}, 0))
	case emitTimer:
		c.items = c.contest.best(c.items, s, c.n)
		done = c.emit(end, done)
		if done < len(c.items) {
			c.state.SetTimer(end, s.key(emitTimer, run{}, done))
		} else if len(c.items) > 0 {
			c.state.SetTimer(c.nextEnd(end), s.key(emitTimer, run{}, 0))
		}
	case freeTimer:
		s.free(bucket)
		if s.withdraw(bucket) {
			c.state.ClearTimer(c.nextEnd(end), s.key(emitTimer, run{}, 0))
		}
	}
	return s.err
}

func (c *receiver) Flush() error { return nil }

func (c *receiver) nextEnd(end int64) int64 { return c.windows.End(c.windows.FirstOpen(end)) }

func (c *receiver) post(bucket run) {
	c.items = c.store.sorted(c.items, bucket)
	for position, it := range c.items {
		c.store.putItem(position, it)
	}
	c.store.post(c.store.item(bucket, 0))
}

// emit goes on with c.items from done, as far as one call may, and returns how far that is.
func (c *receiver) emit(end int64, done int) int {
	for bytes := 0; done < len(c.items) && bytes < bytesPerCall && c.store.err == nil; done++ {
		packed := c.store.row(c.items[done])
		r, err := c.unpacker.Unpack(packed)
		if err != nil {
			c.store.fail("a stored row", err)
			break
		}
		r.Reissue(c.env.ID, end-1)
		r.Place = c.group.AppendPlace(r.Place)
		r.PushPlace(done)
		mark := r.Mark()
		r.Set(c.rank, record.OfInt(int64(done+1)))
		c.env.Outputs[0](r)
		r.Undo(mark)
		bytes += len(packed)
	}
	return done
}
