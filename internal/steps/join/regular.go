package join

import (
	"fmt"

	"github.com/weirstream/weir/internal/step"
)

// regular is the join without `within`.
//
// It stores the rows of both inputs under their join key. A change takes a row out of one side, puts one in, or both.
// Its probe visits the other side's rows, and emits the difference that the change makes to the results of each.
//
// The task gives it no further change until a probe is done, so the other side stands still under a probe that takes
// many transactions. The steps that follow wait for the epoch, so results need not be held back here.
type regular struct {
	*pairing
	ttl   int64
	modes step.Modes
}

// WithModes implements step.Adaptive.
func (j *regular) WithModes(modes step.Modes) step.Step {
	return &regular{pairing: j.pairing, ttl: j.ttl, modes: modes}
}

func (j *regular) Traits() step.Traits {
	extent := " over rows"
	if j.appendOnly() {
		extent = " over events"
	}
	t := j.traits(extent)
	t.Updates = j.keepsUnmatched(fromSide)
	t.OneRowAtATime = true
	t.Yields = true
	t.Replays = !j.appendOnly()
	t.Timed = j.ttl > 0 || j.appendOnly() // an append-only result must not lie behind the watermark
	if j.ttl > 0 {
		t.Expiry = fmt.Sprintf("ttl %d ms", j.ttl)
	}
	return t
}

// takesEvents reports whether an input is append-only.
func (j *regular) takesEvents(s side) bool {
	return [...]step.Mode{fromSide: j.modes.In, withSide: j.modes.With}[s] == step.AppendOnly
}

// takesWindows reports whether an input has updating results of windows.
func (j *regular) takesWindows(s side) bool {
	return [...]step.Contents{fromSide: j.modes.InHas, withSide: j.modes.WithHas}[s].Windows
}

// appendOnly reports whether the output is.
func (j *regular) appendOnly() bool {
	return j.takesEvents(fromSide) && j.takesEvents(withSide) && !j.keepsUnmatched(fromSide)
}

func (j *regular) expires(s side) bool { return j.ttl > 0 && j.takesEvents(s) }

// emitsOnce reports whether a `from` record's first match is all that matters of it. It is stored only until then.
func (j *regular) emitsOnce() bool { return j.kind == Semi && j.appendOnly() }

// countsMatches reports whether a side's rows each store their number of matches. Without `where`, that is the number
// of rows on the other side.
func (j *regular) countsMatches(s side) bool { return j.where != nil && j.tracksMatches(s) }

// isUnique reports whether a side's rows are stored under their row keys. They then have no copies, and an update
// overwrites its row.
func (j *regular) isUnique(s side) bool {
	return [...]bool{fromSide: j.modes.InUnique, withSide: j.modes.WithUnique}[s]
}

// needsNoRead reports whether a retraction that brings its row can be applied without the stored one. A join that takes
// events cannot be rebuilt, and so may have started without the row.
func (j *regular) needsNoRead(s side) bool {
	return j.isUnique(s) && !j.countsMatches(s) && !j.takesEvents(s.other())
}

// isManyToOne reports whether the `from` rows refer to the key of a `with` row, and nothing depends on their number.
func (j *regular) isManyToOne() bool {
	return j.isUnique(fromSide) && j.kind != Outer && j.modes.WithByKey && j.keys[withSide].IsKey() && !j.keys[fromSide].IsKey()
}

// keyedByFrom reports whether a `from` row has at most one result, which its own key then identifies.
func (j *regular) keyedByFrom() bool {
	return !j.emitsPairs() || j.kind != Outer && j.modes.WithByKey && j.keys[withSide].IsKey()
}
