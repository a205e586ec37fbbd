// Package results stores what a step has made of each live row, for a step that may answer differently twice. A
// retraction then takes back exactly what its insertion gave.
package results

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/step"
)

// Tag follows the step's key in a row's state key, which ends with a hash of the packed row.
const Tag = 'r'

// The first byte of an entry.
const (
	// rowVersion goes on with the number of copies of the row, the number of its results, and the first of those.
	rowVersion = 1
	// furtherVersion goes on with another result. Its key is the row's and the result's index.
	furtherVersion = 2
)

// Store is the results in one shard of a step. All methods but Fire and Visit are about the row that was last selected.
type Store struct {
	state      step.State
	finalAfter int64

	key, furtherKey []byte
	deadline        int64
	added           uint64
	first, value    []byte
}

// New returns the results that a step's state has. finalAfter is that of step.Modes.
func New(state step.State, finalAfter int64) *Store {
	return &Store{state: state, finalAfter: finalAfter}
}

// Select chooses a row by the key that Receive was given, its packed bytes and its event time.
func (s *Store) Select(key, packed []byte, time int64) {
	s.key = binary.BigEndian.AppendUint64(append(append(s.key[:0], key...), Tag), xxhash.Sum64(packed))
	s.deadline = time + s.finalAfter
	s.added = 0
	s.first = s.first[:0]
}

type entry struct {
	copies, count uint64
	first         []byte
}

func readEntry(stored []byte) (e entry, err error) {
	in := codec.Read(stored)
	in.Version(rowVersion)
	e.copies = in.Uvarint()
	e.count = in.Uvarint()
	e.first = in.Rest()
	if e.copies == 0 {
		in.Fail(codec.ErrBroken)
	}
	return e, in.Err()
}

func (s *Store) put(e entry) {
	s.value = binary.AppendUvarint(binary.AppendUvarint(append(s.value[:0], rowVersion), e.copies), e.count)
	s.value = append(s.value, e.first...)
	s.state.Put(s.key, s.value)
}

func (s *Store) further(key []byte, index uint64) []byte {
	s.furtherKey = binary.AppendUvarint(append(s.furtherKey[:0], key...), index)
	return s.furtherKey
}

// Repeat visits the row's results, and then counts one copy of the row more, or for a retraction one less. It does
// nothing, and reports false, if the row is not stored.
func (s *Store) Repeat(retract bool, visit func(result []byte) error) (found bool, err error) {
	stored := s.state.Get(s.key)
	if stored == nil {
		return false, nil
	}
	e, err := readEntry(stored)
	if err == nil {
		err = s.each(s.key, e, visit)
	}
	switch {
	case err != nil:
	case !retract:
		e.copies++
		s.put(e)
	case e.copies > 1:
		e.copies--
		s.put(e)
	default:
		s.delete(s.key, e)
		if s.finalAfter > 0 {
			s.state.ClearTimer(s.deadline, s.key)
		}
	}
	return true, err
}

func (s *Store) each(key []byte, e entry, visit func(result []byte) error) (err error) {
	for i := uint64(0); i < e.count && err == nil; i++ {
		result := e.first
		if i > 0 {
			result, err = codec.CutVersion(s.state.Get(s.further(key, i)), furtherVersion)
		}
		if err == nil {
			err = visit(result)
		}
	}
	return err
}

func (s *Store) delete(key []byte, e entry) {
	for i := uint64(1); i < e.count && s.state.Get(s.further(key, i)) != nil; i++ {
		s.state.Delete(s.furtherKey)
	}
	s.state.Delete(key)
}

// Add notes a result of a row that Repeat has not found.
func (s *Store) Add(result []byte) {
	if s.added == 0 {
		s.first = append(s.first, result...)
	} else {
		s.value = append(append(s.value[:0], furtherVersion), result...)
		s.state.Put(s.further(s.key, s.added), s.value)
	}
	s.added++
}

// Save stores the row with the results that have been added, which may be none.
func (s *Store) Save() {
	s.put(entry{copies: 1, count: s.added, first: s.first})
	if s.finalAfter > 0 {
		s.state.SetTimer(s.deadline, s.key)
	}
}

// Fire takes the step's timers. It forgets a row that can no longer be retracted.
func (s *Store) Fire(_ int64, key []byte) error {
	e, err := readEntry(s.state.Get(key))
	if err == nil {
		s.delete(key, e)
	}
	return err
}

// Visit is given any entry of the store. If that is a row's own, it visits the results of each copy of the row.
func (s *Store) Visit(key, stored []byte, visit func(result []byte) error) error {
	if len(stored) > 0 && stored[0] == furtherVersion {
		return nil
	}
	e, err := readEntry(stored)
	for i := uint64(0); i < e.copies && err == nil; i++ {
		err = s.each(key, e, visit)
	}
	return err
}
