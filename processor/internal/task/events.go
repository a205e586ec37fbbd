package task

import (
	"slices"

	"github.com/weirstream/weir/internal/step"
)

// changeHolder is a stateless step that holds the records of a change until that is over.
type changeHolder struct {
	at    *binding
	flush func()
}

// sequenceBits is the room for step.Env.Sequence within a millisecond.
const sequenceBits = 20

// equipForEvents adds to env what a step needs to make events of changes.
func (b *builder) equipForEvents(env *step.Env, at *binding) {
	t := b.Task
	env.BetweenChanges = func(flush func()) {
		t.changeHolders = slices.Insert(t.changeHolders, 0, changeHolder{at, flush}) // steps are built last first
	}
	env.Watermark = func() int64 { return t.Watermarks.reached }
	var sequence uint64
	env.Sequence = func() uint64 {
		sequence = max(sequence+1, uint64(max(t.now, 0))<<sequenceBits)
		return sequence
	}
}

// endChange has the stage's steps emit what they hold of the last change.
func (s *stage) endChange() {
	for _, h := range s.changeHolders {
		if h.at.stage == s {
			h.flush()
		}
	}
}
