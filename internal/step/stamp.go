package step

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/record"
)

// StampBytes is the length of a stamp, which says where a table's row was read.
const StampBytes = 20

// AppendStamp appends a row's Kafka timestamp, offset and partition.
func AppendStamp(dst []byte, m *record.Meta) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(record.AppendTime(dst, m.Time), uint64(m.Offset)), uint32(m.Partition))
}

// StampPosition returns the partition and offset in a stamp.
func StampPosition(stamp []byte) (partition int32, offset int64) {
	return int32(binary.BigEndian.Uint32(stamp[16:])), int64(binary.BigEndian.Uint64(stamp[8:]))
}

// Replaces reports whether a row that has just been read takes the place of a stored one, given their stamps. Within a
// partition the log's order decides. Partitions are read in no order, so between them the later timestamp does.
func Replaces(stamp, stored []byte) bool {
	return bytes.Equal(stamp[16:StampBytes], stored[16:StampBytes]) || bytes.Compare(stamp[:StampBytes], stored[:StampBytes]) > 0
}
