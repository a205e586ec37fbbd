package match

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
)

// attempt is a sequence under way. The number of its first record tells it from the group's others.
type attempt struct {
	deadline int64
	stage    int // how many records it has taken, and so the element that it waits for
	taken    [maxElements]uint64
	fits     bool // the record that is being offered
}

// attempts is those of one group, oldest first. They are one entry, of numbers only and bounded by maxAttempts. Each
// record that they have taken is an entry of its own, behind a count of the attempts that hold it. A record that
// started an attempt is followed by its typed key, if it has one (see step.By.TypedKey).
type attempts struct {
	*queue
	open    []attempt
	changed bool
	damage  error

	room  []attempt
	value []byte
}

func (as *attempts) load(elements int) error {
	as.room = as.room[:0]
	as.changed = false
	as.damage = nil
	in := codec.Read(as.state.Get(as.keyOf(tagAttempts, nil)))
	if in.More() {
		in.Version(version)
	}
	for deadline := int64(0); in.More() && in.Err() == nil; {
		deadline += in.Varint()
		a := attempt{deadline: deadline, stage: int(in.Byte())}
		if a.stage == 0 || a.stage >= elements {
			return codec.ErrBroken
		}
		for i := range a.stage {
			a.taken[i] = in.Uvarint()
		}
		as.room = append(as.room, a)
	}
	as.open = as.room
	return in.Err()
}

func (as *attempts) save() {
	if cap(as.open) > cap(as.room) {
		as.room = as.open
	}
	if !as.changed {
		return
	}
	if len(as.open) == 0 {
		as.state.Delete(as.keyOf(tagAttempts, nil))
		return
	}
	list := append(as.value[:0], version)
	deadline := int64(0)
	for i := range as.open {
		a := &as.open[i]
		list = append(binary.AppendVarint(list, a.deadline-deadline), byte(a.stage))
		deadline = a.deadline
		for _, number := range a.taken[:a.stage] {
			list = binary.AppendUvarint(list, number)
		}
	}
	as.value = list
	as.state.Put(as.keyOf(tagAttempts, nil), list)
}

// lapses returns the deadline of the oldest attempt.
func (as *attempts) lapses() int64 {
	if len(as.open) == 0 {
		return never
	}
	return as.open[0].deadline
}

func (as *attempts) takenKey(number uint64) []byte {
	var b [8]byte
	binary.BigEndian.PutUint64(b[:], number)
	return as.keyOf(tagTaken, b[:])
}

func (as *attempts) hold(number, holders uint64, v record.Value, typedKey []byte) {
	as.value = record.AppendValue(binary.AppendUvarint(append(as.value[:0], version), holders), v)
	as.value = append(as.value, typedKey...)
	as.state.Put(as.takenKey(number), as.value)
}

// held returns a taken record, which is valid until it is released.
func (as *attempts) held(number uint64) (v record.Value, typedKey []byte, holders uint64) {
	in := codec.Read(as.state.Get(as.takenKey(number)))
	in.Version(version)
	holders = in.Uvarint()
	v, typedKey, err := record.ReadValue(in.Rest())
	if err != nil || in.Err() != nil {
		in.Fail(codec.ErrBroken)
		as.damage = in.Err()
		return record.Value{}, nil, 0
	}
	return v, typedKey, holders
}

// release lets go of an attempt's records. The caller takes it off the list.
func (as *attempts) release(a *attempt) {
	for _, number := range a.taken[:a.stage] {
		if v, typedKey, holders := as.held(number); holders > 1 {
			as.hold(number, holders-1, v, typedKey)
		} else {
			as.state.Delete(as.takenKey(number))
		}
	}
	as.changed = true
}

func (as *attempts) releaseAll() {
	for i := range as.open {
		as.release(&as.open[i])
	}
	as.open = as.open[:0]
}
