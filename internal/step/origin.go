package step

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/record"
)

// OriginBytes is the length of an origin, which says where a table's row was read.
const OriginBytes = 20

// AppendOrigin appends a row's Kafka timestamp, offset and partition.
func AppendOrigin(dst []byte, m *record.Meta) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(record.AppendTime(dst, m.Time), uint64(m.Offset)), uint32(m.Partition))
}

// OriginPosition returns the partition and offset in an origin.
func OriginPosition(origin []byte) (partition int32, offset int64) {
	return int32(binary.BigEndian.Uint32(origin[16:])), int64(binary.BigEndian.Uint64(origin[8:]))
}

// Replaces reports whether a row that has just been read takes the place of a stored one, given their origins. Within a
// partition the log's order decides. Partitions are read in no order, so between them the later timestamp does.
func Replaces(origin, stored []byte) bool {
	return bytes.Equal(origin[16:OriginBytes], stored[16:OriginBytes]) || bytes.Compare(origin[:OriginBytes], stored[:OriginBytes]) > 0
}
