package join

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/step"
)

// regularReceiver turns rows and timers into changes for its probe.
type regularReceiver struct {
	*regular
	state step.State
	probe *regularProbe
	store *regularStore // the probe's
}

func (j *regular) Receiver(env step.Env, state step.State) step.Receiver {
	probe := newRegularProbe(j, env, state)
	return &regularReceiver{regular: j, state: state, probe: probe, store: &probe.store}
}

// Receive ignores a retraction for which it looks in vain, whose insertion came before its state was reset.
func (rc *regularReceiver) Receive(key, row []byte) error {
	in := codec.Read(row)
	c := readChange(&in)
	var old storedRow
	if c.removes {
		old.packed = in.Bytes()
	}
	if in.Err() != nil {
		return in.Err()
	}
	err := rc.store.open(key)
	if err == nil && c.removes && len(old.packed) == 0 {
		c.old, old, c.removes, err = rc.store.release(c.side, c.old)
	}
	if err == nil && c.adds && !rc.isUnique(c.side) {
		c.new, err = rc.store.claim(c.side, c.new)
	}
	if err != nil || !c.removes && !c.adds {
		return err
	}
	return rc.probe.start(c, old, in.Rest())
}

func (rc *regularReceiver) Fire(deadline int64, timer []byte) error {
	key, rest, err := cutKey(timer)
	if err == nil {
		err = rc.store.open(key)
	}
	switch {
	case err != nil:
		return err
	case len(rest) == 0:
		return fmt.Errorf("reading a timer: %w", codec.ErrBroken)
	case rest[0] == probeTimer:
		return rc.probe.resume(rest[1:])
	case rest[0] == rearmTimer:
		return rc.rearm(key[:step.SlotBytes], slices.Concat(key[step.SlotBytes:], rest[1:]))
	}
	return rc.expire(deadline, rest)
}

func (*regularReceiver) Flush() error { return nil }

// expire ignores a timer that was set under a shorter ttl, or whose row has gone.
func (rc *regularReceiver) expire(deadline int64, name []byte) error {
	s, id, err := readRowName(name)
	if err != nil || !rc.expires(s) || id.time+rc.ttl > deadline {
		return err
	}
	row, found, err := rc.store.find(s, id)
	if err != nil || !found {
		return err
	}
	return rc.probe.start(change{side: s, removes: true, old: id, time: deadline}, row, nil)
}

// Rearm implements step.Rearmer.
func (rc *regularReceiver) Rearm(first []byte) error {
	key, rest, err := cutKey(first)
	if err == nil {
		rc.state.SetTimer(step.Now, slices.Concat(key, []byte{rearmTimer}, rest))
	}
	return err
}

// rearm sets the timers of some rows in a slot, from a position on, and leaves the rest to another call.
func (rc *regularReceiver) rearm(slot, position []byte) error {
	var names [][]byte
	rc.state.Scan(slot, position, func(name, _ []byte) bool {
		names = append(names, bytes.Clone(name))
		return len(names) <= probeRows
	})
	for i, name := range names {
		if i == probeRows {
			return rc.Rearm(name)
		}
		_, rest, err := cutKey(name)
		if err != nil {
			return err
		}
		if len(rest) == 0 { // a summary
			continue
		}
		s, id, err := readRowName(rest)
		if err != nil {
			return err
		}
		if rc.expires(s) {
			rc.state.SetTimer(id.time+rc.ttl, name)
		}
	}
	return nil
}
