package upsert

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/changed"
)

type receiver struct {
	upsert
	env   step.Env
	state step.State
	// changed notes for each key what the topic has under it: the newest entry as of the last epoch, or nothing. Where
	// the topic may have a row that was never stored here, the note is an entry without copies, with the record that deletes it.
	changed         *changed.Keys
	before, after   *record.Unpacker
	otherKey, value []byte
}

func (u upsert) Receiver(env step.Env, state step.State) step.Receiver {
	return &receiver{upsert: u, env: env, state: state, changed: changed.New(&env, state), before: env.NewUnpacker(), after: env.NewUnpacker()}
}

func (rc *receiver) Receive(key, data []byte) error {
	in := codec.Read(data)
	row := readRow(&in, len(rc.Keys))
	if in.Err() != nil {
		return in.Err()
	}
	change, tombstone := step.ReadChange(row.change)
	if len(row.id) == 0 {
		return rc.pass(row)
	}
	stored := rc.state.Get(key)
	newest, err := readEntry(stored, len(rc.Keys))
	switch {
	case err != nil:
		return err
	case stored == nil && (change.Retract || tombstone):
		rc.value = entry{row: row}.append(rc.value[:0])
		rc.changed.Add(key, rc.value)
		return nil
	case tombstone:
		return nil
	case stored == nil && rc.filling():
		rc.value = entry{row: row.retraction()}.append(rc.value[:0])
		rc.changed.Add(key, rc.value)
	}
	rc.changed.Add(key, stored)
	if change.Retract {
		return rc.retract(key, newest, row.id)
	}
	return rc.insert(key, newest, row)
}

func (rc *receiver) insert(key []byte, newest entry, row row) error {
	switch order := bytes.Compare(row.id, newest.id); {
	case newest.copies == 0:
		newest = entry{row: row, copies: 1}
	case order == 0:
		newest.copies++
	case order < 0:
		rc.put(rc.keyOfOther(key, newest.id), newest)
		newest = entry{row: row, copies: 1, others: newest.others + 1}
	default:
		other, err := readEntry(rc.state.Get(rc.keyOfOther(key, row.id)), len(rc.Keys))
		if err != nil {
			return err
		}
		rc.put(rc.otherKey, entry{row: row, copies: other.copies + 1})
		if other.copies > 0 {
			return nil
		}
		newest.others++
	}
	rc.put(key, newest)
	return nil
}

// retract ignores a row that it does not have, which a sink got before the job had this step.
func (rc *receiver) retract(key []byte, newest entry, id []byte) (err error) {
	switch {
	case !bytes.Equal(id, newest.id):
		other, err := readEntry(rc.state.Get(rc.keyOfOther(key, id)), len(rc.Keys))
		if err != nil || other.copies == 0 {
			return err
		}
		other.copies--
		rc.put(rc.otherKey, other)
		if other.copies > 0 {
			return nil
		}
		newest.others--
	case newest.copies > 1 || newest.others == 0:
		newest.copies--
	default:
		newest, err = rc.promote(key, newest.others)
	}
	rc.put(key, newest)
	return err
}

// promote takes the newest of a key's other entries out of state.
func (rc *receiver) promote(key []byte, others uint64) (next entry, err error) {
	err = codec.ErrBroken // unless there is one
	rc.state.Scan(key, []byte{0}, func(otherKey, stored []byte) bool {
		next, err = readEntry(bytes.Clone(stored), len(rc.Keys))
		rc.state.Delete(otherKey)
		return false
	})
	next.others = others - 1
	return next, err
}

func (rc *receiver) keyOfOther(key, id []byte) []byte {
	rc.otherKey = append(append(rc.otherKey[:0], key...), id...)
	return rc.otherKey
}

// put deletes an entry that has no copies.
func (rc *receiver) put(key []byte, e entry) {
	if e.copies == 0 {
		rc.state.Delete(key)
		return
	}
	rc.value = e.append(rc.value[:0])
	rc.state.Put(key, rc.value)
}

// pass emits a record as it was sent.
func (rc *receiver) pass(row row) error {
	r, err := rc.after.Unpack(row.packed)
	if err != nil {
		return err
	}
	r.Change, r.Tombstone = step.ReadChange(row.change)
	r.Change.Replaces = false
	rc.env.Outputs[row.sink](r)
	return nil
}

// EndEpoch implements step.EpochEnder.
func (rc *receiver) EndEpoch() (done bool, err error) { return rc.changed.Drain(rc.emit) }

// emit takes a key from the row that its note has to the newest that it has now.
func (rc *receiver) emit(key, note []byte) error {
	was, err := readEntry(note, len(rc.Keys))
	if err != nil {
		return err
	}
	now, err := readEntry(rc.state.Get(key), len(rc.Keys))
	switch {
	case err != nil:
		return err
	case was.copies == 0 && now.copies == 0 && len(note) > 0:
		return rc.pass(was.row)
	}
	var before, after *record.Record
	if was.copies > 0 {
		before, err = rc.before.Unpack(was.packed)
	}
	if err == nil && now.copies > 0 {
		after, err = rc.after.Unpack(now.packed)
	}
	if err != nil || before != nil && after != nil && (bytes.Equal(was.id, now.id) || was.sink == now.sink && rc.writtenAlike(before, after)) {
		return err
	}
	if before != nil { // its tombstone is written only if the sink does not write the new row
		before.Change = record.Change{Number: 1, Retract: true}
		rc.env.Outputs[was.sink](before)
	}
	if after != nil {
		after.Change = record.Change{Number: 1, Replaces: before != nil}
		rc.env.Outputs[now.sink](after)
	}
	return nil
}

func (rc *receiver) writtenAlike(a, b *record.Record) bool {
	sameHeader := func(a, b record.Header) bool { return a.Name == b.Name && bytes.Equal(a.Value, b.Value) }
	return !rc.Metadata && a.Body.Kind() == record.Object && b.Body.Kind() == record.Object && a.Body.Text() == b.Body.Text() &&
		slices.EqualFunc(a.Headers, b.Headers, sameHeader)
}

// Fire is never called, since the step sets no timers.
func (*receiver) Fire(int64, []byte) error { return codec.ErrBroken }

func (rc *receiver) Flush() error {
	rc.changed.Save()
	return nil
}
