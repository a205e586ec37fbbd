// Package wire reads and writes Kafka's record batches. The client library can do both, but gives each record a
// struct, a lock and a callback, which costs more than all else that weir does to it; here a record is a few slices
// of a reused buffer. It does no I/O, and imports only record and the client's codecs.
package wire

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/record"
)

// Positions in the header of a batch.
const (
	lengthAt     = 8
	epochAt      = 12 // of the partition's leader; the length counts from here
	magicAt      = 16
	checksumAt   = 17
	attributesAt = 21 // the checksum covers all from here
	lastDeltaAt  = 23
	firstTimeAt  = 27
	maxTimeAt    = 35
	producerAt   = 43
	generationAt = 51 // the producer's epoch
	sequenceAt   = 53
	countAt      = 57
	headerBytes  = 61
)

// Bits of a batch's attributes.
const (
	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

var (
	be         = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Batch is one batch of a partition, still compressed.
type Batch struct {
	// Data is nil where there is nothing to read: a marker, or part of an aborted transaction.
	Data []byte
	// Next is the offset after the batch.
	Next int64
	// Epoch is that of the leader which appended the batch.
	Epoch int32

	// intact is the number of its records, or zero if compaction has removed any.
	intact int32
}

// HasGapFrom reports whether records may be missing from the log between offset and the end of the batch.
func (b Batch) HasGapFrom(offset int64) bool { return b.Next-int64(b.intact) > offset }

// Aborted is the start of an aborted transaction, as a fetch response lists it.
type Aborted = kmsg.FetchResponseTopicPartitionAbortedTransaction

// Split appends the batches in data, as a read-committed consumer sees them, to dst. It ignores a last batch that
// the broker has cut short.
func Split(dst []Batch, data []byte, aborted []Aborted) ([]Batch, error) {
	slices.SortFunc(aborted, func(a, b Aborted) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	var aborting []int64 // producers whose transaction at this point of the log was aborted
	for len(data) > magicAt {
		first := int64(be.Uint64(data))
		size := epochAt + int64(be.Uint32(data[lengthAt:]))
		if size > int64(len(data)) {
			break
		}
		if magic := data[magicAt]; magic != 2 {
			return dst, fmt.Errorf("offset %d is in message format %d, from before Kafka 0.11, which weir does not read", first, magic)
		}
		if size < headerBytes || crc32.Checksum(data[attributesAt:size], castagnoli) != be.Uint32(data[checksumAt:]) {
			return dst, fmt.Errorf("the batch at offset %d fails its checksum", first)
		}
		batch := Batch{Data: data[:size], Next: first + int64(be.Uint32(data[lastDeltaAt:])) + 1}
		batch.Epoch = int32(be.Uint32(data[epochAt:]))
		if count := int32(be.Uint32(data[countAt:])); int64(count) == batch.Next-first {
			batch.intact = count
		}
		for ; len(aborted) > 0 && aborted[0].FirstOffset < batch.Next; aborted = aborted[1:] {
			if producer := aborted[0].ProducerID; !slices.Contains(aborting, producer) {
				aborting = append(aborting, producer)
			}
		}
		attributes := be.Uint16(data[attributesAt:])
		at := slices.Index(aborting, int64(be.Uint64(data[producerAt:])))
		if attributes&controlBit != 0 {
			if at >= 0 && isAbortMarker(batch.Data) {
				aborting = slices.Delete(aborting, at, at+1)
			}
			batch.Data = nil
		} else if attributes&transactionalBit != 0 && at >= 0 {
			batch.Data = nil
		}
		dst = append(dst, batch)
		data = data[size:]
	}
	return dst, nil
}

// isAbortMarker tells an abort from a commit, whose producer's next transaction may already be listed as aborted.
func isAbortMarker(batch []byte) bool {
	c := cursor{data: batch[headerBytes:]}
	var m record.Message
	c.record(&m)
	return len(m.Key) >= 4 && be.Uint16(m.Key[2:]) == 0
}
