package step

import (
	"bytes"
	"cmp"

	"github.com/google/btree"
)

// Stored is the reading half of State.
type Stored interface {
	Get(key []byte) []byte
	Scan(prefix, from []byte, visit func(key, value []byte) bool)
	// ScanTimers visits the timers in order, from the one with that deadline and key or the next, until visit returns false.
	ScanTimers(deadline int64, key []byte, visit func(deadline int64, key, value []byte) bool)
	Watermark() int64
}

// sandbox is a State that starts with the stored entries and no timers, and keeps its writes to itself.
type sandbox struct {
	stored         Stored
	writes, timers *btree.BTreeG[note]
	firing         note
	watermark      int64
	work           int
}

// note is a timer, or a write in which a nil value is a deletion.
type note struct {
	deadline   int64
	key, value []byte
}

func newSandbox(stored Stored) *sandbox {
	less := func(a, b note) bool {
		return cmp.Or(cmp.Compare(a.deadline, b.deadline), bytes.Compare(a.key, b.key)) < 0
	}
	return &sandbox{stored: stored, writes: btree.NewG(16, less), timers: btree.NewG(16, less), watermark: stored.Watermark()}
}

func (s *sandbox) count(key, value []byte) { s.work += 1 + (len(key)+len(value))>>10 }

func (s *sandbox) Get(key []byte) []byte {
	w, written := s.writes.Get(note{key: key})
	if !written {
		w.value = s.stored.Get(key)
	}
	s.count(key, w.value)
	return w.value
}

func (s *sandbox) Put(key, value []byte) {
	s.count(key, value)
	s.writes.ReplaceOrInsert(note{key: bytes.Clone(key), value: bytes.Clone(value)})
}

func (s *sandbox) Delete(key []byte) { s.Put(key, nil) }

// Scan looks each write up anew, since visit may write.
func (s *sandbox) Scan(prefix, from []byte, visit func(key, value []byte) bool) {
	next := append(bytes.Clone(prefix), from...) // the least key that has not been passed
	more := true
	pass := func(key, value []byte) {
		s.count(key, value)
		next = append(append(next[:0], key...), 0)
		more = value == nil || visit(key, value)
	}
	passWrites := func(through []byte) {
		for more {
			w, ok := s.firstWrite(next)
			if !ok || !bytes.HasPrefix(w.key, prefix) || through != nil && bytes.Compare(w.key, through) > 0 {
				return
			}
			pass(w.key, w.value)
		}
	}
	s.stored.Scan(prefix, from, func(key, value []byte) bool {
		passWrites(key)
		if more && bytes.Compare(key, next) >= 0 {
			if value == nil { // an empty one, as read from disk
				value = []byte{}
			}
			pass(key, value)
		}
		return more
	})
	passWrites(nil)
}

func (s *sandbox) firstWrite(from []byte) (first note, found bool) {
	s.writes.AscendGreaterOrEqual(note{key: from}, func(w note) bool {
		first = w
		found = true
		return false
	})
	return first, found
}

func (s *sandbox) SetTimer(deadline int64, key []byte) { s.PutTimer(deadline, key, []byte{}) }

func (s *sandbox) PutTimer(deadline int64, key, value []byte) {
	s.count(key, value)
	s.timers.ReplaceOrInsert(note{deadline: deadline, key: bytes.Clone(key), value: bytes.Clone(value)})
}

func (s *sandbox) GetTimer(deadline int64, key []byte) []byte {
	t, _ := s.timers.Get(note{deadline: deadline, key: key})
	return t.value
}

func (s *sandbox) NextTimer() (deadline int64, key []byte, ok bool) {
	t, ok := s.timers.Min()
	return t.deadline, t.key, ok
}

func (s *sandbox) TakeTimer() []byte {
	t, _ := s.timers.DeleteMin()
	return t.value
}

func (s *sandbox) TimerValue() []byte { return s.firing.value }

func (s *sandbox) ClearTimer(deadline int64, key []byte) {
	s.timers.Delete(note{deadline: deadline, key: key})
}

func (s *sandbox) Closing() bool { return true }

func (s *sandbox) Watermark() int64 { return s.watermark }
