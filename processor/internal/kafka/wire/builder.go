package wire

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/record"
)

// Staged is a run of records for one partition that have no place in a batch yet. Workers stage records without a
// lock, and move many at once into the partition's Builder.
type Staged []byte

const stagedHeader = 12 // the timestamp, and the length of the rest

// Append returns s with m added.
func (s Staged) Append(m *record.Message) Staged {
	start := len(s)
	s = append(s, make([]byte, stagedHeader)...)
	s = appendBytes(appendBytes(s, m.Key), m.Value)
	s = binary.AppendVarint(s, int64(len(m.Headers)))
	for _, h := range m.Headers {
		s = append(binary.AppendVarint(s, int64(len(h.Name))), h.Name...)
		s = appendBytes(s, h.Value)
	}
	binary.LittleEndian.PutUint64(s[start:], uint64(m.Timestamp))
	binary.LittleEndian.PutUint32(s[start+8:], uint32(len(s)-start-stagedHeader))
	return s
}

func appendBytes(dst, b []byte) []byte {
	if b == nil {
		return append(dst, 1) // a length of -1
	}
	return append(binary.AppendUvarint(dst, uint64(len(b))<<1), b...)
}

// Builder gathers records into one batch. The zero Builder is empty.
type Builder struct {
	records            []byte
	count              int64
	firstTime, maxTime int64
}

// Empty reports whether there is no record.
func (b *Builder) Empty() bool { return b.count == 0 }

// largeRecord is the size from which a record that has a batch to itself leaves no buffer behind. There is a Builder for
// each partition, and all could otherwise grow to the size of the largest record.
const largeRecord = 64 << 10

// Exceeds reports whether the batch is over a limit, as it can be with a single record.
func (b *Builder) Exceeds(limit int) bool { return len(b.records) > limit }

// Fill takes records from s until the batch would pass limit bytes, and returns the rest. An empty batch takes one
// record of any size.
func (b *Builder) Fill(s Staged, limit int) Staged {
	const recordOverhead = 21 // at most
	for len(s) > 0 {
		timestamp := int64(binary.LittleEndian.Uint64(s))
		body := s[stagedHeader:][:binary.LittleEndian.Uint32(s[8:])]
		if b.count == 0 {
			b.firstTime = timestamp
			b.maxTime = timestamp
		} else if headerBytes+len(b.records)+recordOverhead+len(body) > limit {
			break
		}
		delta := timestamp - b.firstTime
		out := binary.AppendVarint(b.records, int64(1+varintSize(delta)+varintSize(b.count)+len(body)))
		out = binary.AppendVarint(binary.AppendVarint(append(out, 0), delta), b.count)
		b.records = append(out, body...)
		b.count = b.count + 1
		b.maxTime = max(b.maxTime, timestamp)
		s = s[stagedHeader+len(body):]
	}
	return s
}

func varintSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

// Sealed is a whole transactional batch, but for what SetProducer adds.
type Sealed []byte

// Seal compresses the batch with snappy where that makes it smaller, and empties the Builder. scratch is kept
// between calls to save allocating.
func (b *Builder) Seal(scratch *[]byte) Sealed {
	if need := s2.MaxEncodedLen(len(b.records)); cap(*scratch) < need {
		*scratch = make([]byte, need)
	}
	records := s2.EncodeSnappy((*scratch)[:cap(*scratch)], b.records)
	codec := kgo.CodecSnappy
	if len(records) >= len(b.records) {
		records = b.records
		codec = kgo.CodecNone
	}
	var header [headerBytes]byte
	be.PutUint32(header[lengthAt:], uint32(headerBytes-epochAt+len(records)))
	be.PutUint32(header[epochAt:], ^uint32(0))
	header[magicAt] = 2
	be.PutUint16(header[attributesAt:], transactionalBit|uint16(codec))
	be.PutUint32(header[lastDeltaAt:], uint32(b.count-1))
	be.PutUint64(header[firstTimeAt:], uint64(b.firstTime))
	be.PutUint64(header[maxTimeAt:], uint64(b.maxTime))
	be.PutUint32(header[countAt:], uint32(b.count))
	sealed := append(header[:], records...)
	if b.count == 1 && cap(b.records) > largeRecord {
		b.records = nil
	}
	b.records = b.records[:0]
	b.count = 0
	return sealed
}

// Count returns the number of records.
func (s Sealed) Count() int32 { return int32(be.Uint32(s[countAt:])) }

// SetProducer signs the batch as a producer's, with the sequence number by which a broker knows a repeat.
func (s Sealed) SetProducer(producer int64, epoch int16, sequence int32) {
	be.PutUint64(s[producerAt:], uint64(producer))
	be.PutUint16(s[generationAt:], uint16(epoch))
	be.PutUint32(s[sequenceAt:], uint32(sequence))
	be.PutUint32(s[checksumAt:], crc32.Checksum(s[attributesAt:], castagnoli))
}
