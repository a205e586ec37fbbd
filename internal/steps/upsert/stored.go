package upsert

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
)

// row is a record on its way to a sink.
type row struct {
	change byte // see step.ChangeByte
	sink   int
	// id tells the row from others under its key. It is empty for a record that is passed on and not stored.
	id     []byte
	packed []byte
}

func (r row) append(dst []byte) []byte {
	dst = binary.AppendUvarint(append(dst, r.change), uint64(r.sink))
	return append(codec.AppendBytes(dst, r.id), r.packed...)
}

func readRow(in *codec.Reader, sinks int) row {
	r := row{change: in.Byte()}
	sink := in.Uvarint()
	if sink >= uint64(sinks) {
		in.Fail(codec.ErrBroken)
	}
	r.sink = int(sink)
	r.id = in.Bytes()
	r.packed = in.Rest()
	return r
}

const version = 1

// entry is a live row in state. A key's newest is stored under the key itself, and the others under the key and their ids.
type entry struct {
	row
	// copies counts the equal rows that it stands for.
	copies uint64
	// others is, in a key's newest row, the number of entries that the key has besides.
	others uint64
}

func (e entry) append(dst []byte) []byte {
	return e.row.append(binary.AppendUvarint(binary.AppendUvarint(append(dst, version), e.copies), e.others))
}

// readEntry returns an entry without copies where nothing is stored.
func readEntry(stored []byte, sinks int) (e entry, err error) {
	if len(stored) == 0 {
		return e, nil
	}
	in := codec.Read(stored)
	in.Version(version)
	e.copies = in.Uvarint()
	e.others = in.Uvarint()
	e.row = readRow(&in, sinks)
	return e, in.Err()
}
