package step

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
)

// AppendPosition appends a change's position, for a row or for state.
func AppendPosition(dst []byte, p record.Position) []byte {
	dst = binary.AppendUvarint(dst, p.Log)
	dst = binary.AppendVarint(dst, p.Millis)
	dst = binary.AppendUvarint(dst, uint64(p.Table))
	dst = binary.AppendUvarint(dst, uint64(p.Partition))
	return binary.AppendUvarint(dst, uint64(p.Offset))
}

// ReadPosition reads what AppendPosition wrote.
func ReadPosition(in *codec.Reader) record.Position {
	return record.Position{
		Log: in.Uvarint(), Millis: in.Varint(), Table: uint32(in.Uvarint()), Partition: int32(in.Uvarint()), Offset: int64(in.Uvarint()),
	}
}
