package wire

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/record"
)

// uncompressed returns a batch that holds a record for each value, and declares count of them.
func uncompressed(count int32, values ...[]byte) Batch {
	batch := kmsg.RecordBatch{Magic: 2, NumRecords: count}
	for _, value := range values {
		batch.Records = (&kmsg.Record{Value: value}).AppendTo(batch.Records)
	}
	return Batch{Data: batch.AppendTo(nil)}
}

func TestRecordsOfABatchDoNotPointIntoIt(t *testing.T) {
	value := bytes.Repeat([]byte{'x'}, 100)
	batch := uncompressed(1, value)
	var got []byte
	err := NewReader().Read(batch, 0, math.MaxInt64, func(m *record.Message) error {
		got = m.Value
		return nil
	})
	clear(batch.Data)
	if err != nil || !bytes.Equal(got, value) {
		t.Errorf("the value has changed with its batch: %v", err)
	}
}

func TestUndeclaredRecordsAreNotDropped(t *testing.T) {
	err := NewReader().Read(uncompressed(1, []byte("a"), []byte("b")), 0, math.MaxInt64, func(*record.Message) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "more records than it declares") {
		t.Errorf("the error is %v", err)
	}
}

func TestALargeRecordLeavesNoBufferInItsBuilder(t *testing.T) {
	var builder Builder
	builder.Fill(Staged{}.Append(&record.Message{Value: make([]byte, 2*largeRecord)}), largeRecord)
	if !builder.Exceeds(largeRecord) {
		t.Error("the batch would stay open")
	}
	builder.Seal(new([]byte))
	if cap(builder.records) > 0 {
		t.Errorf("%d bytes are kept", cap(builder.records))
	}
}
