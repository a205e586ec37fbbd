package aggregate

import (
	"bytes"

	"github.com/weirstream/weir/internal/step"
)

// Rearm implements step.Rearmer. Only a running aggregate has an Expiry.
func (r *receiver) Rearm(first []byte) error {
	rest, err := r.out.group.Read(first)
	if err == nil {
		r.state.SetTimer(step.Now, first[:len(first)-len(rest)])
	}
	return err
}

// rearm sets the timer of each group in a slot, from this one on. A group may so get a second timer, which does no harm:
// one that fires early only moves, and one that fires late finds the group gone.
func (k *running) rearm(group []byte) {
	for e := k.entry; group != nil; group = k.groupAfter(group) {
		k.work++
		if k.overBudget() {
			k.state.SetTimer(step.Now, group)
			return
		}
		if !k.load(e, group) { // only its items are left
			continue
		}
		k.state.SetTimer(e.last+k.ttl, group)
		if e.flags&armed == 0 {
			e.flags |= armed
			k.save(e, group)
		}
	}
}

// groupAfter returns the next group in a slot, or nil. It steps over a group's items, however many there are.
func (k *running) groupAfter(group []byte) (next []byte) {
	const pastTags = 0xff
	k.key = append(append(k.key[:0], group[step.SlotBytes:]...), pastTags)
	k.state.Scan(group[:step.SlotBytes], k.key, func(key, _ []byte) bool {
		rest, err := k.out.group.Read(key)
		k.fail(err)
		if err == nil {
			next = bytes.Clone(key[:len(key)-len(rest)])
		}
		return false
	})
	return next
}
