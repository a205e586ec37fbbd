package join

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// The state of a regular join under a key K:
//
//	K                   a summary of each side, and perhaps a copy of the only `with` row
//	K side id           a row
//	timer K side id     when the row expires
//	timer K p probe     at step.Now: a probe goes on
//	timer K r position  at step.Now: the timers of K's slot are set anew from that state key on
const (
	regularVersion = 1

	rearmTimer = 'r'

	rowIDBytes = 8 + 8

	// smallRowBytes is the most that is worth copying, into a summary or a shuffle, to save a read.
	smallRowBytes = 4 << 10
)

// rowID tells a row from the others of its key and side. Its bytes sort by time.
type rowID struct {
	time int64
	hash uint64 // of the packed record
}

// idOfKey returns the id of a row of a unique side, given its key. A second hash takes the place of the time.
func idOfKey(key []byte) rowID { return rowID{int64(crc32.ChecksumIEEE(key)), xxhash.Sum64(key)} }

func (id rowID) append(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(record.AppendTime(dst, id.time), id.hash)
}

func readRowID(in *codec.Reader) rowID {
	if b := in.Take(rowIDBytes); len(b) == rowIDBytes {
		return rowID{record.ReadTime(b), binary.BigEndian.Uint64(b[8:])}
	}
	return rowID{}
}

// ofCopy returns the id under which the nth equal row is stored, from zero. Each has an entry of its own, so that a
// probe's work is bounded by the entries that it visits.
func (id rowID) ofCopy(n uint64) rowID { return rowID{id.time, id.hash + n} }

func (id rowID) xor(other rowID) rowID { return rowID{id.time ^ other.time, id.hash ^ other.hash} }

// cutKey parts a state key or a timer into the key that Receive was given, which has a length, and the rest.
func cutKey(name []byte) (key, rest []byte, err error) {
	if len(name) > step.SlotBytes {
		length, size := binary.Uvarint(name[step.SlotBytes:])
		if front := step.SlotBytes + size; size > 0 && length <= uint64(len(name)-front) {
			return name[:front+int(length)], name[front+int(length):], nil
		}
	}
	return nil, nil, fmt.Errorf("reading a key: %w", codec.ErrBroken)
}

// readRowName reads what follows the key in the state key of a row.
func readRowName(name []byte) (side, rowID, error) {
	if len(name) != 1+rowIDBytes || side(name[0]) > withSide {
		return 0, rowID{}, fmt.Errorf("reading the name of a row: %w", codec.ErrBroken)
	}
	in := codec.Read(name[1:])
	return side(name[0]), readRowID(&in), nil
}

type storedRow struct {
	copies  uint64 // in the first of several equal rows, the number of the others
	matches uint64 // see regular.countsMatches
	packed  []byte
}

func (r storedRow) append(dst []byte) []byte {
	dst = binary.AppendUvarint(append(dst, regularVersion), r.copies)
	return append(binary.AppendUvarint(dst, r.matches), r.packed...)
}

func readStoredRow(stored []byte) (r storedRow, err error) {
	in := codec.Read(stored)
	in.Version(regularVersion)
	r.copies = in.Uvarint()
	r.matches = in.Uvarint()
	r.packed = in.Rest()
	if in.Err() != nil {
		return r, fmt.Errorf("reading a stored row: %w", in.Err())
	}
	return r, nil
}

// summary tells enough of one side of a key that most changes in a foreign-key join need no scan.
type summary struct {
	rows uint64
	// ids is the XOR of the rows' ids. Where there is one row, it is thus that row's id.
	ids rowID
	// latest is a time that no row is after. A later one cannot be a copy, and need not be looked for.
	latest int64
}

func (s *summary) add(id rowID) {
	if s.rows == 0 || id.time > s.latest {
		s.latest = id.time
	}
	s.rows++
	s.ids = s.ids.xor(id)
}

func (s *summary) remove(id rowID) {
	s.rows--
	s.ids = s.ids.xor(id)
}

func (s *summary) mayHave(id rowID) bool { return s.rows > 0 && id.time <= s.latest }

// regularStore reads and writes the state of one key at a time.
type regularStore struct {
	state step.State
	// manyToOne says that the summary leaves out the `from` rows, and has a copy of the only `with` row. A change of a
	// `from` row then reads that one entry, and does not write it.
	manyToOne bool

	key         []byte
	sides       [2]summary
	onlyWith    []byte // that copy, or empty
	unsaved     bool
	name, value []byte // scratch
}

// open reads the summaries of a key, which must stay valid while the store is used for it.
func (st *regularStore) open(key []byte) error {
	st.key = key
	st.sides = [2]summary{}
	st.onlyWith = st.onlyWith[:0]
	st.unsaved = false
	stored := st.state.Get(key)
	if stored == nil {
		return nil
	}
	in := codec.Read(stored)
	in.Version(regularVersion)
	for i := range st.sides {
		s := &st.sides[i]
		s.rows = in.Uvarint()
		if s.rows > 0 {
			s.ids = readRowID(&in)
			s.latest = in.Varint()
		}
	}
	st.onlyWith = append(st.onlyWith, in.Rest()...)
	if in.Err() != nil {
		return fmt.Errorf("reading a key's summary: %w", in.Err())
	}
	return nil
}

// save writes the summaries, if they have changed.
func (st *regularStore) save() {
	if !st.unsaved {
		return
	}
	st.unsaved = false
	if st.sides[fromSide].rows == 0 && st.sides[withSide].rows == 0 {
		st.state.Delete(st.key)
		return
	}
	st.value = append(st.value[:0], regularVersion)
	for _, s := range st.sides {
		st.value = binary.AppendUvarint(st.value, s.rows)
		if s.rows > 0 {
			st.value = binary.AppendVarint(s.ids.append(st.value), s.latest)
		}
	}
	st.value = append(st.value, st.onlyWith...)
	st.state.Put(st.key, st.value)
}

func (st *regularStore) counts(s side) bool { return s == withSide || !st.manyToOne }

// rowKey's result is valid until the store is next used.
func (st *regularStore) rowKey(s side, id rowID) []byte {
	st.name = id.append(append(append(st.name[:0], st.key...), byte(s)))
	return st.name
}

func (st *regularStore) find(s side, id rowID) (row storedRow, found bool, err error) {
	stored := st.state.Get(st.rowKey(s, id))
	if stored == nil {
		return row, false, nil
	}
	row, err = readStoredRow(stored)
	return row, true, err
}

// get returns a row that must be there.
func (st *regularStore) get(s side, id rowID) (storedRow, error) {
	return readStoredRow(st.state.Get(st.rowKey(s, id)))
}

func (st *regularStore) put(s side, id rowID, row storedRow) {
	st.value = row.append(st.value[:0])
	st.state.Put(st.rowKey(s, id), st.value)
}

// add stores a row. Unless it overwrites one, it is counted in its summary.
func (st *regularStore) add(s side, id rowID, row storedRow, overwrites bool) {
	st.put(s, id, row)
	if !overwrites && st.counts(s) {
		st.sides[s].add(id)
		st.unsaved = true
	}
	if st.manyToOne && s == withSide {
		st.onlyWith = st.onlyWith[:0]
		if st.sides[s].rows == 1 && len(row.packed) <= smallRowBytes {
			st.onlyWith = append(st.onlyWith, row.packed...)
		}
		st.unsaved = true
	}
}

// remove deletes a row, and takes it out of its summary.
func (st *regularStore) remove(s side, id rowID) {
	st.state.Delete(st.rowKey(s, id))
	if st.counts(s) {
		st.sides[s].remove(id)
		st.onlyWith = st.onlyWith[:0]
		st.unsaved = true
	}
}

// claim returns the id under which a new row is to be stored, which is another if there are equal rows.
func (st *regularStore) claim(s side, id rowID) (rowID, error) {
	if !st.sides[s].mayHave(id) {
		return id, nil
	}
	first, found, err := st.find(s, id)
	if err != nil || !found {
		return id, err
	}
	first.copies++
	st.put(s, id, first)
	return id.ofCopy(first.copies), nil
}

// release undoes the latest claim for an id, and returns the row that is to be removed.
func (st *regularStore) release(s side, id rowID) (_ rowID, row storedRow, found bool, err error) {
	row, found, err = st.find(s, id)
	if err != nil || row.copies == 0 {
		return id, row, found, err
	}
	last := id.ofCopy(row.copies)
	row.copies--
	st.put(s, id, row)
	row, err = st.get(s, last)
	return last, row, true, err
}

// rowVisitor is given the rows of a side, until it returns false.
type rowVisitor interface {
	visit(id rowID, row storedRow) (more bool, err error)
}

// each visits a side's rows in order, from an id on.
func (st *regularStore) each(s side, first rowID, v rowVisitor) (err error) {
	only := st.sides[s].ids
	row := storedRow{packed: st.onlyWith}
	switch {
	case !st.counts(s) || st.sides[s].rows > 1:
		return st.scan(s, first, v)
	case st.sides[s].rows == 0:
		return nil
	case s == fromSide || len(st.onlyWith) == 0:
		row, err = st.get(s, only)
	}
	if err == nil {
		_, err = v.visit(only, row)
	}
	return err
}

func (st *regularStore) scan(s side, first rowID, v rowVisitor) (err error) {
	start := append([]byte(nil), st.rowKey(s, first)...)
	prefix := len(st.key) + 1
	st.state.Scan(start[:prefix], start[prefix:], func(key, stored []byte) (more bool) {
		var id rowID
		var row storedRow
		_, id, err = readRowName(key[len(st.key):])
		if err == nil {
			row, err = readStoredRow(stored)
		}
		if err == nil {
			more, err = v.visit(id, row)
		}
		return more && err == nil
	})
	return err
}
