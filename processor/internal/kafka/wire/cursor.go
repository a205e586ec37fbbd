package wire

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/record"
)

// cursor reads the parts of records. Past the end it gives zeros, and is broken.
type cursor struct {
	data   []byte
	at     int
	broken bool
}

// record fills m's key, value and headers from the next record.
func (c *cursor) record(m *record.Message) (timeDelta, offsetDelta int64) {
	if timeDelta, offsetDelta, ok := c.usualRecord(m); ok {
		return timeDelta, offsetDelta
	}
	c.varint() // the length
	c.at++     // attributes, of which none is defined
	timeDelta = c.varint()
	offsetDelta = c.varint()
	m.Key = c.bytes()
	m.Value = c.bytes()
	m.Headers = m.Headers[:0]
	for n := c.varint(); n > 0 && !c.broken; n-- {
		m.Headers = append(m.Headers, record.Header{Name: record.String(c.bytes()), Value: c.bytes()})
	}
	return timeDelta, offsetDelta
}

// usualRecord is record for one with no headers, a value, and numbers of at most two bytes. It keeps its place in a
// register. Unless it reports true, the cursor has not moved.
func (c *cursor) usualRecord(m *record.Message) (timeDelta, offsetDelta int64, ok bool) {
	data := c.data[min(c.at, len(c.data)):]
	if len(data) < 16 {
		return 0, 0, false
	}
	_, at, long0 := short(data, 0)
	timeDelta, at, long1 := short(data, at+1)
	offsetDelta, at, long2 := short(data, at)
	keyBytes, keyAt, long3 := short(data, at)
	at = keyAt + int(max(keyBytes, 0))
	if long0|long1|long2|long3 != 0 || at+2 > len(data) {
		return 0, 0, false
	}
	valueBytes, valueAt, long := short(data, at)
	end := valueAt + int(valueBytes)
	if long != 0 || valueBytes < 0 || end >= len(data) || data[end] != 0 {
		return 0, 0, false
	}
	m.Key = nil
	if keyBytes >= 0 {
		m.Key = data[keyAt:at:at]
	}
	m.Value = data[valueAt:end:end]
	m.Headers = m.Headers[:0]
	c.at = c.at + end + 1
	return timeDelta, offsetDelta, true
}

// short reads a varint, of which two bytes must be there. It is wrong, and long is not zero, where it has more.
func short(data []byte, at int) (n int64, next int, long uint16) {
	two := binary.LittleEndian.Uint16(data[at:])
	if two&0x80 == 0 {
		return int64(two&0x7f>>1) ^ -int64(two&1), at + 1, 0
	}
	return int64(two&0x7f>>1|two>>8<<6) ^ -int64(two&1), at + 2, two >> 15
}

func (c *cursor) varint() int64 {
	if c.at+1 < len(c.data) {
		if n, next, long := short(c.data, c.at); long == 0 {
			c.at = next
			return n
		}
	}
	n, size := binary.Varint(c.data[min(c.at, len(c.data)):])
	if size <= 0 {
		c.broken = true
		return 0
	}
	c.at += size
	return n
}

func (c *cursor) bytes() []byte {
	n := c.varint()
	if n < 0 || c.broken {
		return nil
	}
	if n > int64(len(c.data)-c.at) {
		c.broken = true
		return nil
	}
	start := c.at
	c.at += int(n)
	return c.data[start:c.at:c.at]
}
