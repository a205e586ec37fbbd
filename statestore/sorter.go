package statestore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// recordHeader is the length of a record's key, and that of its value plus one, which is zero for a deletion.
const recordHeader = 4 + 4

// record is a changelog record in a sorter or a run: a header, the key and the value. Other bytes may follow it.
type record []byte

func (r record) keyBytes() int { return int(binary.LittleEndian.Uint32(r)) }

func (r record) deletes() bool { return binary.LittleEndian.Uint32(r[4:]) == 0 }

func (r record) valueBytes() int { return max(int(binary.LittleEndian.Uint32(r[4:]))-1, 0) }

func (r record) size() int { return recordHeader + r.keyBytes() + r.valueBytes() }

func (r record) key() []byte { return r[recordHeader:][:r.keyBytes()] }

func (r record) value() []byte {
	if r.deletes() {
		return nil
	}
	return r[recordHeader+r.keyBytes() : r.size()]
}

func appendRecord(to, key, value []byte) []byte {
	var valueField uint32
	if value != nil {
		valueField = uint32(len(value)) + 1
	}
	to = binary.LittleEndian.AppendUint32(to, uint32(len(key)))
	to = binary.LittleEndian.AppendUint32(to, valueField)
	return append(append(to, key...), value...)
}

// sorter gathers changelog records in memory, and puts them in the order of their keys.
type sorter struct {
	records []byte
	index   []position
}

// position is where a record is in a sorter.
type position struct {
	head   head
	offset int
}

const positionBytes = 24

// head is the start of a key, which settles most comparisons without a look at the key.
type head struct{ first, second uint64 }

func headOf(key []byte) head {
	var padded [16]byte
	copy(padded[:], key)
	return head{binary.BigEndian.Uint64(padded[:]), binary.BigEndian.Uint64(padded[8:])}
}

func (h head) less(other head) bool {
	return h.first < other.first || h.first == other.first && h.second < other.second
}

func (s *sorter) add(key, value []byte) {
	s.index = append(s.index, position{headOf(key), len(s.records)})
	s.records = appendRecord(s.records, key, value)
}

func (s *sorter) at(p position) record { return s.records[p.offset:] }

func (s *sorter) used() int64 { return int64(len(s.records) + positionBytes*len(s.index)) }

func (s *sorter) allocated() int64 { return int64(cap(s.records) + positionBytes*cap(s.index)) }

// sort leaves in the index only the last record of each key, and returns the size of those.
func (s *sorter) sort() (size int64) {
	slices.SortFunc(s.index, func(a, b position) int {
		switch {
		case a.head.less(b.head):
			return -1
		case a.head != b.head:
			return 1
		}
		return cmp.Or(bytes.Compare(s.at(a).key(), s.at(b).key()), b.offset-a.offset)
	})
	s.index = slices.CompactFunc(s.index, func(a, b position) bool {
		return a.head == b.head && bytes.Equal(s.at(a).key(), s.at(b).key())
	})
	for _, p := range s.index {
		size += int64(s.at(p).size())
	}
	return size
}

// visitor takes a key and its value, which is nil for a deletion. They are valid until it returns.
type visitor func(key, value []byte) error

// each visits the records in the order of the index.
func (s *sorter) each(visit visitor) error {
	for _, p := range s.index {
		if err := visit(s.at(p).key(), s.at(p).value()); err != nil {
			return err
		}
	}
	return nil
}

// clear empties the sorter, and keeps its memory.
func (s *sorter) clear() { *s = sorter{s.records[:0], s.index[:0]} }
