package aggregate

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/keyset"
	"github.com/weirstream/weir/internal/steps/internal/window"
)

// What a sender holds back at most. Past any, it sends all and starts again.
const (
	maxAccumulators = 16 << 10
	maxHeldBytes    = 512 << 10
	maxRowItems     = 2048
)

// About how much memory a sender takes for each group and for each accumulator, beyond the bytes that they hold.
const groupBytes, accumulatorBytes = 136, 128

// spanBytes is the length of what follows the key in the name of a held row.
const spanBytes = 10

// sender merges the records of a batch by group and span.
type sender struct {
	*aggregate
	env     step.Env
	shuffle step.Shuffle
	// valueBytes is what one call may keep, so that the accumulators together fit in a row whichever records they are from.
	valueBytes int

	pane              window.Pane // of the last record
	firstEnd, lastEnd int64       // of its windows

	current             []accumulator   // of the record at hand
	args                [2]record.Value // of the call at hand
	one                 partial
	itemEnds            []itemEnd // of one
	key, order, scratch []byte
	currentTypedKey     []byte

	groups       keyset.Set // by key and span
	partials     []heldRow
	accumulators []accumulator // len(calls) for each group
	distinct     keyset.Set    // by group, id and value
	held         int           // bytes of keys, items and kept values
	buffer       *step.Buffer
}

type itemEnd struct {
	at       int
	distinct bool
}

type heldRow struct {
	partial
	itemCount int
}

func (a *aggregate) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	identified := a.identified(env).withTypedKey(env)
	return &sender{
		aggregate: identified, env: env, shuffle: shuffle, current: make([]accumulator, len(identified.calls)),
		valueBytes: (step.MaxRowBytes - 2*maxHeldBytes) / max(len(a.calls), 1), buffer: env.NewBuffer(),
	}
}

func (s *sender) Record(r *record.Record) {
	if r.Tombstone {
		s.env.Skip()
		return
	}
	s.one.first = r.Time
	s.one.last = r.Time
	s.one.items = s.one.items[:0]
	s.itemEnds = s.itemEnds[:0]
	lateAt := s.locate(r)
	if r.Watermark >= lateAt && s.shape != noWindow {
		s.env.Fail(r, step.Late, s.lateness(r, lateAt))
		return
	}
	switch {
	case !s.evaluate(r):
	case s.shape != noWindow && s.shuffle.Floor() >= lateAt:
		s.shuffle.SendTraced(s.key, s.encode(&s.one, s.current), r)
	case s.shape == countWindow: // where it is cut depends on records that other tasks have
		s.shuffle.Send(s.key, s.encode(&s.one, s.current))
	default:
		if items := s.merge(); s.isFull() || items >= maxRowItems {
			s.Flush()
		}
	}
}

func (s *sender) isFull() bool {
	memory := s.held + groupBytes*len(s.partials) + accumulatorBytes*len(s.accumulators) + keyset.KeyBytes*s.distinct.Len()
	return s.buffer.Full(memory) || len(s.accumulators) >= maxAccumulators || s.held >= maxHeldBytes
}

// locate fills in where r belongs, and returns the least watermark by which it is late.
func (s *sender) locate(r *record.Record) (lateAt int64) {
	switch s.shape {
	case noWindow:
		return math.MaxInt64
	case tumblingWindow, hoppingWindow:
		if !s.pane.Holds(r.Time) {
			s.pane = s.windows.Pane(r.Time)
			s.firstEnd = s.windows.End(s.pane.First)
			s.lastEnd = s.windows.End(s.pane.Last)
		}
		s.one.span = (span{s.pane.First, s.pane.Last})
		if r.Watermark >= s.firstEnd {
			s.one.from = s.windows.FirstOpen(r.Watermark)
		}
		return s.lastEnd
	case sessionWindow:
		s.one.span = span{s.bucket(r.Time), s.bucket(r.Time)}
	case slidingWindow:
		s.one.span = span{r.Time, r.Time}
	case countWindow:
		s.one.order = r.AppendOrder(s.one.order[:0])
	}
	return r.Time + 1
}

func (s *sender) lateness(r *record.Record, lateAt int64) error {
	what := "its time is " + step.FormatTime(r.Time)
	switch s.shape {
	case tumblingWindow:
		what = "its window ended at " + step.FormatTime(lateAt)
	case hoppingWindow:
		what = "the last of its windows ended at " + step.FormatTime(lateAt)
	}
	return fmt.Errorf("%s, and its partition's watermark had reached %s; a longer grace would admit it", what, step.FormatTime(r.Watermark))
}

// merge adds the record at hand to its row, and returns how many items that has.
func (s *sender) merge() int {
	s.key = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(s.key, uint64(s.one.from)), uint16(s.one.to-s.one.from))
	n, fresh := s.groups.Add(s.key)
	if !fresh && s.ttl > 0 && s.one.first >= s.partials[n].last+s.ttl { // the key has lapsed, which the receiver must see
		s.Flush()
		n, fresh = s.groups.Add(s.key)
	}
	width := len(s.calls)
	if fresh {
		s.partials = extend(s.partials, 1)
		s.accumulators = extend(s.accumulators, width)
		s.held = s.held + len(s.key) + len(s.currentTypedKey)
		s.partials[n] = heldRow{partial: partial{span: s.one.span, first: s.one.first, last: s.one.last, items: s.partials[n].items[:0]}}
	}
	p := &s.partials[n]
	accumulators := s.accumulators[n*width:]
	p.first = min(p.first, s.one.first)
	p.last = max(p.last, s.one.last)
	for i := range s.calls {
		if fresh {
			accumulators[i].reset()
		}
		s.calls[i].merge(&accumulators[i], &s.current[i])
	}
	start := 0
	for _, end := range s.itemEnds {
		whole := s.one.items[start:end.at]
		start = end.at
		if end.distinct { // a row needs it only once
			s.scratch = append(binary.AppendUvarint(s.scratch[:0], uint64(n)), whole...)
			if _, unseen := s.distinct.Add(s.scratch); !unseen {
				continue
			}
		}
		p.items = append(p.items, whole...)
		p.itemCount = p.itemCount + 1
		s.held = s.held + len(whole)
	}
	return p.itemCount
}

// extend lengthens s, bringing back the elements that it had before it was emptied, with their buffers.
func extend[T any](s []T, by int) []T {
	if len(s)+by <= cap(s) {
		return s[:len(s)+by]
	}
	return append(s, make([]T, by)...)
}

func (s *sender) encode(p *partial, accumulators []accumulator) []byte {
	s.scratch = s.appendRow(s.scratch[:0], p, accumulators)
	return s.scratch
}

func (s *sender) Flush() {
	const keptBuffer = 512 // larger buffers are let go, or in time every group would have one
	width := len(s.calls)
	for n := range s.partials {
		key := s.groups.Key(n)
		p := &s.partials[n]
		accumulators := s.accumulators[n*width:][:width]
		s.shuffle.Send(key[:len(key)-spanBytes], s.encode(&p.partial, accumulators))
		if cap(p.items) > keptBuffer && n > 0 { // but for one, which serves an aggregate with a single group
			p.items = nil
		}
		for i := range accumulators {
			if k := accumulators[i].kept; k != nil && cap(k.store) > keptBuffer {
				accumulators[i].kept = nil
			}
		}
	}
	s.groups.Clear()
	s.distinct.Clear()
	s.partials = s.partials[:0]
	s.accumulators = s.accumulators[:0]
	s.held = 0
	if s.buffer.Shrink() {
		s.groups = keyset.Set{}
		s.distinct = keyset.Set{}
		s.partials = nil
		s.accumulators = nil
	}
}
