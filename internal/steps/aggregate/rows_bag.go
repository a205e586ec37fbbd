package aggregate

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/step"
)

var errNeverInserted = errors.New("a retraction has come for a row that the aggregate does not have")

// bagItem is a name, by which a bag is sorted, and a value that may be empty.
type bagItem struct{ name, value []byte }

// bag is the part of a call's multiset that lies in its group's entry. Each other item is an entry of its own, which has
// the number of its copies and its value.
type bag struct {
	names           int64 // that it has, with the head's
	texts, booleans int64 // how many of those are of these classes, where the call compares
	// head is the item with the least name, where the call is ranked. Once its last copy has gone, and until the bag is
	// refilled, its name is still less than all others.
	head       bagItem
	headCopies int64
	store      []byte // for a head that came from an entry of its own
}

func (b *bag) reset() { *b = bag{store: b.store} }

func (b *bag) isMixed() bool {
	return b.texts > 0 && b.texts < b.names || b.booleans > 0 && b.booleans < b.names
}

func (b *bag) append(dst []byte, form *retractingForm) []byte {
	dst = binary.AppendUvarint(dst, uint64(b.names))
	if b.names > 0 && form.compares {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(b.texts)), uint64(b.booleans))
	}
	if b.names > 0 && form.ranked {
		dst = binary.AppendUvarint(dst, uint64(b.headCopies))
		dst = codec.AppendBytes(codec.AppendBytes(dst, b.head.name), b.head.value)
	}
	return dst
}

func (b *bag) read(in *codec.Reader, form *retractingForm) {
	b.reset()
	b.names = int64(in.Uvarint())
	if b.names > 0 && form.compares {
		b.texts = int64(in.Uvarint())
		b.booleans = int64(in.Uvarint())
	}
	if b.names > 0 && form.ranked {
		b.headCopies = int64(in.Uvarint())
		b.head = bagItem{in.Bytes(), in.Bytes()}
	}
}

// count notes that a name's copies have gone from one number to another.
func (b *bag) count(form *retractingForm, name []byte, from, to int64) error {
	if to < 0 {
		return errNeverInserted
	}
	change := min(to, 1) - min(from, 1)
	b.names += change
	switch {
	case form.compares && name[0] == textClass:
		b.texts += change
	case form.compares && name[0] == boolClass:
		b.booleans += change
	}
	return nil
}

func appendBagPrefix(dst, group []byte, call int) []byte {
	return binary.AppendUvarint(append(append(dst, group...), bagTag), uint64(call))
}

func readBagEntry(stored []byte) (copies int64, value []byte, err error) {
	in := codec.Read(stored)
	in.Version(entryVersion)
	copies = int64(in.Uvarint())
	return copies, in.Rest(), in.Err()
}

// bagStore changes one bag at a time.
type bagStore struct {
	state step.State
	*bag
	form               *retractingForm
	prefix, key, value []byte
}

func (s *bagStore) open(group []byte, call int, form *retractingForm, b *bag) {
	s.bag = b
	s.form = form
	s.prefix = appendBagPrefix(s.prefix[:0], group, call)
}

// add adds copies of an item, or takes them away. The bag may refer to the item afterwards, and may need a refill.
func (s *bagStore) add(it bagItem, weight int64) error {
	if !s.form.ranked {
		return s.addToEntry(it, weight)
	}
	order := -1
	if s.names > 0 {
		order = bytes.Compare(it.name, s.head.name)
	}
	if order > 0 {
		return s.addToEntry(it, weight)
	}
	if order < 0 {
		if s.headCopies > 0 {
			s.put(s.head, s.headCopies)
		}
		s.head = it
		s.headCopies = 0
	}
	s.headCopies += weight
	return s.count(s.form, it.name, s.headCopies-weight, s.headCopies)
}

func (s *bagStore) addToEntry(it bagItem, weight int64) (err error) {
	var copies int64
	if s.names > min(s.headCopies, 1) { // or it has no entries
		if stored := s.state.Get(s.keyOf(it)); stored != nil {
			copies, it.value, err = readBagEntry(stored)
		}
	}
	if err == nil {
		err = s.count(s.form, it.name, copies, copies+weight)
	}
	if err == nil {
		s.put(it, copies+weight)
	}
	return err
}

func (s *bagStore) keyOf(it bagItem) []byte {
	s.key = append(append(s.key[:0], s.prefix...), it.name...)
	return s.key
}

func (s *bagStore) put(it bagItem, copies int64) {
	if copies == 0 {
		s.state.Delete(s.keyOf(it))
		return
	}
	s.value = append(binary.AppendUvarint(append(s.value[:0], entryVersion), uint64(copies)), it.value...)
	s.state.Put(s.keyOf(it), s.value)
}

func (b *bag) needsRefill(form *retractingForm) bool {
	return form.ranked && b.names > 0 && b.headCopies == 0
}

// refill makes the least entry the head. Starting at the last head keeps the scan off the keys that were deleted before.
func (s *bagStore) refill() error {
	err := codec.ErrBroken // unless there is one
	s.state.Scan(s.prefix, s.head.name, func(key, stored []byte) bool {
		var value []byte
		name := key[len(s.prefix):]
		s.headCopies, value, err = readBagEntry(stored)
		s.store = append(append(s.store[:0], name...), value...)
		s.head = bagItem{s.store[:len(name)], s.store[len(name):]}
		s.state.Delete(key)
		return false
	})
	return err
}
