package top

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/changed"
)

// errUnfinished stops the end of an epoch in a group whose rows are too large for one call.
var errUnfinished = errors.New("the group has further ranks to emit")

type currentReceiver struct {
	current
	env      step.Env
	leaders  leaders
	changed  *changed.Keys // the groups whose leaders may differ from those that were emitted
	unpacker *record.Unpacker

	group           step.Group // with room for the rank behind it
	typedKey, again []byte
}

func (t current) Receiver(env step.Env, state step.State) step.Receiver {
	c := t.newReceiver(env, state)
	c.changed = changed.New(&env, state)
	return c
}

func (t current) newReceiver(env step.Env, state step.State) *currentReceiver {
	return &currentReceiver{
		current: t, env: env, unpacker: env.NewUnpacker(), group: make(step.Group, len(t.by), len(t.by)+1),
		leaders: leaders{state: state, n: t.n, keepsOthers: t.retractions, unique: t.unique},
	}
}

func (c *currentReceiver) Receive(key, row []byte) error {
	in := codec.Read(row)
	time := in.Varint()
	rank := in.Bytes()
	packed := in.Rest()
	if len(rank) == 0 {
		in.Fail(codec.ErrBroken)
	}
	if in.Err() != nil {
		return fmt.Errorf("reading a row: %w", in.Err())
	}
	l := &c.leaders
	l.open(key)
	var leads bool
	if len(packed) == 0 {
		leads = l.remove(rank)
	} else {
		leads = l.add(rank, packed)
	}
	if leads && l.err == nil {
		l.changedAt = max(l.changedAt, time)
		l.save()
		c.changed.Add(key, nil)
	}
	return l.err
}

// EndEpoch implements step.EpochEnder.
func (c *currentReceiver) EndEpoch() (done bool, err error) {
	done, err = c.changed.Drain(c.settle)
	if errors.Is(err, errUnfinished) {
		c.changed.Add(c.again, nil)
		return false, nil
	}
	return done, err
}

// settle fills a group's vacant ranks, and emits those that have changed.
func (c *currentReceiver) settle(key, _ []byte) error {
	l := &c.leaders
	l.open(key)
	l.decode()
	done := l.refill() && c.emitChanges()
	if l.err != nil {
		return l.err
	}
	if done {
		l.changedAt = record.NoTime
	}
	l.save()
	if !done {
		c.again = append(c.again[:0], key...)
		return errUnfinished
	}
	return nil
}

// emitChanges brings the emitted ranks up to the leaders, and reports whether it got through them. A sink's ranks have
// no gap at any time.
func (c *currentReceiver) emitChanges() (done bool) {
	l := &c.leaders
	size := 0
	for position := 0; position < len(l.best) || len(l.shown) > len(l.best); position++ {
		if l.err != nil || size >= bytesPerCall && c.env.TurnOver() {
			return false
		}
		switch last := len(l.shown) - 1; {
		case position >= len(l.best):
			size += c.emit(l.shown[last], last, record.Change{Retract: true})
			l.release(l.shown[last])
			l.shown = l.shown[:last]
		case position > last:
			size += c.emit(l.best[position], position, record.Change{})
			l.shown = append(l.shown, l.best[position])
		case l.shown[position] != l.best[position]:
			size += c.replace(position)
		}
	}
	return true
}

// replace emits nothing where a row has left and come back.
func (c *currentReceiver) replace(position int) (size int) {
	l := &c.leaders
	was := l.shown[position]
	now := l.best[position]
	_, before := l.leader(was)
	_, after := l.leader(now)
	if !bytes.Equal(before, after) {
		size = c.emit(was, position, record.Change{Retract: true})
		size += c.emit(now, position, record.Change{Replaces: true})
	}
	l.shown[position] = now
	l.release(was)
	return size
}

// emit returns the size of the row. The result depends on the row and its position alone, so a retraction is equal to
// its insertion.
func (c *currentReceiver) emit(slot uint16, position int, change record.Change) (size int) {
	l := &c.leaders
	_, packed := l.leader(slot)
	r, err := c.unpacker.Unpack(packed)
	if err == nil {
		c.typedKey = c.by.TypedKey(c.typedKey, l.group[step.SlotBytes:], r)
		err = c.group.ReadTyped(l.group, c.typedKey)
	}
	if err != nil {
		l.fail("a stored row", err)
		return 0
	}
	rank := record.OfInt(int64(position + 1))
	if len(c.group) > 0 {
		step.SetRowKey(r.Meta, append(c.group, rank)...)
	} else {
		r.Group = rank
		r.RawKey = record.Bytes(r.Arena.Keep(rank.AppendText(r.Arena.Buffer())))
	}
	r.Watermark = record.NoTime // a row is never late
	r.Change = change
	r.Change.Time = l.changedAt
	r.Set(c.rank, rank)
	c.env.Outputs[0](r)
	return len(packed)
}

// Replay emits a group's ranks again, given its head, for an edit that rebuilds what follows the step. from and next are
// positions among them.
func (c *currentReceiver) Replay(key, _, from []byte) (next []byte, err error) {
	if key == nil {
		return nil, nil
	}
	rest, err := c.group.Read(key)
	if err != nil || len(rest) > 0 {
		return nil, err
	}
	l := &c.leaders
	l.open(key)
	shown := l.emitted()
	first, _ := binary.Uvarint(from)
	size := 0
	for position := int(first); position < len(shown) && l.err == nil; position++ {
		if size >= bytesPerCall {
			return binary.AppendUvarint(nil, uint64(position)), nil
		}
		size += c.emit(shown[position], position, record.Change{Number: 1})
	}
	return nil, l.err
}

// Fire is never called, since the step sets no timers.
func (*currentReceiver) Fire(int64, []byte) error { return codec.ErrBroken }

func (c *currentReceiver) Flush() error {
	c.changed.Save()
	return nil
}
