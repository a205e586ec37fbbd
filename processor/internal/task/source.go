package task

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// source decodes a partition's messages, gives them their event time, and keeps the partition's watermark.
type source struct {
	*graph.Source
	task   *Task
	reader *format.Reader
	record *record.Record
	emit   step.Emit

	times     record.TimeReader
	partition partitionTime
	maxFuture int64
}

func newSource(t *Task, spec *graph.Source, emit step.Emit) *source {
	meta := &record.Meta{Topic: spec.Topic, Partition: t.partition, Origin: spec.Name, Arena: &record.Arena{}}
	return &source{
		Source: spec, task: t, reader: format.NewReader(spec.Incoming, spec.Reads, t.Schemas), emit: emit,
		record:    record.New(t.Graph.Fields, meta),
		times:     record.TimeReader{Unit: spec.TimeUnit, Zone: spec.Zone, Small: t.Graph.SmallTimes},
		partition: newPartitionTime(&t.position, &spec.EventTime), maxFuture: spec.MaxFuture.Milliseconds(),
	}
}

func (s *source) process(m *record.Message) error {
	s.begin(m)
	reason, err := decode(s.reader, m, s.record)
	if err == nil {
		s.emitEvent(m)
	} else if !isPending(err) {
		s.reject(reason, err)
		err = nil
	}
	s.end()
	return err
}

// begin gives the record all that a message has beside its key and its value.
func (s *source) begin(m *record.Message) {
	t := s.task.first.stage
	r := s.record
	r.Arena.Reset()
	r.RawKey = m.Key
	r.Headers = m.Headers
	r.Time = m.Timestamp
	r.Offset = m.Offset
	r.Watermark = t.position.Watermark
	r.Nanos = 0
	r.SinceNewest = s.partition.sinceNewest(m.Offset)
	t.current = m
	t.deadLetterBytes = 0
	s.partition.noteMessage(m.Timestamp, t.now)
}

func (s *source) end() {
	s.task.first.current = nil
	s.record.Arena.Trim()
}

func (s *source) reject(reason step.Reason, err error) {
	s.task.first.reject(s.record, fault{step: s.Name, reason: reason, err: err})
}

func (s *source) emitEvent(m *record.Message) {
	if reason, err := s.admitTime(m); err != nil {
		s.reject(reason, err)
	} else {
		s.emit(s.record)
	}
}

// decode fills r's value and key from m.
func decode(reader *format.Reader, m *record.Message, r *record.Record) (step.Reason, error) {
	if len(m.Value) > record.MaxBytes {
		return step.TooLarge, fmt.Errorf("the value has %d bytes, and the limit is %d", len(m.Value), record.MaxBytes)
	}
	if err := reader.Read(m, r); err != nil {
		return step.Decode, err
	}
	return "", nil
}

// isPending reports whether err says only that a message's schema has yet to come.
func isPending(err error) bool {
	_, pending := errors.AsType[format.Pending](err)
	return pending
}

// admitTime gives the decoded record its event time, and moves the watermark.
func (s *source) admitTime(m *record.Message) (step.Reason, error) {
	t := s.task
	r := s.record
	timed, err := s.readTime()
	switch {
	case s.Debezium && r.Tombstone && (err != nil || r.Time > t.now+s.maxFuture): // a delete must not be lost
		r.Time = min(m.Timestamp, t.now)
	case err != nil:
		return step.Time, err
	case r.Time > t.now+s.maxFuture:
		return step.Future, fmt.Errorf("its time, %s, is more than max_future (%v) ahead of the clock",
			time.UnixMilli(r.Time).UTC().Format(time.RFC3339), s.MaxFuture)
	case timed:
		s.partition.noteTime(r.Time, m.Offset, t.now)
	}
	return "", nil
}

// readTime sets the record's event time. A tombstone has no fields to read one from: it is not timed, keeps its
// Kafka timestamp, and moves no watermark.
func (s *source) readTime() (timed bool, err error) {
	r := s.record
	if s.Time == nil {
		if r.Time < 0 {
			return false, errors.New("it has no Kafka timestamp; name its time with the source's `time`")
		}
		return true, nil
	}
	v, err := s.Time.Eval(r)
	if err != nil || v.IsNull() && r.Tombstone {
		return false, err
	}
	at, err := s.times.ReadNear(v, r.Watermark)
	if errors.Is(err, record.ErrNoUnit) {
		err = fmt.Errorf(`%w; give the source a time_unit, or read a date with parse_time(string(x), "%%Y%%m%%d")`, err)
	}
	r.Time = at.Millis
	r.Nanos = at.Nanos
	return err == nil, err
}

func (s *source) progress(o Context) watermark.Progress { return s.partition.progress(o) }
