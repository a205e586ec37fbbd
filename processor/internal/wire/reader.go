package wire

import (
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/record"
)

// maxKeptBuffer keeps one huge batch from pinning its memory for good.
const maxKeptBuffer = 16 << 20

// Reader opens batches, one at a time, in a buffer that it reuses.
type Reader struct {
	decompressor kgo.Decompressor
	buffer       *buffer
	message      record.Message
}

type buffer struct{ bytes []byte }

func (b *buffer) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return b.bytes }

func (b *buffer) PutDecompressBytes([]byte) {}

// NewReader returns a Reader for one goroutine.
func NewReader() *Reader {
	b := &buffer{}
	return &Reader{decompressor: kgo.DefaultDecompressor(b), buffer: b}
}

// Read visits the records of b from offset from and below offset to. A message is valid until visit returns.
func (r *Reader) Read(b Batch, from, to int64, visit func(*record.Message) error) error {
	if b.Data == nil || be.Uint32(b.Data[countAt:]) == 0 {
		return nil
	}
	first, attributes := int64(be.Uint64(b.Data)), be.Uint16(b.Data[attributesAt:])
	c := cursor{data: b.Data[headerBytes:]}
	if codec := kgo.CompressionCodecType(attributes & codecBits); codec != kgo.CodecNone {
		var err error
		if c.data, err = r.decompressor.Decompress(c.data, codec); err != nil {
			return fmt.Errorf("decompressing the batch at offset %d: %w", first, err)
		}
		if cap(c.data) <= maxKeptBuffer {
			r.buffer.bytes = c.data
		}
	}
	firstTime, maxTime := int64(be.Uint64(b.Data[firstTimeAt:])), int64(be.Uint64(b.Data[maxTimeAt:]))
	m := &r.message
	for range be.Uint32(b.Data[countAt:]) {
		timeDelta, offsetDelta := c.recordHeader()
		m.Offset, m.Timestamp = first+offsetDelta, firstTime+timeDelta
		if attributes&appendTimeBit != 0 {
			m.Timestamp = maxTime
		}
		m.Key, m.Value, m.Headers = c.bytes(), c.bytes(), m.Headers[:0]
		for n := c.varint(); n > 0 && !c.broken; n-- {
			m.Headers = append(m.Headers, record.Header{Name: record.String(c.bytes()), Value: c.bytes()})
		}
		switch {
		case c.broken:
			return fmt.Errorf("the batch at offset %d holds a broken record", first)
		case m.Offset >= to:
			return nil
		case m.Offset >= from:
			if err := visit(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// cursor reads the parts of records. Past the end it gives zeros, and is broken.
type cursor struct {
	data   []byte
	at     int
	broken bool
}

func (c *cursor) recordHeader() (timeDelta, offsetDelta int64) {
	c.varint() // the length
	c.at++     // attributes, of which none is defined
	return c.varint(), c.varint()
}

func (c *cursor) varint() int64 {
	if c.at+1 < len(c.data) { // nearly all take one byte or two
		low, high := int64(c.data[c.at]), int64(c.data[c.at+1])
		if low < 0x80 {
			c.at++
			return low>>1 ^ -(low & 1)
		}
		if high < 0x80 {
			c.at += 2
			return (low&0x7f|high<<7)>>1 ^ -(low & 1)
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
