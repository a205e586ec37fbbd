package dedupe

import (
	"bytes"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// An entry is the version and the time of the last record kept.
const (
	version = 1
	// entryBytes is the length of an entry, and of the front of a row.
	entryBytes = 1 + 8
)

// exact is the value of a timer that moves with its entry's time, so that it can delete the entry unread.
var exact = []byte{version}

type receiver struct {
	*dedupe
	env      step.Env
	state    step.State
	unpacker *record.Unpacker
	entry    []byte
}

func (d *dedupe) Receiver(env step.Env, state step.State) step.Receiver {
	return &receiver{dedupe: d, env: env, state: state, unpacker: env.NewUnpacker()}
}

func (c *receiver) Receive(key, row []byte) error {
	if len(row) < entryBytes || row[0] != sourceRow && row[0] != resultRow {
		return fmt.Errorf("reading a row: %w", codec.ErrBroken)
	}
	last, known, err := c.lastKept(key)
	if err != nil {
		return err
	}
	t := record.ReadTime(row[1:])
	late := row[0] == sourceRow && c.state.Watermark() >= t+c.within
	if !late && known && !c.lacksID(key) && max(t-last, last-t) < c.within {
		return nil
	}
	r, err := c.unpacker.Unpack(row[entryBytes:])
	if err != nil {
		return err
	}
	if late {
		c.env.Fail(r, step.Late, fmt.Errorf("its time is %s, and the step had gone on to %s without its partition", step.FormatTime(t), step.FormatTime(c.state.Watermark())))
		return nil
	}
	if !c.lacksID(key) {
		c.entry = record.AppendTime(append(c.entry[:0], version), t)
		c.state.Put(key, c.entry)
		if known {
			c.state.ClearTimer(c.expiry(last), key)
		}
		c.state.PutTimer(c.expiry(t), key, exact)
	}
	c.env.Outputs[0](r)
	return nil
}

// lacksID reports whether there is a `by`, and every part of it is null. Such a record still crosses the shuffle,
// because the steps that follow run behind it.
func (d *dedupe) lacksID(key []byte) bool {
	return len(d.by) > 0 && len(bytes.TrimLeft(key[step.SlotBytes:], nullPart)) == 0
}

// nullPart is a null in a key. Every other value starts with another byte.
const nullPart = string(rune(record.Null))

// expiry returns the watermark from which every repeat of a record kept at t is late.
func (c *receiver) expiry(t int64) int64 { return t + 2*c.within }

// Fire forgets a key. A timer of version 1 is empty, and may be early: it was not moved when a later record was kept.
func (c *receiver) Fire(deadline int64, key []byte) error {
	if len(c.state.TimerValue()) == 0 {
		last, known, err := c.lastKept(key)
		if err != nil {
			return err
		}
		if known && c.expiry(last) > deadline {
			c.state.PutTimer(c.expiry(last), key, exact)
			return nil
		}
	}
	c.state.Delete(key)
	return nil
}

func (c *receiver) Flush() error { return nil }

func (c *receiver) lastKept(key []byte) (t int64, known bool, err error) {
	entry := c.state.Get(key)
	if entry == nil {
		return 0, false, nil
	}
	seenAt, err := codec.CutVersion(entry, version)
	if err == nil && len(entry) != entryBytes {
		err = codec.ErrBroken
	}
	if err != nil {
		return 0, false, fmt.Errorf("reading the time of the last record kept: %w", err)
	}
	return record.ReadTime(seenAt), true, nil
}
