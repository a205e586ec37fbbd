package lookup

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// Store is the part of step.State that a table's rows need.
type Store interface {
	Get(key []byte) []byte
	Put(key, value []byte)
	Delete(key []byte)
	Scan(prefix, from []byte, visit func(key, value []byte) bool)
}

// olderTag follows a key in the state keys of its rows other than the newest. Their origins follow it, inverted so that
// they sort newest first.
const olderTag = 'o'

// tableWriter turns the changes of a table into rows for its tableRows.
type tableWriter struct {
	env      *step.Env
	send     func(key, row []byte)
	key, row []byte
	// A retraction is held until the next change. If that is its insertion under the same key, the two go as one row, and
	// no record finds the key empty between them.
	heldKey, heldRow []byte
}

// setKey reports whether a lookup could find r.
func (w *tableWriter) setKey(r *record.Record) (findable bool) {
	w.key, findable = w.env.AppendTextKey(w.key[:0], r.Key, r.Arena)
	return findable
}

// upsert takes a row or a tombstone straight from the source.
func (w *tableWriter) upsert(r *record.Record) {
	if !w.setKey(r) {
		return
	}
	w.row = step.AppendOrigin(append(w.row[:0], deletionTag), r.Meta)
	if !r.Tombstone {
		w.row[0] = rowTag
		w.row = record.AppendValue(w.row, r.Value())
	}
	w.send(w.key, w.row)
}

// change takes an insertion or a retraction from the table's index.
func (w *tableWriter) change(r *record.Record) {
	if !w.setKey(r) {
		return
	}
	if r.Change.Retract || !bytes.Equal(w.key, w.heldKey) {
		w.flush()
	}
	switch {
	case r.Change.Retract:
		w.heldKey = append(w.heldKey, w.key...)
		w.heldRow = step.AppendOrigin(append(w.heldRow[:0], removeTag), r.Meta)
		return
	case len(w.heldKey) > 0:
		w.row = append(append(w.row[:0], swapTag), w.heldRow[1:]...)
		w.heldKey = w.heldKey[:0]
	default:
		w.row = append(w.row[:0], addTag)
	}
	w.row = record.AppendValue(step.AppendOrigin(w.row, r.Meta), r.Value())
	w.send(w.key, w.row)
}

func (w *tableWriter) flush() {
	if len(w.heldKey) > 0 {
		w.send(w.heldKey, w.heldRow)
		w.heldKey = w.heldKey[:0]
	}
}

// tableRows keeps a table's rows under the keys by which lookups find them.
//
// A key has its newest row, as a tag, an origin and a value. Rows that come through an index have addTag, or sharedTag if
// the key has older live rows too. Those from the source have rowTag or markedTag, and give way to any from an index.
type tableRows struct {
	olderKey, value []byte
}

// loadRow returns the origin and the value of a key's newest row, or nil.
func loadRow(state Store, key []byte) ([]byte, error) {
	_, row, err := loadTagged(state, key)
	return row, err
}

func loadTagged(state Store, key []byte) (tag byte, row []byte, err error) {
	switch stored := state.Get(key); {
	case stored == nil:
		return 0, nil, nil
	case len(stored) <= step.OriginBytes:
		return 0, nil, codec.ErrBroken
	case stored[0] != rowTag && stored[0] != markedTag && !isIndexed(stored[0]):
		return 0, nil, fmt.Errorf("reading a row: %w", codec.CheckVersion(stored[0], rowTag))
	default:
		return stored[0], stored[1:], nil
	}
}

func isIndexed(tag byte) bool { return tag == addTag || tag == sharedTag }

// isTextKey tells the key of a newest row, without its slot, from the longer ones of all other entries.
func isTextKey(key []byte) bool {
	length, size := binary.Uvarint(key)
	return size > 0 && length == uint64(len(key)-size)
}

// apply takes what a tableWriter has sent.
func (t *tableRows) apply(state Store, key, row []byte) error {
	if len(row) <= step.OriginBytes {
		return codec.ErrBroken
	}
	origin := row[1 : 1+step.OriginBytes]
	switch row[0] {
	case addTag:
		return t.add(state, key, row[1:])
	case removeTag:
		return t.remove(state, key, origin)
	case swapTag:
		if err := t.remove(state, key, origin); err != nil {
			return err
		}
		return t.add(state, key, row[1+step.OriginBytes:])
	}
	tag, stored, err := loadTagged(state, key)
	switch {
	case err != nil || isIndexed(tag) || stored != nil && !step.Replaces(origin, stored):
	case row[0] == rowTag:
		state.Put(key, row)
	case stored != nil:
		state.Delete(key)
	}
	return err
}

func (t *tableRows) add(state Store, key, row []byte) error {
	tag, newest, err := loadTagged(state, key)
	switch {
	case err != nil:
		return err
	case len(row) <= step.OriginBytes:
		return codec.ErrBroken
	case !isIndexed(tag):
		t.put(state, key, addTag, row)
	case sameOrigin(row, newest):
		t.put(state, key, tag, row)
	case isNewer(row, newest):
		t.put(state, t.keyOfOlder(key, newest), addTag, newest)
		t.put(state, key, sharedTag, row)
	default:
		t.put(state, t.keyOfOlder(key, row), addTag, row)
		t.put(state, key, sharedTag, newest)
	}
	return nil
}

// remove ignores a row that it does not have, which the index took before the job had this lookup.
func (t *tableRows) remove(state Store, key, origin []byte) error {
	tag, newest, err := loadTagged(state, key)
	switch {
	case newest == nil:
	case !sameOrigin(origin, newest):
		if tag == sharedTag {
			state.Delete(t.keyOfOlder(key, origin))
		}
	case tag == sharedTag:
		return t.promote(state, key)
	default:
		state.Delete(key)
	}
	return err
}

// promote replaces a key's newest row by the next, if one is left.
func (t *tableRows) promote(state Store, key []byte) (err error) {
	state.Delete(key)
	state.Scan(t.keyOfOlder(key, nil), nil, func(olderKey, stored []byte) bool {
		var row []byte
		row, err = codec.CutVersion(stored, addTag)
		if err == nil {
			t.put(state, key, sharedTag, row)
			state.Delete(olderKey)
		}
		return false
	})
	return err
}

// keyOfOlder returns, for a nil row, the prefix of all such keys.
func (t *tableRows) keyOfOlder(key, row []byte) []byte {
	t.olderKey = append(append(t.olderKey[:0], key...), olderTag)
	for _, b := range row[:min(len(row), step.OriginBytes)] {
		t.olderKey = append(t.olderKey, ^b)
	}
	return t.olderKey
}

func (t *tableRows) put(state Store, key []byte, tag byte, row []byte) {
	t.value = append(append(t.value[:0], tag), row...)
	state.Put(key, t.value)
}

func sameOrigin(a, b []byte) bool { return bytes.Equal(a[:step.OriginBytes], b[:step.OriginBytes]) }

// isNewer is step.Replaces for rows that may arrive in any order.
func isNewer(row, other []byte) bool {
	partition, offset := step.OriginPosition(row)
	otherPartition, otherOffset := step.OriginPosition(other)
	if partition == otherPartition {
		return offset > otherOffset
	}
	return step.Replaces(row, other)
}
