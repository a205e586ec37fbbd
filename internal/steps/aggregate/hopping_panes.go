package aggregate

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/steps/internal/window"
)

// A list has at most so many panes, and unless it has only one, so many bytes of them.
const maxPanes, maxPaneBytes = 32, 2 << 10

// pane is what some records add to the windows from that of its timer to a last one. It aliases the timer's value.
type pane struct {
	last         int64
	flags        flags
	accumulators []byte
}

// paneList is what a group has of a window. It is stored as whether the tree has more, and then the panes: each has its
// number of further windows, its flags and its accumulators.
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

// append writes the panes that reach a window.
func (l *paneList) append(dst []byte, number int64) []byte {
	dst = append(dst, 0)
	if l.inTree {
		dst[len(dst)-1] = 1
	}
	for _, p := range l.panes {
		if p.last >= number {
			dst = codec.AppendBytes(append(binary.AppendUvarint(dst, uint64(p.last-number)), byte(p.flags)), p.accumulators)
		}
	}
	return dst
}

// readPanes adds a window's stored list to k.panes.
func (k *hopping) readPanes(in codec.Reader, number int64) {
	list := &k.panes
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
	end := k.windows.End(s.from)
	if stored := k.state.GetTimer(end, k.at(group, arrivedTag, s.from)); stored != nil {
		k.readPanes(k.open(stored), s.from)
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
	k.value = list.append(append(k.value[:0], entryVersion), s.from)
	k.state.PutTimer(end, k.at(group, arrivedTag, s.from), k.value)
}
