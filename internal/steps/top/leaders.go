package top

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// What follows a group's key in the key of an entry, without a window. The group's key alone has the head.
const (
	leaderTag = 'l' // and a slot: a rank and a packed record
	otherTag  = 'o' // and a rank: a number of equal rows, and the packed record
)

// slotCount is enough for the leaders, a newcomer, and those that were last emitted.
const slotCount = 2*maxN + 1

// leaders is the entries of one group. After meeting damage it gives zero values, and err is set.
//
// A leader stays in its slot while its position changes, and until it has been retracted. The head lists the slots.
type leaders struct {
	state       step.State
	n           int
	keepsOthers bool
	unique      bool // no two rows are equal, so none is looked for before it is stored

	group []byte
	err   error

	// bound is a rank that no leader is worse than, and no other row better than. It is empty if there are no others.
	bound []byte
	// repeats says that an entry of the others may stand for several rows. Without it, one is deleted unread.
	repeats bool
	// changedAt is the event time of the latest change to the leaders that has yet to be emitted.
	changedAt int64
	// best has the slots of the leaders in order, and shown those that were last emitted. They are in lists until decode.
	best, shown []uint16
	lists       []byte
	decoded     bool

	name, value []byte // scratch
}

// open turns to a group, and reads no more of its head than a row behind the leaders needs.
func (l *leaders) open(group []byte) {
	l.group = group
	l.err = nil
	l.bound = l.bound[:0]
	l.repeats = false
	l.changedAt = record.NoTime
	l.lists = nil
	l.decoded = false
	head := l.state.Get(group)
	if head == nil {
		return
	}
	in := codec.Read(head)
	in.Version(version)
	l.repeats = in.Byte() != 0
	l.bound = append(l.bound, in.Bytes()...)
	l.changedAt = in.Varint()
	l.lists = in.Rest()
	l.fail("the leaders of a group", in.Err())
}

// decode fills best and shown.
func (l *leaders) decode() {
	if l.decoded {
		return
	}
	l.decoded = true
	l.best = l.best[:0]
	l.shown = l.shown[:0]
	if l.lists != nil {
		in := codec.Read(l.lists)
		l.best = readSlots(l.best, &in)
		l.shown = readSlots(l.shown, &in)
		l.fail("the leaders of a group", in.Err())
	}
}

func (l *leaders) emitted() []uint16 {
	l.decode()
	return l.shown
}

func readSlots(slots []uint16, in *codec.Reader) []uint16 {
	for count := in.Uvarint(); count > 0 && in.Err() == nil; count-- {
		slot := in.Uvarint()
		if slot >= slotCount || len(slots) == maxN {
			in.Fail(codec.ErrBroken)
			break
		}
		slots = append(slots, uint16(slot))
	}
	return slots
}

func appendSlots(dst []byte, slots []uint16) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(slots)))
	for _, slot := range slots {
		dst = binary.AppendUvarint(dst, uint64(slot))
	}
	return dst
}

// save writes the head, or deletes that of an empty group.
func (l *leaders) save() {
	l.decode()
	if len(l.best)+len(l.shown)+len(l.bound) == 0 {
		l.state.Delete(l.group)
		return
	}
	var repeats byte
	if l.repeats {
		repeats = 1
	}
	l.value = codec.AppendBytes(append(l.value[:0], version, repeats), l.bound)
	l.value = binary.AppendVarint(l.value, l.changedAt)
	l.value = appendSlots(appendSlots(l.value, l.best), l.shown)
	l.state.Put(l.group, l.value)
}

// add stores a row, and reports whether the leaders have changed. The head is then the caller's to save.
func (l *leaders) add(rank, packed []byte) (leads bool) {
	if len(l.bound) > 0 && !better(rank, l.bound) {
		if l.addOther(rank, packed) {
			l.save()
		}
		return false
	}
	position, _ := l.find(rank)
	if position == l.n {
		l.bound = append(l.bound[:0], rank...)
		l.addOther(rank, packed)
		l.save()
		return false
	}
	l.addLeader(position, rank, packed)
	if len(l.best) > l.n {
		worst := l.best[l.n]
		rank, packed = l.leader(worst)
		l.bound = append(l.bound[:0], rank...)
		l.addOther(rank, packed)
		l.dropLeader(l.n)
	}
	return true
}

// remove is the opposite of add. It ignores a row that is not there.
func (l *leaders) remove(rank []byte) (led bool) {
	if len(l.bound) > 0 && !better(rank, l.bound) {
		if !l.repeats && better(l.bound, rank) {
			l.state.Delete(l.otherKey(rank))
			return false
		}
		if copies, packed := l.readOther(l.state.Get(l.otherKey(rank))); copies > 0 {
			l.putOther(rank, copies-1, packed)
			return false
		}
	}
	position, found := l.find(rank)
	if found {
		l.dropLeader(position)
	}
	return found
}

// refill moves the best of the others to vacant ranks, and reports whether that was little enough for one call.
func (l *leaders) refill() (done bool) {
	if len(l.best) >= l.n || len(l.bound) == 0 {
		return true
	}
	prefix := append(slices.Clip(l.group), otherTag)
	more := false
	size := 0
	l.state.Scan(prefix, l.bound, func(key, value []byte) bool {
		rank := key[len(prefix):]
		copies, packed := l.readOther(value)
		stored := copies
		for ; copies > 0 && len(l.best) < l.n && size < bytesPerCall; copies-- {
			l.addLeader(len(l.best), rank, packed)
			size += len(packed)
		}
		more = copies > 0
		if more {
			l.bound = append(l.bound[:0], rank...)
		}
		if copies < stored {
			l.putOther(rank, copies, packed)
		}
		return !more && l.err == nil
	})
	if !more {
		l.bound = l.bound[:0]
		l.repeats = false
	}
	return !more || len(l.best) == l.n
}

func (l *leaders) find(rank []byte) (position int, found bool) {
	l.decode()
	return slices.BinarySearchFunc(l.best, rank, func(slot uint16, rank []byte) int {
		own, _ := l.leader(slot)
		return bytes.Compare(own, rank)
	})
}

func (l *leaders) leader(slot uint16) (rank, packed []byte) {
	in := codec.Read(l.state.Get(l.leaderKey(slot)))
	in.Version(version)
	rank = in.Bytes()
	packed = in.Rest()
	l.fail("a leader", in.Err())
	return rank, packed
}

func (l *leaders) addLeader(position int, rank, packed []byte) {
	var taken [slotCount/64 + 1]uint64
	for _, slots := range [...][]uint16{l.best, l.shown} {
		for _, slot := range slots {
			taken[slot/64] |= 1 << (slot % 64)
		}
	}
	word := slices.IndexFunc(taken[:], func(w uint64) bool { return ^w != 0 })
	slot := uint16(64*word + bits.TrailingZeros64(^taken[word]))
	l.value = append(codec.AppendBytes(append(l.value[:0], version), rank), packed...)
	l.state.Put(l.leaderKey(slot), l.value)
	l.best = slices.Insert(l.best, position, slot)
}

func (l *leaders) dropLeader(position int) {
	slot := l.best[position]
	l.best = slices.Delete(l.best, position, position+1)
	if !slices.Contains(l.shown, slot) {
		l.state.Delete(l.leaderKey(slot))
	}
}

// release frees the slot of a row that has been retracted, unless it leads at another rank.
func (l *leaders) release(slot uint16) {
	if !slices.Contains(l.best, slot) {
		l.state.Delete(l.leaderKey(slot))
	}
}

// addOther reports whether it has set repeats.
func (l *leaders) addOther(rank, packed []byte) (headChanged bool) {
	if !l.keepsOthers {
		return false
	}
	var copies uint64
	if !l.unique {
		copies, _ = l.readOther(l.state.Get(l.otherKey(rank)))
	}
	l.putOther(rank, copies+1, packed)
	headChanged = copies > 0 && !l.repeats
	l.repeats = l.repeats || copies > 0
	return headChanged
}

func (l *leaders) readOther(value []byte) (copies uint64, packed []byte) {
	if value == nil {
		return 0, nil
	}
	in := codec.Read(value)
	in.Version(version)
	copies = in.Uvarint()
	packed = in.Rest()
	l.fail("a row behind the leaders", in.Err())
	return copies, packed
}

func (l *leaders) putOther(rank []byte, copies uint64, packed []byte) {
	if copies == 0 {
		l.state.Delete(l.otherKey(rank))
		return
	}
	l.value = append(binary.AppendUvarint(append(l.value[:0], version), copies), packed...)
	l.state.Put(l.otherKey(rank), l.value)
}

func (l *leaders) leaderKey(slot uint16) []byte {
	l.name = binary.BigEndian.AppendUint16(append(append(l.name[:0], l.group...), leaderTag), slot)
	return l.name
}

func (l *leaders) otherKey(rank []byte) []byte {
	l.name = append(append(append(l.name[:0], l.group...), otherTag), rank...)
	return l.name
}

func (l *leaders) fail(what string, err error) {
	if l.err == nil && err != nil {
		l.err = fmt.Errorf("reading %s: %w", what, err)
	}
}
