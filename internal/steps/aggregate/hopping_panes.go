package aggregate

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/steps/internal/window"
)

// A timer carries at most so many panes, and unless it has only one, so many bytes of them.
const maxPanes, maxPaneBytes = 32, 2 << 10

// pane is what some records add to the windows from that of its timer to a last one. It aliases the timer's value.
type pane struct {
	last         int64
	flags        flags
	accumulators []byte
}

// paneList is the value of a hopping window's timer. That is a version, whether the tree has more of the window, and
// the panes: each has its number of further windows, its flags and its accumulators. An empty value leaves all to the tree.
type paneList struct {
	inTree bool
	panes  []pane
}

func (l *paneList) clear() { *l = paneList{panes: l.panes[:0]} }

func (l *paneList) tooLong() bool {
	size := 0
	for i := range l.panes {
		size += len(l.panes[i].accumulators)
	}
	return len(l.panes) > maxPanes || size > maxPaneBytes
}

// readPanes adds the value of a window's timer to k.panes.
func (k *hopping) readPanes(stored []byte, number int64) {
	list := &k.panes
	if len(stored) == 0 {
		list.inTree = true
		return
	}
	in := k.open(stored)
	if in.Byte() != 0 {
		list.inTree = true
	}
	for in.More() && in.Err() == nil {
		further := in.Uvarint()
		if further > window.MaxHops {
			in.Fail(codec.ErrBroken)
		}
		p := pane{last: number + int64(further), flags: flags(in.Byte()), accumulators: in.Bytes()}
		if in.Err() == nil {
			list.panes = append(list.panes, p)
		}
	}
	k.fail(in.Err())
}

// putPanes sets a window's timer, with those of k.panes that reach it.
func (k *hopping) putPanes(group []byte, tag byte, number int64) {
	value := append(k.value[:0], entryVersion, 0)
	if k.panes.inTree {
		value[1] = 1
	}
	for _, p := range k.panes.panes {
		if p.last >= number {
			value = codec.AppendBytes(append(binary.AppendUvarint(value, uint64(p.last-number)), byte(p.flags)), p.accumulators)
		}
	}
	k.value = value
	k.state.PutTimer(k.windows.End(number), k.at(group, tag, number), value)
}

// loadPane reads a pane into an entry. Final results have no use for its times.
func (k *hopping) loadPane(e *entry, p pane) {
	in := codec.Read(p.accumulators)
	k.readAccumulators(&in, e.accumulators)
	k.fail(in.Err())
	e.first = 0
	e.last = 0
	e.mark = p.last
	e.flags = p.flags
}

// plantPanes moves k.panes, which count from a window on, into the tree. start is as for plant.
func (k *hopping) plantPanes(group []byte, number, start int64) {
	for _, p := range k.panes.panes {
		k.loadPane(k.sum, p)
		k.plant(group, k.sum, span{number, p.last}, start)
	}
	k.panes.clear()
	k.panes.inTree = true
}

// gather merges k.share into the panes that wait for the first window of a span.
func (k *hopping) gather(group []byte, s span) {
	list := &k.panes
	list.clear()
	if stored := k.state.GetTimer(k.windows.End(s.from), k.at(group, arrivedTag, s.from)); stored != nil {
		k.readPanes(stored, s.from)
	}
	if at := slices.IndexFunc(list.panes, func(p pane) bool { return p.last == s.to }); at >= 0 {
		k.loadPane(k.node, list.panes[at])
		k.absorb(k.share, k.node)
		list.panes = slices.Delete(list.panes, at, at+1)
	}
	k.merged = k.appendAccumulators(k.merged[:0], k.share.accumulators)
	list.panes = append(list.panes, pane{last: s.to, flags: k.share.flags, accumulators: k.merged})
	if len(list.panes) > 1 && list.tooLong() {
		k.plantPanes(group, s.from, s.from)
	}
	k.putPanes(group, arrivedTag, s.from)
}
