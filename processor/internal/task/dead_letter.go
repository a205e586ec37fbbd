package task

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

const (
	// cutBytes is what is kept of the key and the value of a dead letter that is too large.
	cutBytes      = 1 << 10
	maxErrorBytes = 1 << 10
	// maxTraceBytes leaves a traced row room in its shuffle topic.
	maxTraceBytes = 3 << 20
	// maxRepeatedBytes bounds the whole copies of one input among its dead letters. Each element of an exploded list
	// can fail, and that many copies of the list would never fit a transaction.
	maxRepeatedBytes = 1 << 20
	cutHeader        = "weir-cut-from"
)

// fault is why a record cannot go on.
type fault struct {
	step   string
	reason step.Reason
	err    error
	sink   bool // step is a sink's topic, which may also be the id of a step
	// counted, unless it is empty, is the step whose count the record goes in. See graph.Node.Blame.
	counted string
}

// deadLetter is a record on its way to the dead-deadLetter topic.
type deadLetter struct {
	record.Message
	topic     string // empty for a step's result
	partition int32
	original  bool // the value is the input's own
	// changed says that it is a source's record, which steps may have changed since the task that read it.
	changed bool
}

func (l *deadLetter) setOriginal(m *record.Message) {
	l.Key = m.Key
	l.Value = m.Value
	l.Headers = append(l.Headers[:0], m.Headers...)
	l.original = true
}

// setHeader replaces any header of that name, which an earlier try may have left.
func (l *deadLetter) setHeader(name, value string) {
	l.Headers = slices.DeleteFunc(l.Headers, func(old record.Header) bool { return old.Name == name })
	l.Headers = append(l.Headers, record.Header{Name: name, Value: textBytes(value)})
}

// describe returns the dead letter for r: its original message where the task still has that, or else r as it is.
func (s *stage) describe(r *record.Record) *deadLetter {
	l := &s.deadLetter
	l.topic = r.Topic
	l.partition = r.Partition
	l.Offset = r.Offset
	l.Key = r.RawKey
	l.Headers = append(l.Headers[:0], r.Headers...)
	l.original = s.current != nil && !r.Result && r.Offset == s.current.Offset
	l.changed = !l.original && !r.Result && r.Topic != ""
	switch text, isText := r.Text(); {
	case l.original:
		l.setOriginal(s.current)
	case r.Tombstone:
		l.Value = nil
	case isText && slices.ContainsFunc(s.Graph.Sources, func(from *graph.Source) bool { return from.Topic == r.Topic && !from.Values.Codec.Structured() }):
		l.Value = textBytes(text)
	default:
		l.Value = r.AppendJSON(nil)
	}
	return l
}

func (l *deadLetter) where() string {
	if l.topic == "" {
		return "a result"
	}
	return fmt.Sprintf("offset %d of %s, partition %d", l.Offset, l.topic, l.partition)
}

// cut keeps the start of the key and value, drops the headers, and notes how long the value was.
func (l *deadLetter) cut() {
	if len(l.Headers) == 0 || l.Headers[0].Name != cutHeader {
		l.Headers = append(l.Headers[:0], record.Header{Name: cutHeader, Value: strconv.AppendInt(nil, int64(len(l.Value)), 10)})
	}
	l.Key = l.Key[:min(len(l.Key), cutBytes)]
	l.Value = l.Value[:min(len(l.Value), cutBytes)]
	l.Headers = l.Headers[:1]
}

func (s *stage) reject(r *record.Record, f fault) {
	if !s.repeating && !r.Change.Retract { // a retraction fails where its insertion did, which had the dead letter
		s.post(s.describe(r), f)
	}
}

// rejectTraced rejects the record behind a row. A row lacks a trace only if offsets were moved by hand.
func (s *stage) rejectTraced(trace []byte, f fault) error {
	l := &s.deadLetter
	*l = (deadLetter{Message: record.Message{Headers: l.Headers[:0]}})
	if len(trace) > 0 {
		if err := l.readTrace(trace); err != nil {
			return err
		}
		l.changed = l.topic != "" && slices.ContainsFunc(s.segment.Upstream, func(from *graph.Segment) bool { return from.Head != nil })
	}
	s.post(l, f)
	return nil
}

// post applies on_error.
func (s *stage) post(l *deadLetter, f fault) {
	if s.Graph.OnError == graph.Stop {
		s.fail(fmt.Errorf("%s failed on %s (%s): %w; on_error is stop: fix the topology, or set on_error to dead_letter",
			f.step, l.where(), f.reason, s.Warnings.stopping(f.err)))
		return
	}
	if s.tally.addCount(count{step: cmp.Or(f.counted, f.step), what: string(f.reason), sink: f.sink, n: 1}) {
		s.Warnings.rejected(f, l.where())
	}
	if s.Graph.OnError == graph.Skip {
		return
	}
	if l.changed {
		s.waiting.add(s.Task, l, f)
		return
	}
	s.write(s.completeDeadLetter(l, f, f.err.Error(), &s.deadLetterBytes), byKey, &l.Message)
}

// completeDeadLetter adds the headers, and returns the index of the topic to write to. copiedBytes counts the copies of
// one original among its dead letters.
func (s *stage) completeDeadLetter(l *deadLetter, f fault, message string, copiedBytes *int) (topicIndex int) {
	s.noteDeadLetter(l, f, message)
	topic := s.Topics[s.Graph.DeadLetterTopic()]
	repeated := l.original && *copiedBytes > maxRepeatedBytes && len(l.Value) > cutBytes
	if room := topic.MaxBytes - 2*maxErrorBytes; l.Size() > room || repeated || f.reason == step.TooLarge && l.topic == "" {
		l.cut()
	}
	if l.original {
		*copiedBytes += l.Size()
	}
	var partition, offset string
	if l.topic != "" {
		partition = strconv.Itoa(int(l.partition))
		offset = strconv.FormatInt(l.Offset, 10)
	}
	l.setHeader("weir-reason", string(f.reason))
	l.setHeader("weir-error", strings.ToValidUTF8(message[:min(len(message), maxErrorBytes)], ""))
	l.setHeader("weir-step", f.step)
	l.setHeader("weir-topic", l.topic)
	l.setHeader("weir-partition", partition)
	l.setHeader("weir-offset", offset)
	l.Timestamp = s.now
	return topic.Index
}

func (l *deadLetter) appendTrace(dst []byte) []byte {
	if l.Size() > maxTraceBytes {
		l.cut()
	}
	dst = binary.AppendUvarint(codec.AppendBytes(dst, l.topic), uint64(l.partition))
	dst = appendNullable(appendNullable(binary.AppendVarint(dst, l.Offset), l.Key), l.Value)
	for _, h := range l.Headers {
		dst = appendNullable(codec.AppendBytes(dst, h.Name), h.Value)
	}
	return dst
}

func (l *deadLetter) readTrace(trace []byte) error {
	in := codec.Read(trace)
	l.topic = string(in.Bytes())
	l.partition = int32(in.Uvarint())
	l.Offset = in.Varint()
	for l.Key, l.Value = readNullable(&in), readNullable(&in); in.More(); {
		l.Headers = append(l.Headers, record.Header{Name: record.String(in.Bytes()), Value: readNullable(&in)})
	}
	return in.Err()
}

func appendNullable(dst, b []byte) []byte {
	if b == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(b))+1), b...)
}

func readNullable(in *codec.Reader) []byte {
	if n := in.Uvarint(); n > 0 {
		return in.Take(n - 1)
	}
	return nil
}
