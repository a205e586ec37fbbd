package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/record"
)

// formatMessage tells null from empty.
func formatMessage(m *record.Message) string {
	text := fmt.Sprintf("%d at %d: %#v %#v", m.Offset, m.Timestamp, m.Key, m.Value)
	for _, h := range m.Headers {
		text += fmt.Sprintf(" %q=%#v", h.Name, h.Value)
	}
	return text
}

func readAll(r *Reader, data []byte, aborted []Aborted, from int64) (records []string, next int64, err error) {
	batches, err := Split(nil, data, slices.Clone(aborted))
	next = from
	for _, b := range batches {
		next = max(next, b.Next)
		err = errors.Join(err, r.Read(b, from, math.MaxInt64, func(m *record.Message) error {
			records = append(records, formatMessage(m))
			return nil
		}))
	}
	return records, next, err
}

// clientReads is readAll by the client library.
func clientReads(t *testing.T, data []byte, aborted []Aborted, from int64) (records []string, next int64) {
	p, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted()},
		&kmsg.FetchResponseTopicPartition{RecordBatches: data, AbortedTransactions: aborted}, kgo.DefaultDecompressor(), nil)
	if p.Err != nil {
		t.Fatal(p.Err)
	}
	for _, r := range p.Records {
		m := record.Message{Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			m.Headers = append(m.Headers, record.Header{Name: h.Key, Value: h.Value})
		}
		records = append(records, formatMessage(&m))
	}
	return records, next
}

// someBytes has lengths on both sides of each size of varint.
func someBytes(random *rand.Rand) []byte {
	if n := []int{-1, -1, 0, 0, 1, 5, 20, 63, 64, 300, 8191, 8192}[random.IntN(12)]; n >= 0 {
		return bytes.Repeat([]byte{byte(random.Uint32())}, n)
	}
	return nil
}

func someMessage(random *rand.Rand) *record.Message {
	m := &record.Message{Key: someBytes(random), Value: someBytes(random), Timestamp: random.Int64N(1 << random.IntN(42))}
	for range random.IntN(3) {
		m.Headers = append(m.Headers, record.Header{Name: strings.Repeat("h", random.IntN(3)), Value: someBytes(random)})
	}
	return m
}

func TestBuiltBatchesReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, limit := range []int{1, 500, 1 << 20} {
		var (
			staged       Staged
			builder      Builder
			want         []string
			log, scratch []byte
			bounds       []int
		)
		for offset := range int64(150) {
			m := someMessage(random)
			m.Offset = offset
			staged, want, bounds = staged.Append(m), append(want, formatMessage(m)), append(bounds, m.Size())
		}
		for offset := int32(0); len(staged) > 0; {
			staged = builder.Fill(staged, limit)
			sealed := builder.Seal(&scratch)
			sealed.SetProducer(7, 3, offset)
			be.PutUint64(sealed, uint64(offset)) // as the broker does
			var header kmsg.RecordBatch
			if err := header.ReadFrom(sealed); err != nil || header.ProducerID != 7 || header.ProducerEpoch != 3 ||
				header.FirstSequence != offset || header.Attributes&transactionalBit == 0 || !builder.Empty() {
				t.Fatalf("the header reads as %+v: %v", header, err)
			}
			if n := sealed.Count(); n > 1 && len(sealed) > limit || n == 1 && len(sealed) > bounds[offset] {
				t.Fatalf("%d records take %d bytes, under a limit of %d", n, len(sealed), limit)
			}
			log, offset = append(log, sealed...), offset+sealed.Count()
		}
		got, _, err := readAll(NewReader(), log, nil, 0)
		if client, _ := clientReads(t, log, nil, 0); err != nil || !slices.Equal(got, want) || !slices.Equal(client, want) {
			t.Errorf("limit %d: the records read back differently: %v", limit, err)
		}
	}
}

// partitionLog is written with the client library's encoders.
type partitionLog struct {
	data        []byte
	from, end   int64 // like a broker, it sends nothing that ended before from
	aborted     []Aborted
	open        map[int64]int64 // by producer, the first offset of its transaction
	compressors []kgo.Compressor
}

func (l *partitionLog) append(b kmsg.RecordBatch, records []kmsg.Record, codec int) {
	for _, r := range records {
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		b.Records = r.AppendTo(b.Records)
	}
	if codec > 0 && len(records) > 0 {
		packed, used := l.compressors[codec-1].Compress(new(bytes.Buffer), b.Records)
		b.Records = packed
		b.Attributes = b.Attributes | int16(used)
	}
	b.FirstOffset = l.end
	b.Magic = 2
	b.NumRecords = int32(len(records))
	b.Length = int32(headerBytes - epochAt + len(b.Records))
	l.end += int64(b.LastOffsetDelta) + 1
	if l.end > l.from {
		l.data = append(l.data, sign(b.AppendTo(nil))...)
	}
}

func sign(batch []byte) []byte {
	be.PutUint32(batch[checksumAt:], crc32.Checksum(batch[attributesAt:], castagnoli))
	return batch
}

// write adds a batch, out of which compaction may have taken any records. Producer 0 has no transactions.
func (l *partitionLog) write(random *rand.Rand, producer int64) {
	b := kmsg.RecordBatch{ProducerID: producer, FirstTimestamp: 1 << 20, MaxTimestamp: 1 << 42, LastOffsetDelta: random.Int32N(5)}
	if random.IntN(5) == 0 {
		b.Attributes = appendTimeBit
	}
	if _, begun := l.open[producer]; producer > 0 {
		b.Attributes |= transactionalBit
		if !begun {
			l.open[producer] = l.end
		}
	}
	var records []kmsg.Record
	for delta := range b.LastOffsetDelta + 1 {
		m := someMessage(random)
		r := kmsg.Record{OffsetDelta: delta, TimestampDelta64: m.Timestamp - b.FirstTimestamp, Key: m.Key, Value: m.Value}
		for _, h := range m.Headers {
			r.Headers = append(r.Headers, kmsg.Header{Key: h.Name, Value: h.Value})
		}
		if random.IntN(5) > 0 {
			records = append(records, r)
		}
	}
	l.append(b, records, random.IntN(len(l.compressors)+1))
}

func (l *partitionLog) endTransaction(producer int64, commit byte) {
	if first, begun := l.open[producer]; begun && commit == 0 && l.end >= l.from {
		l.aborted = append(l.aborted, Aborted{ProducerID: producer, FirstOffset: first})
	}
	delete(l.open, producer)
	l.append(kmsg.RecordBatch{ProducerID: producer, Attributes: transactionalBit | controlBit},
		[]kmsg.Record{{Key: []byte{0, 0, 0, commit}, Value: make([]byte, 6)}}, 0)
}

func FuzzAgainstTheClient(f *testing.F) {
	var compressors []kgo.Compressor
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		compressor, err := kgo.DefaultCompressor(codec)
		if err != nil {
			f.Fatal(err)
		}
		compressors = append(compressors, compressor)
	}
	for seed := range uint64(60) {
		f.Add(seed, uint8(seed%40), uint16(seed%3*seed*seed))
	}
	reader := NewReader() // one for all, so that what a batch leaves in its buffer meets the next
	f.Fuzz(func(t *testing.T, seed uint64, from uint8, cut uint16) {
		random := rand.New(rand.NewPCG(seed, 2))
		l := partitionLog{from: int64(from), open: map[int64]int64{}, compressors: compressors}
		for range 24 {
			if producer := random.Int64N(3); producer > 0 && random.IntN(5) < 2 {
				l.endTransaction(producer, byte(random.IntN(2)))
			} else {
				l.write(random, producer)
			}
		}
		data := l.data[:max(len(l.data)-int(cut), 0)]
		got, next, err := readAll(reader, data, l.aborted, int64(from))
		if want, wantNext := clientReads(t, data, l.aborted, int64(from)); err != nil || next != wantNext || !slices.Equal(got, want) {
			t.Fatalf("read up to %d (%v):\n%.60q\nthe client read up to %d:\n%.60q", next, err, got, wantNext, want)
		}
	})
}

// fiveRecords is an uncompressed batch of the offsets 0 to 4.
func fiveRecords() []byte {
	var l partitionLog
	var records []kmsg.Record
	for delta := range int32(5) {
		records = append(records, kmsg.Record{OffsetDelta: delta, Value: []byte("value"), Headers: []kmsg.Header{{Key: "h"}}})
	}
	l.append(kmsg.RecordBatch{LastOffsetDelta: 4}, records, 0)
	return l.data
}

func TestReadKeepsToItsRangeAndStopsAtAnError(t *testing.T) {
	for _, c := range []struct {
		from, to int64
		want     []int64
		err      error
	}{{1, 3, []int64{1, 2}, nil}, {2, 2, nil, nil}, {2, 9, []int64{2, 3}, io.EOF}, {5, 9, nil, nil}} {
		var got []int64
		err := NewReader().Read(Batch{Data: fiveRecords()}, c.from, c.to, func(m *record.Message) error {
			got = append(got, m.Offset)
			if m.Offset == 3 {
				return io.EOF
			}
			return nil
		})
		if !slices.Equal(got, c.want) || !errors.Is(err, c.err) {
			t.Errorf("from %d to %d: visited %v, and returned %v", c.from, c.to, got, err)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	for want, damage := range map[string]func(b []byte){
		"fails its checksum": func(b []byte) { b[len(b)-1]++ },
		"message format 1":   func(b []byte) { b[magicAt] = 1 },
		"broken record":      func(b []byte) { b[countAt]++; sign(b) },
		"decompressing":      func(b []byte) { b[attributesAt+1] = byte(kgo.CodecGzip); sign(b) },
	} {
		batch := fiveRecords()
		damage(batch)
		if _, _, err := readAll(NewReader(), batch, nil, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The frame is made right, since a fuzzer would never get past the checksum.
func FuzzDamagedBatch(f *testing.F) {
	f.Add(fiveRecords())
	f.Add(fiveRecords()[:headerBytes])
	f.Add(binary.AppendVarint(fiveRecords()[:headerBytes+4], math.MaxInt64))
	f.Fuzz(func(t *testing.T, data []byte) {
		data = slices.Clone(data)
		if len(data) >= headerBytes {
			be.PutUint32(data[lengthAt:], uint32(len(data)-epochAt))
			data[magicAt], data[attributesAt+1] = 2, data[attributesAt+1]&^codecBits
			sign(data)
		}
		if records, _, _ := readAll(NewReader(), data, []Aborted{{ProducerID: 1}}, 0); len(records) > len(data) {
			t.Fatalf("%d bytes gave %d records", len(data), len(records))
		}
	})
}
