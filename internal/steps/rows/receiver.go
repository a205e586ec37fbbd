package rows

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// goneMillis is how far the watermark must pass a deletion before the deleted row is forgotten.
const goneMillis = int64(time.Minute / time.Millisecond)

type receiver struct {
	rows
	env                    step.Env
	state                  step.State
	before, after          *record.Unpacker
	slotKey, value, filled []byte
}

func (s rows) Receiver(env step.Env, state step.State) step.Receiver {
	return &receiver{rows: s, env: env, state: state, before: env.NewUnpacker(), after: env.NewUnpacker()}
}

func (rc *receiver) Receive(key, row []byte) error {
	change, err := readEntry(row)
	switch {
	case err != nil:
		return err
	case change.tag&opMask > sweepTag:
		return codec.ErrBroken
	case change.tag == sweepTag:
		rc.startSweep(appendSlotKey(nil, key, sweepKey, uint32(change.position.Partition)), change)
		return nil
	case change.op() == record.Truncated:
		return rc.truncate(key, change)
	case change.has(unkeyedBit):
		return rc.emit(change.rest, record.Change{Upsert: true}, change.has(tombstoneBit))
	}
	stored, err := readStored(rc.state.Get(key))
	switch {
	case err != nil:
		return err
	case change.tag == confirmTag:
		rc.confirm(key, stored, change)
		return nil
	case stored.tag != 0 && !change.position.Replaces(stored.position):
		return nil
	}
	return rc.apply(key, stored, change)
}

func (rc *receiver) confirm(key []byte, stored, found entry) {
	if stored.tag == rowTag && stored.position.Partition == found.position.Partition && stored.pass != found.pass {
		stored.pass = found.pass
		rc.put(key, stored)
	}
}

// apply takes a key from what is stored for it to what a change leaves.
func (rc *receiver) apply(key []byte, stored, change entry) error {
	truncate, err := rc.lastTruncate(key, change.position.Table)
	if err != nil {
		return err
	}
	if truncate.tag != 0 {
		if change.position.TruncatedBy(truncate.position) {
			return rc.drop(stored, change)
		}
		change.tag &^= silentBit // the truncate may have taken the key from the sinks
	}
	after, err := rc.after.Unpack(change.rest)
	if err != nil {
		return err
	}
	var before *record.Record
	if stored.tag == rowTag {
		before, err = rc.before.Unpack(stored.rest)
		if err != nil {
			return err
		}
	}
	if change.op() == record.Updated || change.op() == record.Created {
		after, err = rc.fill(&change, before, after)
		if err != nil {
			return err
		}
	}
	if stored.tag == goneTag {
		if len(stored.rest) != 8 {
			return codec.ErrBroken
		}
		rc.state.ClearTimer(record.ReadTime(stored.rest), key)
	}
	if change.has(tombstoneBit) {
		rc.remove(key, change, before, after)
	} else {
		rc.replace(key, stored, change, before, after)
	}
	return nil
}

// drop passes over a change that a truncate has undone. If the sinks have had it, they must lose it.
func (rc *receiver) drop(stored, change entry) error {
	if !change.has(silentBit) || change.has(tombstoneBit) || stored.tag == rowTag {
		return nil
	}
	return rc.emit(change.rest, record.Change{Filtered: true}, true)
}

// fill returns the row after a change with its unchanged TOAST columns. Where that cannot be done, it fails the record
// and makes the change an unreadable one.
func (rc *receiver) fill(change *entry, before, after *record.Record) (*record.Record, error) {
	column := debezium.Unchanged(after.Body, after.Arena)
	if column == "" {
		return after, nil
	}
	if change.op() == record.Created {
		rc.refuse(change, after, step.Missing, fmt.Errorf("the row has a new primary key, and the value of its TOAST column %.200q is "+
			"only under the old one; set REPLICA IDENTITY FULL on the table, and snapshot the row again", column))
		return after, nil
	}
	var filled record.Value
	if before != nil {
		filled, column = debezium.FillUnchanged(after.Body, before.Body, after.Arena)
	}
	if column != "" {
		rc.refuse(change, after, step.Missing, fmt.Errorf("the update leaves out the unchanged TOAST column %.200q, and no earlier "+
			"value is stored; snapshot the row again, or set REPLICA IDENTITY FULL on the table", column))
		return after, nil
	}
	whole := record.Record{Meta: after.Meta, Body: filled}
	rc.filled = whole.Pack(rc.filled[:0])
	if len(rc.filled) > step.MaxRowBytes {
		rc.refuse(change, after, step.TooLarge, fmt.Errorf("with its unchanged TOAST columns the row has %d bytes, and the limit is %d",
			len(rc.filled), step.MaxRowBytes))
		return after, nil
	}
	change.rest = rc.filled
	return rc.after.Unpack(rc.filled)
}

func (rc *receiver) refuse(change *entry, r *record.Record, reason step.Reason, err error) {
	if !change.has(silentBit) {
		r.Change = record.Change{}
		rc.env.Fail(r, reason, err)
	}
	change.tag = change.tag&^opMask | byte(record.Unreadable) | tombstoneBit
}

// replace stores a row. A change event that leaves the row as it is, as a second snapshot does, only moves its position.
func (rc *receiver) replace(key []byte, stored, change entry, before, after *record.Record) {
	next := entry{tag: rowTag, pass: change.pass, position: change.position, rest: change.rest}
	switch {
	case before != nil && change.op() != record.Written && before.Body.Text() == after.Body.Text():
		next.rest = stored.rest
	case change.has(silentBit):
	case before != nil:
		rc.output(before, record.Change{Retract: true, Time: after.Time})
		rc.output(after, record.Change{Replaces: true})
	default:
		rc.output(after, record.Change{})
	}
	rc.put(key, next)
}

// remove deletes a row.
//
// Records without a Kafka key are in any partition, so an older change of such a row can still come. An entry keeps
// that out until the watermark has passed the deletion.
func (rc *receiver) remove(key []byte, change entry, before, deletion *record.Record) {
	switch {
	case change.has(silentBit):
	case before != nil:
		rc.output(before, record.Change{Retract: true, Time: deletion.Time})
	case change.op() != record.Unreadable: // a sink may have the row from before the job read it
		deletion.Tombstone = true
		rc.output(deletion, record.Change{Filtered: true})
	}
	if !change.has(ownKeyBit) {
		rc.state.Delete(key)
		return
	}
	deadline := deletion.Time + goneMillis
	rc.put(key, entry{tag: goneTag, position: change.position, rest: record.AppendTime(rc.filled[:0], deadline)})
	rc.state.SetTimer(deadline, key)
}

func (rc *receiver) put(key []byte, e entry) {
	rc.value = e.append(rc.value[:0])
	rc.state.Put(key, rc.value)
}

func (rc *receiver) emit(packed []byte, change record.Change, tombstone bool) error {
	r, err := rc.after.Unpack(packed)
	if err == nil {
		r.Tombstone = tombstone
		rc.output(r, change)
	}
	return err
}

func (rc *receiver) output(r *record.Record, change record.Change) {
	r.Change = change
	rc.env.Outputs[0](r)
}

// Replay emits the row that an entry holds, if it holds one.
func (rc *receiver) Replay(key, value, _ []byte) (next []byte, err error) {
	if !isRowKey(key) {
		return nil, nil
	}
	stored, err := readStored(value)
	if err != nil || stored.tag != rowTag {
		return nil, err
	}
	return nil, rc.emit(stored.rest, record.Change{Number: 1}, false)
}

// Fire forgets a deleted row, or goes on with a sweep.
func (rc *receiver) Fire(_ int64, key []byte) error {
	if isRowKey(key) {
		rc.state.Delete(key)
		return nil
	}
	return rc.resumeSweep(key)
}

func (*receiver) Flush() error { return nil }
