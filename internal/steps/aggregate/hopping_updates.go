package aggregate

import (
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/keyset"
)

// maxChanges bounds the updates of hopping windows that wait for the end of a batch, where all are emitted in one call.
// Further ones are left to timers.
const maxChanges = 100_000

// changes holds the windows that have an update to emit.
type changes struct {
	groups  keyset.Set
	windows []spans // by group
	count   int64
}

// take forgets a window that is closing, and reports whether it had changed. No earlier one is left by then.
func (c *changes) take(group []byte, number int64) bool {
	if !c.groups.Has(group) {
		return false
	}
	n, _ := c.groups.Add(group)
	set := c.windows[n]
	if len(set) == 0 || set[0].from != number {
		return false
	}
	set[0].from++
	if set[0].from > set[0].to {
		c.windows[n] = set[1:]
	}
	return true
}

// change notes that some windows have changed, and sees to it that they close.
func (k *hopping) change(group []byte, s span) {
	c := &k.changes
	n, fresh := c.groups.Add(group)
	if fresh {
		c.windows = extend(c.windows, 1)
		c.windows[n] = c.windows[n][:0]
	}
	k.gaps = c.windows[n].lacks(k.gaps[:0], s)
	for _, gap := range k.gaps {
		k.arm(group, gap.from)
		if c.count >= maxChanges {
			k.state.SetTimer(step.Now, k.atSpan(group, updateTag, gap))
		} else {
			c.windows[n] = c.windows[n].with(gap)
			c.count = c.count + gap.to - gap.from + 1
		}
	}
}

func (k *hopping) emitUpdate(group []byte, number int64) {
	k.readTree(group, number)
	if r, ok := k.result(number); ok {
		k.emit(group, r)
	}
}

func (k *hopping) emitOverflow(group []byte, s span) {
	for ; s.from <= s.to && !k.overBudget(); s.from++ {
		k.emitUpdate(group, s.from)
		k.work += k.top // for the nodes that were not there
	}
	if s.from <= s.to {
		k.state.SetTimer(step.Now, k.atSpan(group, updateTag, s))
	}
}

func (k *hopping) flush() {
	c := &k.changes
	for n, set := range c.windows {
		for _, s := range set {
			for number := s.from; number <= s.to; number++ {
				k.emitUpdate(c.groups.Key(n), number)
			}
		}
	}
	c.groups.Clear()
	c.windows = c.windows[:0]
	c.count = 0
}

// rememberWindows is change for a step that emits retractions. It is called before the windows change.
func (k *hopping) rememberWindows(group []byte, s span) {
	k.arm(group, s.from)
	for number := s.from; number <= s.to; number++ {
		k.remember(k, k.windowKey(group, number))
	}
}

// windowKey returns what the publisher knows a window by. It is valid until the next call.
func (k *hopping) windowKey(group []byte, number int64) []byte {
	k.window = appendKey(k.window[:0], group, windowTag, number)
	return k.window
}

func (k *hopping) current(key []byte) (group []byte, r *result) {
	group, number := splitWindowKey(key)
	var ok bool
	k.readTree(group, number)
	k.now, ok = k.result(number)
	if !ok {
		return group, nil
	}
	return group, &k.now
}
