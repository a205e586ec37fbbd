package task

import (
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/lookup"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// table reads a partition of a table or of a Debezium source, and hands each change to up to three kinds of reader.
type table struct {
	// The source's emit leads to the step that stores the rows, or under as_events to the file's own. It may be nil.
	*source
	// indexes takes every change, with its Kafka key. lookups takes rows and tombstones, with the row's key as $key.
	indexes, lookups step.Emit
	// before is the deletion of the key that an update has left. It shares the record's Meta.
	before *record.Record
}

func (b *builder) table(spec *graph.Source) *table {
	s := &table{source: newSource(b.Task, spec, nil)}
	for i, e := range spec.Readers {
		emit := b.readers(&b.first, spec.Readers[i:i+1])
		switch {
		case !e.ToLookup():
			s.emit = both(s.emit, emit)
		case e.Node.Added != "":
			s.indexes = both(s.indexes, emit)
		default:
			s.lookups = both(s.lookups, emit)
		}
	}
	if spec.Table == graph.Global && spec.LookedUp { // each instance passes over a wrong row, and this task reports it
		s.lookups = func(*record.Record) {}
		if spec.Debezium && spec.Rows() == nil {
			s.lookups = s.rejectIncomplete
		}
	}
	s.before = record.New(b.Graph.Fields, s.record.Meta)
	s.before.Tombstone = true
	return s
}

// rejectIncomplete rejects a new row that has a placeholder, as one with a changed primary key may. Whether an update
// can be completed is known only to the copies of the table.
func (s *table) rejectIncomplete(r *record.Record) {
	if r.Tombstone || r.Capture.Op == record.Updated {
		return
	}
	if column := debezium.Unchanged(r.Body, r.Arena); column != "" {
		s.reject(step.Missing, fmt.Errorf("the new row has a placeholder for the TOAST column %.100q; "+
			"set REPLICA IDENTITY FULL on the table, and snapshot the row again", column))
	}
}

// both returns what emits to first, unless that is nil, and then to second.
func both(first, second step.Emit) step.Emit {
	if first == nil {
		return second
	}
	return func(r *record.Record) {
		first(r)
		second(r)
	}
}

func (s *table) process(m *record.Message) error {
	t := s.task.first.stage
	s.begin(m)
	t.repeating = m.Offset < t.position.Reread
	err := s.take(m)
	t.repeating = false
	s.end()
	return err
}

// take returns only a format.Pending.
func (s *table) take(m *record.Message) error {
	r := s.record
	reason, fault := decode(s.reader, m, r)
	switch {
	case fault == nil:
	case isPending(fault):
		return fault
	case errors.Is(fault, debezium.ErrTruncate):
		r.Tombstone = true
		setKey(r.Meta, record.Value{})
		if s.AsEvents && s.emit != nil || s.task.position.Rows.Unkeyed {
			s.reject(reason, fault)
		}
	default:
		err := s.reader.ReadKey(m, r)
		if isPending(err) {
			return err
		}
		s.reject(reason, fault)
		if err != nil || r.Key.IsNull() {
			return nil
		}
	}
	echo := s.echoes(m)
	if !echo {
		s.lookUp()
	}
	switch {
	case s.emit == nil:
	case !s.AsEvents && !echo:
		s.emitChange(m)
	case s.AsEvents && fault == nil && m.Offset >= s.task.position.Reread:
		s.emitEvent(m)
	}
	return nil
}

// echoes reports whether m is the tombstone that Debezium sends after a delete, whose row is already gone.
func (s *table) echoes(m *record.Message) bool {
	at := &s.task.position
	deleted := at.Deleted
	at.Deleted = 0
	if !s.Debezium || s.record.Capture.Op != record.Deleted || m.Key == nil && s.Key == nil {
		return false
	}
	key := xxhash.Sum64(m.Key) | 1
	if m.Value != nil {
		at.Deleted = key
	}
	return m.Value == nil && key == deleted
}

// lookUp hands the record to the table's lookups. They go by Kafka timestamps, whatever the source's `time` is.
func (s *table) lookUp() {
	r := s.record
	if s.indexes != nil {
		s.indexes(r)
	}
	if s.lookups == nil || r.Capture.Op == record.Truncated {
		return
	}
	kafkaKey := r.Key
	reason, err := setRowKey(s.Source, r)
	if err == nil && !isFindable(r) {
		reason = step.Eval
		err = errNoRowKey
	}
	switch {
	case err == nil:
		s.lookups(r)
	case r.Capture.Op == record.Unreadable:
	case reason == step.Eval && s.Debezium && debezium.Unchanged(r.Body, r.Arena) != "": // the index judges it once it is complete
	default:
		s.reject(reason, err)
		if !s.Indexed() && len(r.Key.Text()) <= lookup.MaxKeyBytes && !r.Tombstone { // the row before it is outdated
			r.Tombstone = true
			s.lookups(r)
			r.Tombstone = false
		}
	}
	r.Key = kafkaKey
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
	if size := len(r.Key.Text()); size > lookup.MaxKeyBytes {
		return step.TooLarge, fmt.Errorf("the row's key has %d bytes, and the limit is %d", size, lookup.MaxKeyBytes)
	}
	if size := len(r.Decoded().Text()); size > lookup.MaxRowBytes && !r.Tombstone {
		return step.TooLarge, fmt.Errorf("the row has %d bytes, and the limit is %d", size, lookup.MaxRowBytes)
	}
	return "", nil
}

// progress says that a table which only lookups read is never waited for, but at the end of a run.
func (s *table) progress(o Context) watermark.Progress {
	if s.emit != nil {
		return s.source.progress(o)
	}
	if o.AtEnd {
		return nobody(o.Run)
	}
	return nobody(0)
}
