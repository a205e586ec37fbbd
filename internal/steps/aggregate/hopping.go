package aggregate

import (
	"encoding/binary"
	"math/bits"

	"github.com/weirstream/weir/internal/codec"
)

// hopping keeps overlapping windows. A row counts in a span of windows: those of its pane, less any that were closed
// for it. Each window that closes sets the next one's timer if its records reach that far, so empty windows cost nothing.
//
// Where only final results are wanted, panes are the values of timers. A group's rows gather in a timer at the end of
// their first window. A window that closes merges those panes with the ones in its own timer, and hands those that
// reach further to the next window's, which many groups share. So closing reads state in order, and looks nothing up.
//
// That takes work for each pane and window. So where a group has many panes or large ones, and for updates,
// accumulators lie in a tree over the windows' numbers, whose nodes each stand for an aligned power of two of them.
// A span is merged into the few nodes that make it up, and a window is the merge of the nodes above it.
//
// Two stacks of panes would save the logarithm, and were rejected because a pane must be complete when it is pushed,
// while here it takes records until its last window closes.
type hopping struct {
	*store
	top              int // the level of the widest nodes
	node, sum, share *entry
	panes            paneList
	waiting, onward  carried // the groups that have yet to close, and those for the next window
	merged           []byte  // the accumulators of a pane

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
		k.plant(group, k.share, s, s.from)
	} else {
		k.gather(group, s)
	}
	k.share.empty()
}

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

// plant merges a share into the nodes that make up a span. Closed windows from start on may be covered too.
func (k *hopping) plant(group []byte, share *entry, s span, start int64) {
	for at := start; at <= s.to; {
		level := min(bits.TrailingZeros64(uint64(at)), bits.Len64(uint64(s.to-at+1))-1, k.top)
		key := k.nodeAt(group, level, at)
		at += 1 << level
		if at > s.from {
			k.load(k.node, key)
			k.absorb(k.node, share)
			k.save(k.node, key)
		}
	}
}

// readTree reads into k.sum what the tree has of a window.
func (k *hopping) readTree(group []byte, number int64) {
	k.sum.empty()
	for level := range k.top + 1 {
		if k.load(k.node, k.nodeAt(group, level, number)) {
			k.absorb(k.sum, k.node)
		}
	}
}

// result returns a window's result from k.sum, and whether any record counts in it.
func (k *hopping) result(number int64) (r result, ok bool) {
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
		k.migratePane(group, k.spanOf(t))
	case arrivedTag, windowTag:
		k.closeGroups(group, t)
	case blockTag:
		k.closeBlock(group, t)
	case updateTag:
		k.emitOverflow(group, k.spanOf(t))
	default:
		k.fail(codec.ErrBroken)
	}
}

// arm sees to it that a window closes whose accumulators are all in the tree.
func (k *hopping) arm(group []byte, number int64) {
	k.state.SetTimer(k.windows.End(number), k.at(group, windowTag, number))
}
