package lookup

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// indexed is a row in the index's state. Its entry starts with rowTag or markedTag, as one of a lookup does.
type indexed struct {
	origin   []byte
	position record.Position
	// key is what lookups find it by. value is stored only for a Debezium table, whose updates may need it.
	key, value record.Value
}

func (x indexed) append(dst []byte) []byte {
	dst = step.AppendPosition(append(append(dst, rowTag), x.origin...), x.position)
	return record.AppendValue(record.AppendValue(dst, x.key), x.value)
}

// readIndexed returns a row without an origin where nothing is stored.
func readIndexed(stored []byte) (x indexed, err error) {
	if stored == nil {
		return x, nil
	}
	in := codec.Read(stored)
	if tag := in.Byte(); tag != markedTag {
		in.Fail(codec.CheckVersion(tag, rowTag))
	}
	x.origin = in.Take(step.OriginBytes)
	x.position = step.ReadPosition(&in)
	if in.Err() != nil {
		return x, in.Err()
	}
	var rest []byte
	x.key, rest, err = record.ReadValue(in.Rest())
	if err == nil {
		x.value, _, err = record.ReadValue(rest)
	}
	return x, err
}

type indexReceiver struct {
	index
	env         step.Env
	state       Store
	unpacker    *record.Unpacker
	out         *record.Record
	key, buffer []byte
}

func (x index) Receiver(env step.Env, state step.State) step.Receiver { return x.receiver(env, state) }

func (x index) receiver(env step.Env, state Store) *indexReceiver {
	meta := &record.Meta{Origin: x.Table, Watermark: record.NoTime, Arena: &record.Arena{}}
	return &indexReceiver{index: x, env: env, state: state, unpacker: env.NewUnpacker(), out: record.New(env.Fields, meta)}
}

func (rc *indexReceiver) Receive(key, row []byte) error {
	in := codec.Read(row)
	tag := in.Byte()
	switch tag {
	case markTag, sweepTag:
		return markOrSweep(rc.state, key, row, rc.sweep)
	case confirmTag:
		confirm(rc.state, key, row)
		return nil
	}
	change := indexed{origin: in.Take(step.OriginBytes), position: step.ReadPosition(&in)}
	switch {
	case in.Err() != nil:
		return in.Err()
	case tag == truncateTag:
		return rc.truncate(key, change.position)
	case tag != rowTag && tag != deletionTag:
		return codec.ErrBroken
	}
	old, err := readIndexed(rc.state.Get(key))
	if err != nil || old.origin != nil && !change.position.Replaces(old.position) {
		return err
	}
	if truncated, err := rc.truncated(key[:step.SlotBytes], change.position); truncated || err != nil {
		return err
	}
	live := tag == rowTag
	if live {
		op := record.Op(in.Byte())
		live, err = rc.complete(&change, op, in.Rest(), old)
	}
	if err == nil {
		rc.replace(key, old, change, live)
	}
	return err
}

var errNoKey = errors.New("the key of the table's row is null, too long or cannot be computed, so no lookup could find it")

// complete gives a change the key and the value of its row, and reports whether lookups can use that.
func (rc *indexReceiver) complete(change *indexed, op record.Op, packed []byte, old indexed) (usable bool, err error) {
	r, err := rc.unpacker.Unpack(packed)
	if err != nil {
		return false, err
	}
	incomplete := rc.Debezium && debezium.Unchanged(r.Body, r.Arena) != ""
	if incomplete {
		if op != record.Updated {
			old.value = record.Value{}
		}
		if !rc.fill(r, old.value) {
			return false, nil
		}
	}
	change.key, usable = rc.rowKey(r, &rc.key)
	if !usable && incomplete { // the source could not tell
		rc.env.Fail(r, step.Eval, errNoKey)
	}
	change.value = r.Body
	return usable, nil
}

// fill gives r the columns that it leaves out from the row before it, or else fails it.
func (rc *indexReceiver) fill(r *record.Record, before record.Value) bool {
	filled, missing := debezium.FillUnchanged(r.Body, before, r.Arena)
	switch size := len(filled.Text()); {
	case missing != "" && rc.Reported:
		return false
	case missing != "":
		rc.env.Fail(r, step.Missing, fmt.Errorf("the change has a placeholder for the unchanged column %.100q, and no earlier row has its value; "+
			"give the table REPLICA IDENTITY FULL, or have the connector take a snapshot", missing))
		return false
	case size > MaxRowBytes:
		rc.env.Fail(r, step.TooLarge, fmt.Errorf("the row has %d bytes with its unchanged columns, and the limit is %d", size, MaxRowBytes))
		return false
	}
	r.Body = filled
	for _, f := range rc.env.Reads {
		r.Columns[f.Column] = filled.Member(f.Name, r.Arena)
	}
	return true
}

func (rc *indexReceiver) replace(key []byte, old, row indexed, live bool) {
	if old.origin != nil {
		rc.emit(old, record.Change{Retract: true})
	}
	if !live {
		if old.origin != nil {
			rc.state.Delete(key)
		}
		return
	}
	rc.emit(row, record.Change{Replaces: old.origin != nil})
	if !rc.Debezium {
		row.value = record.Value{}
	}
	rc.buffer = row.append(rc.buffer[:0])
	rc.state.Put(key, rc.buffer)
}

// emit hands the lookups a row. They know it by its origin, so a retraction needs no value.
func (rc *indexReceiver) emit(row indexed, change record.Change) {
	r := rc.out
	r.Arena.Reset()
	r.Time = record.ReadTime(row.origin)
	r.Partition, r.Offset = step.OriginPosition(row.origin)
	r.Key = row.key
	r.Body = row.value
	r.Change = change
	rc.env.Outputs[0](r)
}

func (rc *indexReceiver) sweep(key, stored []byte) error {
	old, err := readIndexed(stored)
	if err == nil {
		rc.replace(key, old, indexed{}, false)
	}
	return err
}

// truncate deletes a slot's older rows. Other partitions may still bring more of those, so it is stored too.
func (rc *indexReceiver) truncate(slot []byte, at record.Position) (err error) {
	if outdated, err := rc.truncated(slot, at); outdated || err != nil {
		return err
	}
	rc.buffer = step.AppendPosition(append(rc.buffer[:0], truncateTag), at)
	rc.state.Put(rc.truncateKey(slot, at), rc.buffer)
	rc.state.Scan(slot, nil, func(key, stored []byte) bool {
		if !isTextKey(key[len(slot):]) {
			return true
		}
		var old indexed
		old, err = readIndexed(stored)
		if err == nil && old.position.TruncatedBy(at) {
			rc.replace(key, old, indexed{}, false)
		}
		return err == nil
	})
	return err
}

// truncated reports whether a change came before the last truncate of its table.
func (rc *indexReceiver) truncated(slot []byte, change record.Position) (bool, error) {
	if !rc.Debezium {
		return false, nil
	}
	stored := rc.state.Get(rc.truncateKey(slot, change))
	if stored == nil {
		return false, nil
	}
	in := codec.Read(stored)
	in.Version(truncateTag)
	return change.TruncatedBy(step.ReadPosition(&in)), in.Err()
}

// truncateKey is no key of a row, which would end after a length of zero.
func (rc *indexReceiver) truncateKey(slot []byte, at record.Position) []byte {
	rc.key = binary.BigEndian.AppendUint32(append(append(rc.key[:0], slot...), 0), at.Table)
	return rc.key
}

// Fire is never called, since the step sets no timers.
func (*indexReceiver) Fire(int64, []byte) error { return codec.ErrBroken }

func (*indexReceiver) Flush() error { return nil }
