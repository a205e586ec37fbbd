package join

import (
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

type receiver struct {
	emitter
	within       int64
	state        step.State
	froms, withs *record.Unpacker
	head         head
	name, value  []byte // scratch
}

func (j *interval) Receiver(env step.Env, state step.State) step.Receiver {
	return &receiver{
		emitter: newEmitter(j.pairing, env), within: j.within, state: state,
		froms: newUnpacker(env, fromSide), withs: newUnpacker(env, withSide),
	}
}

func (c *receiver) Receive(key, row []byte) error {
	if len(row) < rowFrontBytes || row[0]&^rowFlags != 0 {
		return fmt.Errorf("reading a row: %w", codec.ErrBroken)
	}
	p := probe{key: key, own: id{side: side(row[0] & rowWith), time: record.ReadTime(row[1:])}, packed: row[rowFrontBytes:]}
	if watermark := c.state.Watermark(); watermark > p.own.time {
		return c.late(p.packed, watermark)
	}
	if err := c.head.read(c.state.Get(key)); err != nil {
		return err
	}
	p.own.sequence = c.head.next
	if row[0]&rowNullKey == 0 {
		if err := c.start(&p); err != nil {
			return err
		}
	}
	c.head.next++
	c.head.sides[p.own.side].add(p.own)
	c.putHead(key)
	c.putRow(key, p.own, p.packed, p.paired)
	c.name = append(c.rowKey(key, p.own), expireTimer)
	c.state.SetTimer(p.own.time+c.within+1, c.name)
	return nil
}

func (c *receiver) Fire(_ int64, timer []byte) error {
	if last := len(timer) - 1; last >= 0 {
		key, row, err := cutID(timer[:last])
		switch {
		case err != nil:
			return err
		case timer[last] == expireTimer:
			return c.expire(key, row)
		case timer[last] == probeTimer:
			return c.resume(key, row)
		}
	}
	return fmt.Errorf("reading a timer: %w", codec.ErrBroken)
}

func (c *receiver) Flush() error { return nil }

func (c *receiver) expire(key []byte, row id) error {
	if c.keepsUnmatched(row.side) {
		packed, matched, err := readEntry(c.state.Get(c.rowKey(key, row)))
		if err == nil && !matched {
			err = c.emitAlone(row.side, packed)
		}
		if err != nil {
			return err
		}
	}
	c.state.Delete(c.rowKey(key, row))
	if err := c.head.read(c.state.Get(key)); err != nil {
		return err
	}
	if c.head.sides[row.side].rows == 0 {
		return fmt.Errorf("freeing a row that its key does not count: %w", codec.ErrBroken)
	}
	c.head.sides[row.side].remove(row)
	c.putHead(key)
	return nil
}

// pair emits what two records make, and reports whether they match. seen says that the `from` record had a match before.
func (c *receiver) pair(packedFrom, packedWith []byte, seen bool) (matches bool, err error) {
	from, err := c.froms.Unpack(packedFrom)
	if err != nil {
		return false, err
	}
	with, err := c.withs.Unpack(packedWith)
	if err != nil || !c.satisfies(from, with, true) {
		return false, err
	}
	switch {
	case c.emitsPairs():
		c.setPlace(from.Meta, with.Meta)
		c.emit(from, with.Body)
	case c.kind == Semi && !seen:
		c.setPlace(from.Meta, nil)
		c.emit(from, record.Value{})
	}
	return true, nil
}

func (c *receiver) emitAlone(s side, packed []byte) error {
	r, err := c.froms.Unpack(packed)
	switch {
	case err != nil:
		return err
	case s == fromSide:
		c.setPlace(r.Meta, nil)
		c.emit(r, record.Value{})
	default:
		c.setPlace(nil, r.Meta)
		c.blank.Meta = r.Meta
		c.emit(c.blank, r.Body)
	}
	return nil
}

func (c *receiver) late(packed []byte, watermark int64) error {
	r, err := c.froms.Unpack(packed)
	if err == nil {
		c.env.Fail(r, step.Late, fmt.Errorf("its time is %s, and the step had gone on to %s without its partition", step.FormatTime(r.Time), step.FormatTime(watermark)))
	}
	return err
}

// rowKey's result is valid until it is next called.
func (c *receiver) rowKey(key []byte, row id) []byte {
	c.name = row.append(append(c.name[:0], key...))
	return c.name
}

func (c *receiver) putRow(key []byte, row id, packed []byte, matched bool) {
	c.value = appendEntry(c.value[:0], packed, matched)
	c.state.Put(c.rowKey(key, row), c.value)
}

func (c *receiver) putHead(key []byte) {
	if c.head.sides[fromSide].rows+c.head.sides[withSide].rows == 0 {
		c.state.Delete(key)
		return
	}
	c.value = c.head.append(c.value[:0])
	c.state.Put(key, c.value)
}
