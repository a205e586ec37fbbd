package reshard

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// Item is an entry of state, or else a timer. Its key starts with its slot, and a nil Value stands for its deletion.
type Item struct {
	Key, Value []byte
	Timer      bool
	Deadline   int64
}

// The first byte of an encoded Item. Its key follows, then a timer's deadline, and then any value.
const (
	entryTag        = 'e'
	deletedEntryTag = 'E'
	timerTag        = 'v'
	emptyTimerTag   = 't'
	deletedTimerTag = 'T'
)

func (i Item) tag() byte {
	switch {
	case !i.Timer && i.Value == nil:
		return deletedEntryTag
	case !i.Timer:
		return entryTag
	case i.Value == nil:
		return deletedTimerTag
	case len(i.Value) == 0:
		return emptyTimerTag
	}
	return timerTag
}

// Append adds the item to those of a message.
func (i Item) Append(items []byte) []byte {
	tag := i.tag()
	items = codec.AppendBytes(append(items, tag), i.Key)
	if i.Timer {
		items = binary.AppendVarint(items, i.Deadline)
	}
	if tag == entryTag || tag == timerTag {
		items = codec.AppendBytes(items, i.Value)
	}
	return items
}

// ReadItems visits the items of a message, which alias it.
func ReadItems(items []byte, visit func(Item)) error {
	in := codec.Read(items)
	for in.More() && in.Err() == nil {
		tag := in.Byte()
		item := Item{Key: in.Bytes(), Timer: tag == timerTag || tag == emptyTimerTag || tag == deletedTimerTag}
		if item.Timer {
			item.Deadline = in.Varint()
		}
		switch tag {
		case entryTag, timerTag:
			item.Value = in.Bytes()
		case emptyTimerTag:
			item.Value = []byte{}
		}
		if len(item.Key) < 2 || binary.BigEndian.Uint16(item.Key) >= shuffle.Slots || item.tag() != tag {
			in.Fail(codec.ErrBroken)
		}
		if in.Err() == nil {
			visit(item)
		}
	}
	return in.Err()
}
