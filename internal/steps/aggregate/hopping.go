package aggregate

import (
	"encoding/binary"
	"math/bits"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
)

// hopping keeps overlapping windows. A row counts in a span of windows: those of its pane, less any that were closed
// for it. So accumulators lie in a tree over the windows' numbers, whose nodes each stand for an aligned power of two of them.
// A span is merged into the few nodes that make it up, and a window is the merge of the nodes above it.
//
// Rows do not touch the tree where only final results are wanted. Those with one span gather in a single pending
// entry, which goes into the tree just before the first of its windows closes. Each window that closes sets the next
// one's timer if its records reach that far, so empty windows cost nothing.
//
// Two stacks of panes would save the logarithm, and were rejected because a pane must be complete when it is pushed,
// while here it takes records until its last window closes.
type hopping struct {
	*store
	top              int // the level of the widest nodes
	node, sum, share *entry

	changes    changes
	have, gaps spans
	window     []byte // see windowKey
}

func newHopping(s *store) *hopping {
	first, last := s.windows.Holding(0)
	return &hopping{store: s, top: bits.Len64(uint64(last-first+1)) - 1, node: s.newEntry(), sum: s.newEntry(), share: s.newEntry()}
}

func (k *hopping) add(group []byte, r *row) bool {
	r.from = max(r.from, k.windows.FirstOpen(k.state.Watermark()))
	if r.from > r.to {
		return false
	}
	if k.retracts {
		k.rememberWindows(group, r.span)
	}
	k.share.empty()
	k.take(k.share, r)
	distinct := false
	in := codec.Read(r.items)
	for it, _, ok := k.nextItem(&in); ok; it, _, ok = k.nextItem(&in) {
		distinct = distinct || it.distinct()
		if !it.distinct() {
			k.putInList(group, it, r.from)
			k.share.flags |= hasList
		}
	}
	k.contribute(group, r.span)
	if distinct {
		k.countDistinct(group, r)
	}
	if k.updates && !k.retracts {
		k.change(group, r.span)
	}
	return true
}

// contribute has k.share count in some windows, and empties it.
func (k *hopping) contribute(group []byte, s span) {
	k.share.mark = s.to
	if k.updates {
		k.plant(group, s, s.from)
	} else {
		key := k.pending(group, s)
		if !k.load(k.node, key) {
			k.state.SetTimer(k.windows.End(s.from), key)
		}
		k.absorb(k.node, k.share)
		k.save(k.node, key)
	}
	k.share.empty()
}

func (k *hopping) pending(group []byte, s span) []byte { return k.atSpan(group, pendingTag, s) }

func (k *hopping) atSpan(group []byte, tag byte, s span) []byte {
	k.key = binary.BigEndian.AppendUint16(k.at(group, tag, s.from), uint16(s.to-s.from))
	return k.key
}

// spanOf reads what atSpan wrote.
func (k *hopping) spanOf(t timer) span {
	if len(t.rest) != 2 {
		k.fail(codec.ErrBroken)
		return span{1, 0}
	}
	return span{t.number, t.number + int64(binary.BigEndian.Uint16(t.rest))}
}

// nodeAt returns the key of the node at a level above a window.
func (k *hopping) nodeAt(group []byte, level int, number int64) []byte {
	return k.at(group, nodeTag, (number>>level<<1|1)<<level)
}

// plant merges k.share into the nodes that make up a span. Closed windows from start on may be covered too.
func (k *hopping) plant(group []byte, s span, start int64) {
	for at := start; at <= s.to; {
		level := min(bits.TrailingZeros64(uint64(at)), bits.Len64(uint64(s.to-at+1))-1, k.top)
		key := k.nodeAt(group, level, at)
		at += 1 << level
		if at > s.from {
			k.load(k.node, key)
			k.absorb(k.node, k.share)
			k.save(k.node, key)
		}
	}
}

// result reads into k.sum what the tree has of a window.
func (k *hopping) result(group []byte, number int64) (r result, ok bool) {
	k.sum.empty()
	for level := range k.top + 1 {
		if k.load(k.node, k.nodeAt(group, level, number)) {
			k.absorb(k.sum, k.node)
		}
	}
	r = result{start: k.windows.Start(number), end: k.windows.End(number), time: k.sum.last, accumulators: k.sum.accumulators, number: number}
	r.times = (span{r.start, r.end - 1})
	if !k.updates {
		r.time = r.end - 1
	}
	return r, k.sum.mark >= number
}

func (k *hopping) fire(group []byte, t timer) {
	switch t.tag {
	case pendingTag:
		if s := k.spanOf(t); k.load(k.share, k.pending(group, s)) {
			k.plant(group, s, s.from>>k.top<<k.top)
			k.state.Delete(k.pending(group, s))
			k.state.SetTimer(t.deadline, k.at(group, windowTag, s.from))
		}
	case windowTag:
		k.close(group, t.number)
	case blockTag:
		k.closeBlock(group, t)
	case updateTag:
		k.emitOverflow(group, k.spanOf(t))
	default:
		k.fail(codec.ErrBroken)
	}
}

func (k *hopping) close(group []byte, number int64) {
	r, ok := k.result(group, number)
	if !ok {
		return
	}
	if k.retracts {
		k.publishEarly(k, k.windowKey(group, number))
	} else if !k.updates || k.changes.take(group, number) {
		k.emit(group, r)
	}
	for level := range min(bits.TrailingZeros64(uint64(number+1)), k.top) + 1 { // the nodes that end here
		k.state.Delete(k.nodeAt(group, level, number))
	}
	if k.sum.flags&hasList != 0 {
		k.sweepList(group, record.AppendTime(nil, r.start), k.windows.Start(number+1))
	}
	if k.sum.mark > number {
		k.arm(group, number+1)
	}
}

func (k *hopping) arm(group []byte, number int64) {
	k.state.SetTimer(k.windows.End(number), k.at(group, windowTag, number))
}
