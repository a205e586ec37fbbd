package task

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// RowsRead is what a task commits for the step that stores its source's rows.
type RowsRead struct {
	// Pass counts the times that the partition has been read again.
	Pass uint32 `json:"pass,omitempty"`
	// Had is the offset below which the step has had every change, and Silent the one below which the sinks have.
	Had    int64 `json:"had,omitempty"`
	Silent int64 `json:"silent,omitempty"`
	// Unkeyed says that the partition has had rows that nothing identifies, which a truncate cannot delete.
	Unkeyed bool `json:"unkeyed,omitempty"`
}

// ReadAgain is for a task that goes back from an offset to the start of its partition.
func (r *RowsRead) ReadAgain(offset int64) {
	r.Pass++
	r.Had = max(r.Had, offset)
}

// emitChange hands the decoded record to the step that stores the rows, with its event time and with its row's key as $key.
func (s *table) emitChange(m *record.Message) {
	r := s.record
	at := &s.task.position.Rows
	r.Capture.Pass = at.Pass
	r.Capture.Again = m.Offset < at.Had
	r.Capture.Silent = m.Offset < at.Silent
	op := r.Capture.Op
	if r.Tombstone {
		s.timeDeletion(m)
	} else if reason, err := s.admitTime(m); err != nil {
		s.reject(reason, err)
		r.Tombstone = true
		r.Capture.Op = record.Unreadable
		s.timeDeletion(m)
	}
	switch {
	case !r.Key.IsNull() || op == record.Truncated:
	case s.Key == nil:
		at.Unkeyed = at.Unkeyed || s.Debezium && !r.Tombstone
	case !s.identify(op):
		return
	}
	s.emit(r)
}

// timeDeletion gives a deletion its Kafka timestamp, or the clock's time where that will not do. It never fails, since
// the row must go.
func (s *table) timeDeletion(m *record.Message) {
	r := s.record
	now := s.task.now
	r.Time = m.Timestamp
	r.Nanos = 0
	switch {
	case m.Timestamp < 0 || m.Timestamp > now+s.maxFuture:
		r.Time = now
	case s.Time == nil:
		s.partition.noteTime(r.Time, m.Offset, now)
	}
}

// identify makes the source's `key` the $key of a record without a Kafka key, or else rejects the record.
//
// No primary key stands behind such a key, so an update may change it. Only the event can then say what it was.
func (s *table) identify(op record.Op) bool {
	r := s.record
	key, err := s.Key.Eval(r)
	if err != nil {
		s.reject(step.Eval, fmt.Errorf("key: %w", err))
		return false
	}
	r.Capture.OwnKey = true
	if op == record.Updated && s.reader.ReadBefore(s.before) {
		if was, err := s.Key.Eval(s.before); err == nil && isWhole(was, r.Arena) && !record.Equal(was, key, r.Arena) {
			update := r.Capture.Op
			r.Capture.Op = record.Deleted
			setKey(r.Meta, was)
			s.emit(s.before)
			r.Capture.Op = update
		}
	}
	setKey(r.Meta, key)
	return true
}

func isWhole(key record.Value, arena *record.Arena) bool {
	_, whole := step.AppendTextKey(nil, key, arena)
	return whole
}

func setKey(m *record.Meta, key record.Value) {
	m.Key = key
	m.RawKey = nil
	if !key.IsNull() {
		m.RawKey = textBytes(m.Arena.Keep(key.AppendText(m.Arena.Buffer())))
	}
}
