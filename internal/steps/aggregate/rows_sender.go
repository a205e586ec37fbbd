package aggregate

import (
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/keyset"
)

const (
	// maxHeldItems is the number of items past which a rowSender sends all that it holds, once the change at hand is over.
	maxHeldItems = 8 << 10
	// itemKeyBytes is the length of a group's number and a call's, which come before the name of a held item.
	itemKeyBytes = 8
	// itemBytes is about how much memory an item takes beyond its name and value.
	itemBytes = 32 + keyset.KeyBytes
)

// rowSender nets insertions and retractions into one delta for each group. A delta holds only whole changes, so its
// receiver can do without epochs.
type rowSender struct {
	*aggregate
	env        step.Env
	shuffle    step.Shuffle
	valueBytes int // that one call may keep
	// owesEmpty says that the one row of an aggregate without `by` may not exist yet.
	owesEmpty bool

	// These are of the record at hand.
	change             uint64
	offset             int64
	current            totals
	currentItems       []bagItem // by call
	input              input
	key, typedKey, row []byte
	order              []byte

	groups keyset.Set
	deltas []heldDelta // by group
	names  keyset.Set  // by group, call and name
	items  []heldItem  // likewise
	values []byte
	buffer *step.Buffer
}

type heldDelta struct {
	totals
	lastItem int // its number, or -1
}

type heldItem struct {
	weight   int64
	from, to int // in values
	previous int // the number of its group's item before it, or -1
}

func (a ofRows) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	b := a.prepared(env)
	s := &rowSender{
		aggregate: b, env: env, shuffle: shuffle, owesEmpty: len(a.by) == 0 && env.FirstTask, currentItems: make([]bagItem, len(b.calls)),
		valueBytes: (step.MaxRowBytes - 2*maxHeldBytes) / max(len(b.calls), 1), buffer: env.NewBuffer(),
	}
	s.current.accumulators = make([]accumulator, len(b.calls))
	s.input.env = &s.env
	return s
}

func (s *rowSender) Record(r *record.Record) {
	if s.startsChange(r) && s.isFull() {
		s.Flush()
	}
	if s.evaluate(r) {
		s.merge()
	}
}

// startsChange takes the events that stem from one offset for one change.
func (s *rowSender) startsChange(r *record.Record) bool {
	starts := r.Change.Number != s.change || !r.IsUpdate() && (r.Result || r.Offset != s.offset)
	s.change = r.Change.Number
	s.offset = r.Offset
	return starts
}

func (s *rowSender) isFull() bool {
	held := s.groups.Bytes() + s.names.Bytes() + len(s.values)
	accumulators := len(s.deltas) * max(len(s.calls), 1)
	memory := held + groupBytes*len(s.deltas) + accumulatorBytes*accumulators + itemBytes*len(s.items)
	return s.buffer.Full(memory) || len(s.items) >= maxHeldItems || accumulators >= maxAccumulators || held >= maxHeldBytes
}

// evaluate computes all that the step needs of r, so that a failure leaves no trace. Where it reports false, it has failed r.
func (s *rowSender) evaluate(r *record.Record) (ok bool) {
	s.key, s.typedKey, ok = s.by.KeyAndTypedKey(s.key, s.typedKey, r, &s.env)
	if !ok {
		return false
	}
	s.current.reset(r.ChangeTime())
	s.current.rows = r.Change.Weight()
	s.input.arena = r.Arena
	s.order = s.order[:0]
	for i := range s.calls {
		if reason, err := s.addCall(i, r); err != nil {
			s.env.Fail(r, reason, fmt.Errorf("%s: %w", s.calls[i].name, err))
			return false
		}
	}
	return true
}

// setArguments reports false where a call skips r.
func (s *rowSender) setArguments(call int, r *record.Record) (ok bool, err error) {
	args := &s.input.args
	*args = [2]record.Value{}
	if s.keepsTypedKey && call == len(s.calls)-1 {
		args[0] = record.OfText(record.String(s.typedKey))
		return len(s.typedKey) > 0, nil
	}
	ok = true
	for i, arg := range s.calls[call].args {
		args[i], err = arg.Eval(r)
		if err != nil {
			return false, err
		}
		ok = ok && !args[i].IsNull()
	}
	return ok, nil
}

func (s *rowSender) addCall(call int, r *record.Record) (step.Reason, error) {
	c := &s.calls[call]
	in := &s.input
	it := &s.currentItems[call]
	*it = bagItem{it.name[:0], it.value[:0]}
	if ok, err := s.setArguments(call, r); !ok {
		return step.Eval, err
	}
	if c.ordered && len(s.order) == 0 {
		s.order = r.AppendOrder(s.order)
	}
	in.order = s.order
	in.added = &s.current.accumulators[call]
	if c.add != nil {
		if err := c.add(in.added, &in.args, in.order); err != nil {
			return step.Eval, err
		}
	}
	if c.retracting.item != nil {
		c.retracting.item(it, in)
	}
	if c.retracting.subtracts && r.Change.Retract {
		in.added.count = -in.added.count
		in.added.sum.Negate()
	}
	if len(it.name) > step.MaxKeyBytes {
		return step.TooLarge, fmt.Errorf("the value to compare has %d bytes, and over an updating stream the limit is %d", len(it.name), step.MaxKeyBytes)
	}
	if size := len(it.name) + len(it.value); size > s.valueBytes {
		return step.TooLarge, fmt.Errorf("the value has %d bytes, and this step keeps at most %d for each function", size, s.valueBytes)
	}
	return "", nil
}

// merge adds the record at hand to its group's delta.
func (s *rowSender) merge() {
	group, fresh := s.groups.Add(s.key)
	if fresh {
		s.deltas = extend(s.deltas, 1)
	}
	d := &s.deltas[group]
	if fresh {
		d.accumulators = extend(d.accumulators[:0], len(s.calls))
		d.reset(s.current.time)
		d.lastItem = -1
	}
	d.add(s.calls, &s.current)
	for call, it := range s.currentItems {
		if len(it.name) == 0 {
			continue
		}
		s.row = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(s.row[:0], uint32(group)), uint32(call))
		s.row = append(s.row, it.name...)
		n, unseen := s.names.Add(s.row)
		if unseen {
			s.items = append(s.items, heldItem{from: len(s.values), to: len(s.values) + len(it.value), previous: d.lastItem})
			s.values = append(s.values, it.value...)
			d.lastItem = n
		}
		s.items[n].weight += s.current.rows
	}
}

func (s *rowSender) item(n int) weightedItem {
	key := s.names.Key(n)
	held := &s.items[n]
	call := binary.BigEndian.Uint32(key[itemKeyBytes/2:])
	return weightedItem{bagItem{key[itemKeyBytes:], s.values[held.from:held.to]}, int(call), held.weight}
}

func (s *rowSender) Flush() {
	for group := range s.deltas {
		s.send(s.groups.Key(group), &s.deltas[group])
	}
	if s.owesEmpty {
		s.owesEmpty = false
		s.current.reset(0)
		s.row = s.current.append(s.row[:0], s.calls)
		s.shuffle.Send(nil, s.row)
	}
	s.groups.Clear()
	s.names.Clear()
	s.deltas = s.deltas[:0]
	s.items = s.items[:0]
	s.values = s.values[:0]
	if s.buffer.Shrink() || cap(s.values) > 4*maxHeldBytes || cap(s.items) > 4*maxHeldItems { // one change may have been large
		s.groups = keyset.Set{}
		s.deltas = nil
		s.names = keyset.Set{}
		s.items = nil
		s.values = nil
	}
}

// send sends a delta, unless it has come to nothing. One that is large goes in several parts.
func (s *rowSender) send(key []byte, d *heldDelta) {
	var items, size int
	for n := d.lastItem; n >= 0; n = s.items[n].previous {
		if it := s.item(n); it.weight != 0 {
			items++
			size += len(it.name) + len(it.value)
		}
	}
	if items == 0 && d.isZero() {
		return
	}
	inParts := items > maxRowItems || size > maxHeldBytes
	if inParts {
		d.unfinished = 1
	}
	s.row = d.append(s.row[:0], s.calls)
	d.reset(d.time)
	items = 0
	for _, sign := range [...]int64{-1, +1} {
		for n := d.lastItem; n >= 0; n = s.items[n].previous {
			if s.items[n].weight*sign <= 0 {
				continue
			}
			if inParts && (items == maxRowItems || len(s.row) > maxHeldBytes) {
				s.shuffle.Send(key, s.row)
				s.row = d.append(s.row[:0], s.calls)
				items = 0
			}
			s.row = s.item(n).append(s.row)
			items++
		}
	}
	s.shuffle.Send(key, s.row)
	if inParts {
		d.unfinished = -1
		s.row = d.append(s.row[:0], s.calls)
		s.shuffle.Send(key, s.row)
	}
}
