package rows

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// entry is a row in the shuffle, or a value in state. Both have one layout.
type entry struct {
	// tag is, in the shuffle, a record.Op or one of the tags below, with the bits that follow those.
	tag      byte
	pass     uint32
	position record.Position
	// rest is a packed record. That of a deletion has just the fields which the deletion names. A sweep in state has the
	// key at which it goes on.
	rest []byte
}

// Tags in the shuffle, beside those of record.Op.
const (
	// confirmTag says that a pass has found the key's row. It has no record.
	confirmTag = 8
	// sweepTag goes to every slot. Its position has the partition, and the first offset that the pass has read.
	sweepTag = 9
	opMask   = 0x0f

	tombstoneBit = 0x10
	silentBit    = 0x20
	// unkeyedBit marks the change of a row that nothing identifies, and ownKeyBit one that the source's `key` does.
	unkeyedBit = 0x40
	ownKeyBit  = 0x80
)

// Tags in state, which are also its versions.
const (
	rowTag = 1
	// goneTag stands for a while in place of a deleted row. Its rest is the deadline of its timer.
	goneTag = 2
	// slotTag is that of an entry about a whole slot.
	slotTag = 3
)

// The byte after the slot in the key of an entry about the whole slot. These sort behind every row.
const (
	sweepKey     = 0xfc // and then a partition
	truncateKey  = 0xfd // and then a table: the sweep that applies a truncate
	truncatedKey = 0xfe // and then a table: its latest truncate
)

func appendSlotKey(dst, key []byte, kind byte, id uint32) []byte {
	return binary.BigEndian.AppendUint32(append(append(dst, key[:step.SlotBytes]...), kind), id)
}

func isRowKey(key []byte) bool { return len(key) > step.SlotBytes && key[step.SlotBytes] < sweepKey }

func (e *entry) op() record.Op { return record.Op(e.tag & opMask) }

func (e *entry) has(bit byte) bool { return e.tag&bit != 0 }

func (e *entry) append(dst []byte) []byte {
	dst = binary.AppendUvarint(append(dst, e.tag), uint64(e.pass))
	return append(step.AppendPosition(dst, e.position), e.rest...)
}

func readEntry(data []byte) (entry, error) {
	in := codec.Read(data)
	e := entry{tag: in.Byte(), pass: uint32(in.Uvarint()), position: step.ReadPosition(&in)}
	e.rest = in.Rest()
	return e, in.Err()
}

// readStored gives an entry with no tag for nil.
func readStored(value []byte) (entry, error) {
	switch {
	case value == nil:
		return entry{}, nil
	case len(value) > 0 && (value[0] < rowTag || value[0] > slotTag):
		return entry{}, codec.CheckVersion(value[0], slotTag)
	}
	return readEntry(value)
}
