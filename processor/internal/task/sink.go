package task

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// sink encodes records for a topic. It turns away what the broker would, since a refused write could only be tried
// again for ever.
type sink struct {
	*graph.Sink
	at    *binding
	topic Topic
	// topicAt is the turn in which topic was last brought up to date.
	topicAt int64
	out     *tombstoneBuffer
	// blank stands in for a tombstone that a step sent in place of a row, whose fields and headers must stay unseen.
	blank *record.Record
	// keyFields has the fields from which the key is computed, if it reads nothing else.
	keyFields []*expr.Expr

	keys, values format.Encoder
	textKeys     bool // a key that no step has changed is written as the bytes that were read
	nullKeys     nullKeys

	message    record.Message
	key, value []byte // never nil, which would mean no key, or a tombstone
	headers    []record.Header
}

func newSink(at *binding, spec *graph.Sink, out *tombstoneBuffer) *sink {
	s := &sink{Sink: spec, at: at, topic: at.Topics[spec.Topic], out: out, key: []byte{}, value: []byte{}}
	s.values = spec.Values.NewEncoder(at.bound[spec.Values])
	s.keys = spec.Keys.NewEncoder(at.bound[spec.Keys])
	s.textKeys = !spec.Keys.Codec.Structured()
	s.keyFields = onlyFields(spec.Key)
	s.nullKeys = newNullKeys(at.Graph, s.keys)
	return s
}

// maxKeptValue is the largest buffer that a sink keeps between records. Each task has its own.
const maxKeptValue = 128 << 10

func (s *sink) write(r *record.Record) {
	s.send(r)
	if cap(s.value) > maxKeptValue {
		s.value = []byte{}
		s.message.Value = nil
	}
}

func (s *sink) send(r *record.Record) {
	reason, err := s.encodeKey(r)
	switch {
	case r.Change.Filtered && (err != nil || !s.hasKeyOfRow(r)), r.Change.Retract && (err != nil || s.message.Key == nil):
		return
	case err != nil:
		err = fmt.Errorf("key: %w", err)
	case r.Change.Filtered || r.Change.Retract:
		s.encodeTombstone(r)
	default:
		reason, err = s.encode(r)
	}
	if err != nil {
		s.at.reject(r, fault{step: s.ID, reason: reason, err: err, sink: true})
		return
	}
	s.out.write(&s.message, r.Change.Number)
}

// hasKeyOfRow reports whether the key that has been encoded is certainly the one that the row's earlier updates had.
// Under any other, a tombstone could delete another row, or show a value of a row that was filtered out.
func (s *sink) hasKeyOfRow(r *record.Record) bool {
	switch {
	case s.message.Key == nil:
		return false
	case s.Key == nil || s.KeyIdentifies:
		return true
	case r.RawKey == nil && !r.Result: // the sink's key is the only one that the row has
		return true
	}
	return isRowKey(s.Key, r) || len(s.keyFields) == 1 && isRowKey(s.keyFields[0], r) || areKeyColumns(s.keyFields, r)
}

// areKeyColumns reports whether some fields hold just the columns of a key that is an object, under whatever names.
func areKeyColumns(fields []*expr.Expr, r *record.Record) bool {
	if r.Key.Kind() != record.Object || len(fields) != r.Key.Len() || len(fields) == 0 {
		return false
	}
	left := slices.Clone(fields)
	columns := r.Key.Members()
	for _, column, more := columns.Next(r.Arena); more; _, column, more = columns.Next(r.Arena) {
		at := slices.IndexFunc(left, func(field *expr.Expr) bool {
			v, err := field.Eval(r)
			return err == nil && record.Equal(v, column, r.Arena)
		})
		if at < 0 {
			return false
		}
		left = slices.Delete(left, at, at+1)
	}
	return true
}

func isRowKey(e *expr.Expr, r *record.Record) bool {
	key, err := e.Eval(r)
	return err == nil && r.RawKey != nil && bytes.Equal(key.AppendText(r.Arena.Buffer()), r.RawKey)
}

// onlyFields returns the fields that alone decide an expression's value, as id does in concat("order-", id), or nil.
func onlyFields(e *expr.Expr) (only []*expr.Expr) {
	if e == nil {
		return nil
	}
	var names []string
	for _, use := range e.Fields() {
		if !slices.Contains(names, use.Field.Name) {
			names = append(names, use.Field.Name)
			only = append(only, expr.OfField(use.Field))
		}
	}
	if slices.ContainsFunc(e.Paths(), func(path expr.Path) bool { return !slices.Contains(names, path[0].Name) }) {
		return nil
	}
	return only
}

// encodeTombstone completes the message that deletes r's row. The row must go even if a header or the timestamp cannot
// be computed without it.
func (s *sink) encodeTombstone(r *record.Record) {
	if s.blank == nil {
		s.blank = record.New(s.at.Graph.Fields, &record.Meta{})
		s.blank.Tombstone = true
	}
	*s.blank.Meta = *r.Meta
	s.blank.Headers = nil
	if _, err := s.encode(s.blank); err != nil {
		s.message = record.Message{Key: s.message.Key, Timestamp: s.at.now}
	}
}

// encode completes the message, which has its key.
func (s *sink) encode(r *record.Record) (step.Reason, error) {
	m := &s.message
	m.Value = nil
	m.Headers = r.Headers
	m.Timestamp = s.at.now
	if s.topicAt != s.at.now {
		s.topic = s.at.Topics[s.Topic]
		s.topicAt = s.at.now
	}
	if len(s.Headers) > 0 {
		if err := s.encodeHeaders(r); err != nil {
			return step.Eval, err
		}
	}
	if s.Timestamp != nil {
		if reason, err := s.encodeTimestamp(r); err != nil {
			return reason, fmt.Errorf("timestamp: %w", err)
		}
	}
	if !r.Tombstone {
		value, err := s.values.AppendValue(s.value[:0], r)
		if err != nil {
			return step.Encode, err
		}
		s.value = value
		m.Value = value
	}
	if size := m.Size(); size > s.topic.MaxBytes {
		return step.TooLarge, fmt.Errorf("the record has %d bytes, and max.message.bytes of %s is %d", size, s.Topic, s.topic.MaxBytes)
	}
	if m.Key == nil && s.topic.Compacted {
		return step.Encode, errors.New("the record has no key, which a compacted topic needs; give the sink a `key`")
	}
	if s.topic.Refused != nil {
		return s.topic.checkRefused(s.Topic, m)
	}
	return "", nil
}

func (s *sink) encodeKey(r *record.Record) (_ step.Reason, err error) {
	m := &s.message
	key := step.RowKey(r.Meta)
	switch {
	case s.Key != nil && !s.keepsGroupKey(r):
		key, err = s.Key.Eval(r)
		if err != nil {
			return step.Eval, err
		}
	case s.textKeys && !s.nullKeys.replaces(r, key) && !s.nullKeys.quotes(r, key):
		m.Key = r.RawKey
		return "", nil
	}
	if s.nullKeys.quotes(r, key) {
		quoted := append(append(r.Arena.Buffer(), '"'), key.Text()...)
		key = record.OfText(r.Arena.Keep(append(quoted, '"')))
	}
	m.Key = nil
	switch {
	case s.nullKeys.replaces(r, key):
		m.Key = s.nullKeys.encoded
		return "", nil
	case key.IsNull():
		return "", nil
	}
	m.Key, err = s.keys.AppendKey(s.key[:0], key, r.Arena)
	if err != nil {
		return step.Encode, err
	}
	s.key = m.Key
	return "", nil
}

// keepsGroupKey reports whether r is the tombstone of an expired group that lacks the one field of the sink's key.
func (s *sink) keepsGroupKey(r *record.Record) bool {
	return r.Tombstone && r.Result && !r.Change.Filtered && !s.KeyIdentifies && s.Key.Field() != nil
}

// encodeHeaders puts each of the sink's headers in place of any of that name. A null one is left out.
func (s *sink) encodeHeaders(r *record.Record) error {
	s.headers = append(s.headers[:0], r.Headers...)
	for _, h := range s.Headers {
		v, err := h.Value.Eval(r)
		if err != nil {
			return fmt.Errorf("header %s: %w", h.Name, err)
		}
		s.headers = slices.DeleteFunc(s.headers, func(old record.Header) bool { return old.Name == h.Name })
		if !v.IsNull() {
			s.headers = append(s.headers, record.Header{Name: h.Name, Value: textBytes(r.Arena.Keep(v.AppendText(r.Arena.Buffer())))})
		}
	}
	s.message.Headers = s.headers
	return nil
}

// textBytes is record.Bytes, but never nil.
func textBytes(text string) []byte {
	if text == "" {
		return []byte{}
	}
	return record.Bytes(text)
}

func (s *sink) encodeTimestamp(r *record.Record) (step.Reason, error) {
	v, err := s.Timestamp.Eval(r)
	if err != nil || v.IsNull() && r.Tombstone {
		return step.Eval, err
	}
	reader := record.TimeReader{Small: s.at.Graph.SmallTimes}
	instant, err := reader.Read(v)
	if errors.Is(err, record.ErrNoUnit) {
		err = fmt.Errorf(`%w; say which in the sink's timestamp, as in date_add("second", x, 0) or date_add("millisecond", x, 0)`, err)
	}
	at := instant.Millis
	if err != nil || s.topic.AppendTime {
		return step.Encode, err
	}
	if err := s.topic.checkTimestamp(s.Topic, at, s.at.now); err != nil {
		return step.Encode, err
	}
	s.message.Timestamp = at
	return "", nil
}
