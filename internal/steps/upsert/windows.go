package upsert

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/step"
)

// forWindows is the form for results of windows. Nothing deletes those in the end, so it stores only an epoch's changes.
type forWindows struct{ upsert }

func (u forWindows) Traits() step.Traits {
	t := u.upsert.Traits()
	t.Definition += ", for one epoch"
	t.Replays = false
	t.Layout = ""
	return t
}

func (u forWindows) Receiver(env step.Env, state step.State) step.Receiver {
	return &windowReceiver{receiver: u.upsert.Receiver(env, state).(*receiver)}
}

// windowReceiver has an entry under a key and an id for each row that the epoch has inserted, or retracted, on balance.
type windowReceiver struct {
	*receiver
	results []row
}

func (rc *windowReceiver) Receive(key, data []byte) error {
	in := codec.Read(data)
	row := readRow(&in, len(rc.Keys))
	if in.Err() != nil {
		return in.Err()
	}
	if len(row.id) == 0 {
		return rc.pass(row)
	}
	rc.changed.Add(key, nil)
	net, err := readEntry(rc.state.Get(rc.keyOfOther(key, row.id)), len(rc.Keys))
	switch {
	case err != nil:
		return err
	case net.copies == 0:
		net = entry{row: row, copies: 1}
	case net.deletes() == row.deletes():
		net.copies++
	default:
		net.copies--
	}
	rc.put(rc.otherKey, net)
	return nil
}

func (r row) deletes() bool {
	change, tombstone := step.ReadChange(r.change)
	return change.Retract || tombstone
}

// EndEpoch implements step.EpochEnder.
func (rc *windowReceiver) EndEpoch() (done bool, err error) { return rc.changed.Drain(rc.settle) }

// settle emits a key's new rows, the newest last. Only if it has none does it emit a retraction.
func (rc *windowReceiver) settle(key, _ []byte) (err error) {
	var retracted row
	rc.results = rc.results[:0]
	rc.state.Scan(key, nil, func(rowKey, stored []byte) bool {
		var net entry
		net, err = readEntry(bytes.Clone(stored), len(rc.Keys))
		if net.deletes() {
			retracted = net.row
		} else {
			rc.results = append(rc.results, net.row)
		}
		rc.state.Delete(rowKey)
		return err == nil
	})
	if len(rc.results) == 0 && retracted.id != nil {
		rc.results = append(rc.results, retracted)
	}
	for _, row := range slices.Backward(rc.results) {
		if err == nil {
			err = rc.pass(row)
		}
	}
	clear(rc.results)
	return err
}
