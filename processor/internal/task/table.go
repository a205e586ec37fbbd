package task

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// table reads a partition of a table, and hands its rows to the lookups with the row's key as $key.
type table struct {
	*graph.Source
	task   *Task
	reader *format.Reader
	echo   echo
	record *record.Record
	emit   step.Emit
}

func newTable(t *Task, spec *graph.Source, emit step.Emit) *table {
	meta := &record.Meta{Topic: spec.Topic, Partition: t.partition, Origin: spec.Name, Watermark: record.NoTime, Arena: &record.Arena{}}
	return &table{
		Source: spec, task: t, reader: format.NewReader(spec.Incoming, spec.Reads, t.Schemas), emit: emit,
		record: record.New(t.Graph.Fields, meta),
	}
}

func (s *table) process(m *record.Message) error {
	t := s.task.first.stage
	r := s.record
	r.Arena.Reset()
	r.RawKey = m.Key
	r.Headers = m.Headers
	r.Time = m.Timestamp
	r.Offset = m.Offset
	t.current = m
	t.deadLetterBytes = 0
	t.repeating = m.Offset < t.position.Reread
	reason, err := decode(s.reader, m, r)
	if err == nil {
		reason, err = setRowKey(s.Source, r)
	}
	switch {
	case isPending(err):
	case err != nil:
		t.reject(r, fault{step: s.Name, reason: reason, err: err})
		err = nil
	case s.echo.repeats(m, r):
	case !isFindable(r):
		t.reject(r, fault{step: s.Name, reason: step.Eval, err: errNoRowKey})
	default:
		s.emit(r)
	}
	t.current = nil
	t.repeating = false
	return err
}

var errNoRowKey = errors.New("the key of the table's row, or a part of it, is null, so no lookup could find it; " +
	"give the record a Kafka key, or the source a `key` that every row has")

func isFindable(r *record.Record) bool {
	if r.Key.Kind() != record.List {
		return !r.Key.IsNull()
	}
	_, findable := step.AppendTextKey(nil, r.Key, r.Arena)
	return findable
}

// maxRowValue leaves room in a row for its key and its place.
const maxRowValue = step.MaxRowBytes - 1<<10

// setRowKey makes r's Key that of its row. A tombstone keeps the Kafka key, unless enough is known of its fields.
func setRowKey(s *graph.Source, r *record.Record) (step.Reason, error) {
	if s.Key != nil {
		switch key, err := s.Key.Eval(r); {
		case r.Tombstone && s.KeyInValue():
			known := err == nil && (!r.Body.IsNull() || r.Key.Kind() == record.Object)
			if _, whole := step.AppendTextKey(nil, key, r.Arena); known && whole {
				r.Key = key
			}
		case err != nil:
			return step.Eval, fmt.Errorf("key: %w", err)
		default:
			r.Key = key
		}
	}
	if size := len(r.Key.Text()); size > step.MaxKeyBytes/2 {
		return step.TooLarge, fmt.Errorf("the row's key has %d bytes, and the limit is %d", size, step.MaxKeyBytes/2)
	}
	if size := len(r.Decoded().Text()); size > maxRowValue && !r.Tombstone {
		return step.TooLarge, fmt.Errorf("the row has %d bytes, and the limit is %d", size, maxRowValue)
	}
	return "", nil
}

// progress says that a table is never waited for, but at the end of a run.
func (s *table) progress(o Context) watermark.Progress {
	if o.AtEnd {
		return nobody(o.Run)
	}
	return nobody(0)
}
