package record

import "encoding/binary"

// nanosMark stands between the time and the nanoseconds in a record's order. A record without nanoseconds has its Origin
// there, which is UTF-8 and so starts with a lesser byte. Such a record thus sorts first in its millisecond and takes no
// more room, and orders that were stored without nanoseconds compare as they should.
const nanosMark = 0xff

// AppendOrder appends bytes that sort as records do in event-time order.
func (m *Meta) AppendOrder(dst []byte) []byte {
	dst = AppendTime(dst, m.Time)
	if m.Nanos != 0 {
		dst = binary.BigEndian.AppendUint32(dst, nanosMark<<24|uint32(m.Nanos))
	}
	dst = append(append(dst, m.Origin...), 0)
	if !m.Result {
		dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, uint32(m.Partition)), uint64(m.Offset))
	}
	return append(dst, m.Place...)
}

// OrderNanos returns the nanoseconds in what AppendOrder wrote.
func OrderNanos(order []byte) int32 {
	const timeBytes = 8
	if len(order) < timeBytes+4 || order[timeBytes] != nanosMark {
		return 0
	}
	return int32(binary.BigEndian.Uint32(order[timeBytes:]) &^ (nanosMark << 24))
}
