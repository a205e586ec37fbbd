package aggregate

import (
	"encoding/binary"
	"math/bits"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
)

// hopping keeps overlapping windows. A row counts in a span of windows: those of its pane, less any that were closed
// for it. Each window that closes sets the next one's timer if its records reach that far, so empty windows cost nothing.
//
// Where only final results are wanted, a group's panes are the values of its timers. Rows gather in a timer at the end of
// their first window. A window that closes merges those panes with the ones in its own timer, and hands those that
// reach further to the next window's. So closing reads state in order, and looks nothing up.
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
	merged           []byte // the accumulators of a pane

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

// result is that of k.sum.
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
		k.close(group, t)
	case blockTag:
		k.closeBlock(group, t)
	case updateTag:
		k.emitOverflow(group, k.spanOf(t))
	default:
		k.fail(codec.ErrBroken)
	}
}

// close is called for the first of a window's two timers, and clears the other.
func (k *hopping) close(group []byte, t timer) {
	number := t.number
	list := &k.panes
	list.clear()
	if t.tag == arrivedTag {
		key := k.at(group, windowTag, number)
		if handedOn := k.state.GetTimer(t.deadline, key); handedOn != nil {
			k.readPanes(handedOn, number)
			k.state.ClearTimer(t.deadline, key)
		}
	}
	k.readPanes(k.state.TimerValue(), number)
	if list.tooLong() || list.inTree && 1<<k.top >= maxPanes { // or it would soon be too long again
		k.plantPanes(group, number, number>>k.top<<k.top)
	}
	hasNodes := list.inTree
	if hasNodes {
		k.readTree(group, number)
		list.inTree = k.sum.mark > number
	} else {
		k.sum.empty()
	}
	for _, p := range list.panes {
		k.loadPane(k.node, p)
		k.absorb(k.sum, k.node)
	}
	r, ok := k.result(number)
	if !ok {
		return
	}
	if k.retracts {
		k.publishEarly(k, k.windowKey(group, number))
	} else if !k.updates || k.changes.take(group, number) {
		k.emit(group, r)
	}
	if hasNodes {
		for level := range min(bits.TrailingZeros64(uint64(number+1)), k.top) + 1 { // the nodes that end here
			k.state.Delete(k.nodeAt(group, level, number))
		}
	}
	if k.sum.flags&hasList != 0 {
		k.sweepList(group, record.AppendTime(nil, r.start), k.windows.Start(number+1))
	}
	if k.sum.mark > number {
		k.putPanes(group, windowTag, number+1)
	}
}

// arm sees to it that a window closes whose accumulators are all in the tree.
func (k *hopping) arm(group []byte, number int64) {
	k.state.SetTimer(k.windows.End(number), k.at(group, windowTag, number))
}
