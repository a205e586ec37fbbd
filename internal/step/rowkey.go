package step

import "github.com/weirstream/weir/internal/record"

// RowKey returns what identifies r's row in an updating stream, which is also a sink's default key. It starts as $key,
// and a step that makes several rows of one extends it with SetRowKey.
func RowKey(m *record.Meta) record.Value {
	if !m.Group.IsNull() {
		return m.Group
	}
	return m.Key
}

// SetRowKey makes the list of some values a record's RowKey, in its Arena. $key stays as it is.
func SetRowKey(m *record.Meta, parts ...record.Value) {
	list := m.Arena.Buffer()
	for _, v := range parts {
		list = v.AppendTyped(append(list, ','))
	}
	list[0] = '['
	m.Group = record.OfList(m.Arena.Keep(append(list, ']')))
	m.RawKey = record.Bytes(m.Arena.Keep(m.Group.AppendText(m.Arena.Buffer())))
}

// Bits of the byte in which a row carries a record.Change through a shuffle.
const (
	changeUpdate = 1 << iota
	changeRetract
	changeReplaces
	changeUpsert
	changeFiltered
	changeTombstone
)

// ChangeByte returns r's Change, and whether it is a tombstone, for a Sender to put in its row.
func ChangeByte(r *record.Record) (b byte) {
	for i, set := range [...]bool{r.IsUpdate(), r.Change.Retract, r.Change.Replaces, r.Change.Upsert, r.Change.Filtered, r.Tombstone} {
		if set {
			b |= 1 << i
		}
	}
	return b
}

// ReadChange returns what ChangeByte was given. The task numbers the change anew when the record is emitted.
func ReadChange(b byte) (c record.Change, tombstone bool) {
	return record.Change{
		Number: uint64(b & changeUpdate), Retract: b&changeRetract != 0, Replaces: b&changeReplaces != 0,
		Upsert: b&changeUpsert != 0, Filtered: b&changeFiltered != 0,
	}, b&changeTombstone != 0
}
