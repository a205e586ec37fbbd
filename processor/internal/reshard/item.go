package reshard

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
)

// Item is an entry of state, or else a timer. Its key starts with its slot.
type Item struct {
	Key, Value []byte
	Timer      bool
	Deadline   int64
}

// The first byte of an encoded Item.
const (
	entryTag = 'e'
	timerTag = 't'
)

// Append adds the item to those of a StateChunk.
func (i Item) Append(items []byte) []byte {
	if i.Timer {
		return binary.AppendVarint(codec.AppendBytes(append(items, timerTag), i.Key), i.Deadline)
	}
	return codec.AppendBytes(codec.AppendBytes(append(items, entryTag), i.Key), i.Value)
}

// ReadItems visits the items of a StateChunk, which alias it.
func ReadItems(items []byte, visit func(Item)) error {
	in := codec.Read(items)
	for in.More() && in.Err() == nil {
		tag := in.Byte()
		item := Item{Key: in.Bytes()}
		item.Timer = tag == timerTag
		if item.Timer {
			item.Deadline = in.Varint()
		} else {
			item.Value = in.Bytes()
		}
		if len(item.Key) < 2 || !item.Timer && tag != entryTag {
			in.Fail(codec.ErrBroken)
		}
		if in.Err() == nil {
			visit(item)
		}
	}
	return in.Err()
}
