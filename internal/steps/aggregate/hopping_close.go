package aggregate

import (
	"bytes"
	"math/bits"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// maxCarriedBytes is the size at which a timer takes no further group.
const maxCarriedBytes = 4 << 10

// carried is the value of a window's timer, behind its version: the panes that the window before has handed on, for
// successive groups of a slot. The timer's key has the first of them. Each group and each list of panes has a length.
type carried []byte

// first returns a nil group at the end.
func (k *hopping) first(c carried) (group, panes []byte, rest carried) {
	if len(c) == 0 {
		return nil, nil, nil
	}
	in := codec.Read(c)
	group = in.Bytes()
	panes = in.Bytes()
	if len(group) < step.SlotBytes {
		in.Fail(codec.ErrBroken)
	}
	if in.Err() != nil {
		k.fail(in.Err())
		return nil, nil, nil
	}
	return group, panes, in.Rest()
}

// carry sets a window's timer, unless there is nothing to carry.
func (k *hopping) carry(number int64, c carried) {
	if group, _, _ := k.first(c); group != nil {
		k.value = append(append(k.value[:0], entryVersion), c...)
		k.state.PutTimer(k.windows.End(number), k.at(group, windowTag, number), k.value)
	}
}

// closeGroups closes a window for the group whose timer is firing, and for as many of the slot's next groups as one call
// may. It merges two ordered lists: the groups that were carried, and the timers that are due.
func (k *hopping) closeGroups(group []byte, t timer) {
	k.waiting = nil
	k.onward = k.onward[:0]
	k.panes.clear()
	k.accept(t, k.state.TimerValue())
	for group != nil {
		if deadline, key, ok := k.state.NextTimer(); ok && deadline == t.deadline && bytes.Equal(key, k.at(group, windowTag, t.number)) {
			k.accept(timer{tag: windowTag}, k.state.TakeTimer())
		}
		if first, panes, rest := k.first(k.waiting); bytes.Equal(first, group) {
			k.readPanes(codec.Read(panes), t.number)
			k.waiting = rest
		}
		k.close(group, t.number)
		k.panes.clear()
		if k.updates || k.overBudget() || len(k.onward) >= maxCarriedBytes { // an update may set any group's own timer
			break
		}
		group = k.nextGroup(group[:step.SlotBytes], t)
	}
	k.carry(t.number, k.waiting)
	k.carry(t.number+1, k.onward)
}

// accept takes in the value of a timer of the group that is to close next.
func (k *hopping) accept(t timer, value []byte) {
	if len(value) == 0 {
		k.panes.inTree = true
		return
	}
	in := k.open(value)
	if t.tag == arrivedTag {
		k.readPanes(in, t.number)
		return
	}
	if len(k.waiting) > 0 { // the groups of two timers overlap
		in.Fail(codec.ErrBroken)
	}
	k.fail(in.Err())
	k.waiting = in.Rest()
}

// nextGroup returns nil if a slot has no further group in the window, or another kind of timer must fire first.
func (k *hopping) nextGroup(slot []byte, closing timer) []byte {
	first, _, _ := k.first(k.waiting)
	deadline, key, ok := k.state.NextTimer()
	switch {
	case ok && deadline < closing.deadline:
		return nil
	case !ok || deadline > closing.deadline || !bytes.HasPrefix(key, slot):
		return first
	case first != nil && bytes.Compare(first, key) < 0 && !bytes.HasPrefix(key, first):
		return first
	}
	group, t := k.readTimer(deadline, key)
	if k.err != nil || t.tag != arrivedTag && (t.tag != windowTag || first != nil) {
		return nil
	}
	k.accept(t, k.state.TakeTimer())
	return group
}

// close emits the window of one group, whose panes are k.panes, and adds what reaches further to k.onward.
func (k *hopping) close(group []byte, number int64) {
	list := &k.panes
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
		k.value = list.append(k.value[:0], number+1)
		k.onward = codec.AppendBytes(codec.AppendBytes(k.onward, group), k.value)
	}
}
