package wire

import (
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
	first := int64(be.Uint64(b.Data))
	attributes := be.Uint16(b.Data[attributesAt:])
	c := cursor{data: b.Data[headerBytes:]}
	if codec := kgo.CompressionCodecType(attributes & codecBits); codec != kgo.CodecNone {
		var err error
		c.data, err = r.decompressor.Decompress(c.data, codec)
		if err != nil {
			return fmt.Errorf("decompressing the batch at offset %d: %w", first, err)
		}
		if cap(c.data) <= maxKeptBuffer {
			r.buffer.bytes = c.data
		}
	} else if len(c.data) <= maxKeptBuffer {
		// Steps keep stale slices of the last record that they saw. Without this copy, each task would hold a whole fetch
		// response in memory, outside any budget.
		r.buffer.bytes = append(r.buffer.bytes[:0], c.data...)
		c.data = r.buffer.bytes
	}
	firstTime := int64(be.Uint64(b.Data[firstTimeAt:]))
	maxTime := int64(be.Uint64(b.Data[maxTimeAt:]))
	m := &r.message
	for range be.Uint32(b.Data[countAt:]) {
		timeDelta, offsetDelta := c.record(m)
		m.Offset = first + offsetDelta
		m.Timestamp = firstTime + timeDelta
		if attributes&appendTimeBit != 0 {
			m.Timestamp = maxTime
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
	if c.at < len(c.data) {
		return fmt.Errorf("the batch at offset %d holds more records than it declares", first)
	}
	return nil
}
