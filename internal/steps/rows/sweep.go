package rows

import (
	"bytes"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// A sweep goes through the rows of one slot, and deletes those that a truncate has removed, or that were not found
// when their partition was read again. All its state is in the slot, so a reshard can move it half done.

// sweepRows is the most entries that one call looks at.
const sweepRows = 64

// lastTruncate returns that of a table in a key's slot, or an entry with no tag.
func (rc *receiver) lastTruncate(key []byte, table uint32) (entry, error) {
	if !rc.Truncates {
		return entry{}, nil
	}
	rc.slotKey = appendSlotKey(rc.slotKey[:0], key, truncatedKey, table)
	return readStored(rc.state.Get(rc.slotKey))
}

// truncate deletes a slot's older rows, and notes its position for the older changes that other partitions still hold.
func (rc *receiver) truncate(slot []byte, truncate entry) error {
	last, err := rc.lastTruncate(slot, truncate.position.Table)
	if err != nil || last.tag != 0 && truncate.position.TruncatedBy(last.position) {
		return err
	}
	truncate.tag = slotTag
	rc.put(appendSlotKey(nil, slot, truncatedKey, truncate.position.Table), truncate)
	return rc.sweep(appendSlotKey(nil, slot, truncateKey, truncate.position.Table), truncate)
}

// startSweep leaves the work to a timer. The sweep goes on from its rest.
func (rc *receiver) startSweep(key []byte, sweep entry) {
	sweep.tag = slotTag
	rc.put(key, sweep)
	rc.state.SetTimer(step.Now, key)
}

func (rc *receiver) resumeSweep(key []byte) error {
	key = bytes.Clone(key)
	sweep, err := readStored(bytes.Clone(rc.state.Get(key)))
	if err != nil || sweep.tag == 0 { // a later truncate has finished it
		return err
	}
	if len(key) <= step.SlotBytes {
		return codec.ErrBroken
	}
	return rc.sweep(key, sweep)
}

// sweep does a part of the work of the sweep that has that key.
func (rc *receiver) sweep(key []byte, sweep entry) (err error) {
	var next []byte
	seen := 0
	rc.state.Scan(key[:step.SlotBytes], sweep.rest, func(rowKey, value []byte) bool {
		if !isRowKey(rowKey) {
			return false
		}
		if seen == sweepRows || seen > 0 && rc.env.TurnOver() {
			next = bytes.Clone(rowKey[step.SlotBytes:])
			return false
		}
		seen++
		var stored entry
		stored, err = readStored(value)
		if err == nil && stored.tag == rowTag && removes(key[step.SlotBytes], &sweep, &stored) {
			err = rc.emit(stored.rest, record.Change{Retract: true, Time: sweep.position.Millis}, false)
			rc.state.Delete(rowKey)
		}
		return err == nil
	})
	if next != nil {
		sweep.rest = next
		rc.startSweep(key, sweep)
	} else if rc.state.Get(key) != nil {
		rc.state.Delete(key)
	}
	return err
}

// removes reports whether a sweep of some kind deletes a row.
func removes(kind byte, sweep, row *entry) bool {
	if kind == truncateKey {
		return row.position.TruncatedBy(sweep.position)
	}
	return row.position.Partition == sweep.position.Partition && row.position.Offset >= sweep.position.Offset && row.pass < sweep.pass
}
