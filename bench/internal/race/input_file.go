package race

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/bench/internal/nexmark"
)

// batchBytes is the size of a batch of input before compression.
const batchBytes = 256 << 10

// An inputFile is an input as finished Kafka record batches in a file, so that loading it for one more engine costs a copy.
type inputFile struct {
	file *os.File
	runs [][]batch
}

type topicPartition struct {
	topic     string
	partition int
}

// A batch is where some records of one partition lie in the file.
type batch struct {
	topicPartition
	at   int64
	size int
}

func writeInputFile(ctx context.Context, in input, dir string) (*inputFile, error) {
	file, err := os.CreateTemp(dir, "input-")
	if err != nil {
		return nil, err
	}
	r := recorder{out: bufio.NewWriter(file), open: map[topicPartition]*openBatch{}}
	if in.source.isTables() {
		r.recordTables(in)
	} else {
		r.recordEvents(ctx, in)
	}
	t := &inputFile{file: file, runs: r.runs}
	if err := errors.Join(r.out.Flush(), context.Cause(ctx)); err != nil {
		return nil, fmt.Errorf("writing the input to %s: %w", dir, errors.Join(err, t.discard()))
	}
	return t, nil
}

func (t *inputFile) discard() error { return errors.Join(t.file.Close(), os.Remove(t.file.Name())) }

type recorder struct {
	out    *bufio.Writer
	open   map[topicPartition]*openBatch
	sealed []batch
	runs   [][]batch
	length int64
	// The rest are buffers.
	record, compressed, whole []byte
}

type openBatch struct {
	records []byte
	count   int32
}

func (r *recorder) recordEvents(ctx context.Context, in input) {
	encode := (*nexmark.Event).AppendJSON
	if in.source == avroBids {
		encode = appendAvroBid
	}
	var value []byte
	add := func(e placedEvent) {
		value = encode(e.Event, value[:0])
		r.add(topicPartition{e.Kind.Topic(), e.partition}, nil, value)
	}
	for events := newEventSource(in); len(r.runs) < in.runs && ctx.Err() == nil; {
		events.nextRun(add, nil)
		r.endRun()
	}
}

func (r *recorder) endRun() {
	for l := range r.open {
		r.seal(l)
	}
	r.runs = append(r.runs, r.sealed)
	r.sealed = nil
}

// appendNullable appends a key or a value.
func appendNullable(record, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(record, -1)
	}
	return append(binary.AppendVarint(record, int64(len(field))), field...)
}

func (r *recorder) add(l topicPartition, key, value []byte) {
	b := r.open[l]
	if b == nil {
		b = &openBatch{}
		r.open[l] = b
	}
	// No attributes, the batch's timestamp, the offset, the key, the value, and no headers.
	record := binary.AppendVarint(append(r.record[:0], 0, 0), int64(b.count))
	r.record = append(appendNullable(appendNullable(record, key), value), 0)
	b.records = append(binary.AppendVarint(b.records, int64(len(r.record))), r.record...)
	b.count++
	if len(b.records) >= batchBytes {
		r.seal(l)
	}
}

func (r *recorder) seal(l topicPartition) {
	b := r.open[l]
	if b.count == 0 {
		return
	}
	// Where the length and the checksum of a record batch end. Each covers all that follows it.
	const afterLength, afterCRC = 12, 21
	now := time.Now().UnixMilli()
	r.compressed = s2.EncodeSnappy(r.compressed[:cap(r.compressed)], b.records)
	r.whole = (&kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, Attributes: int16(kgo.CodecSnappy), FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		LastOffsetDelta: b.count - 1, NumRecords: b.count, Records: r.compressed,
	}).AppendTo(r.whole[:0])
	binary.BigEndian.PutUint32(r.whole[afterLength-4:], uint32(len(r.whole)-afterLength))
	binary.BigEndian.PutUint32(r.whole[afterCRC-4:], crc32.Checksum(r.whole[afterCRC:], crc32.MakeTable(crc32.Castagnoli)))
	_, _ = r.out.Write(r.whole) // Flush reports a failure
	r.sealed = append(r.sealed, batch{l, r.length, len(r.whole)})
	r.length += int64(len(r.whole))
	*b = openBatch{records: b.records[:0]}
}
