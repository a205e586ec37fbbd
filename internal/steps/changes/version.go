package changes

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// version is a value that a row has gained or lost.
type version struct {
	// weight is the number of its insertions less that of its retractions.
	weight int64
	// time is that of the latest change among those.
	time int64
	// value is as record.AppendValue wrote it, and meta is a packed record without fields.
	value, meta []byte
}

// newVersion appends the bytes of r's version to room.
func newVersion(room []byte, r *record.Record) ([]byte, version) {
	start := len(room)
	mark := r.Arena.Mark()
	room = record.AppendValue(room, r.Value())
	r.Arena.Release(mark)
	valueEnd := len(room)
	room = r.PackOnly(room, nil)
	return room, version{weight: r.Change.Weight(), time: r.ChangeTime(), value: room[start:valueEnd], meta: room[valueEnd:]}
}

// after returns the sum of an earlier version with the same value and v.
func (v version) after(earlier version) version {
	v.weight += earlier.weight
	v.time = max(v.time, earlier.time)
	return v
}

func addVersion(versions []version, v version) []version {
	i := slices.IndexFunc(versions, func(other version) bool { return bytes.Equal(other.value, v.value) })
	if i < 0 {
		return append(versions, v)
	}
	versions[i] = v.after(versions[i])
	return versions
}

const formatVersion = 1

func (v version) append(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(append(dst, formatVersion), v.weight), v.time)
	return append(codec.AppendBytes(dst, v.value), v.meta...)
}

func readVersion(data []byte) (v version, err error) {
	in := codec.Read(data)
	in.Version(formatVersion)
	v.weight = in.Varint()
	v.time = in.Varint()
	v.value = in.Bytes()
	v.meta = in.Rest()
	return v, in.Err()
}

func appendRowKey(dst []byte, r *record.Record) []byte {
	return record.AppendKey(dst, step.RowKey(r.Meta), r.Arena)
}
