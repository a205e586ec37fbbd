package check

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/step"
)

// changes is what the file tells of the updates among a stream's records. It is zero where there are none.
type changes struct {
	// shuffles has an entry for each source or step whose updates are in the stream: the last lookup that has shuffled
	// them since, or nil. It is shared between streams, and so is never changed.
	shuffles map[*part]*part
	// identity has a bit for each column that is the same in all updates of a row.
	identity *big.Int
	// repeated says that one update can have become several records, which only stay together within a task.
	repeated bool
}

func changesOf(origin *part, identity *big.Int) changes {
	return changes{shuffles: map[*part]*part{origin: nil}, identity: identity}
}

func (c changes) any() bool { return len(c.shuffles) > 0 }

// identifies reports whether an expression has one value for all updates of a row.
func (c changes) identifies(e *expr.Expr) bool {
	varies := func(use expr.Use) bool { return c.identity.Bit(use.Field.Column) == 0 }
	readsMetadata := func(path expr.Path) bool { return strings.HasPrefix(path[0].Name, "$") && path[0].Name != "$key" }
	return c.any() && !slices.ContainsFunc(e.Fields(), varies) && !slices.ContainsFunc(e.Paths(), readsMetadata)
}

// mergeChanges returns the updates of several inputs together. It reports those of one row that come by different
// shuffles, since they could arrive in either order.
func (c *checker) mergeChanges(reader *part, inputs []input) (all changes) {
	for _, in := range inputs {
		if in.part.output == nil || !in.part.output.changes.any() {
			continue
		}
		next := in.part.output.changes
		if !all.any() {
			all = next
			continue
		}
		all.shuffles = maps.Clone(all.shuffles)
		all.identity = new(big.Int).And(all.identity, next.identity)
		all.repeated = all.repeated || next.repeated
		var reordering *part
		for origin, lookup := range next.shuffles {
			other, known := all.shuffles[origin]
			if known && other != lookup {
				reordering = earliest(reordering, lookup, other)
			}
			all.repeated = all.repeated || known
			all.shuffles[origin] = lookup
		}
		if reordering != nil {
			c.report.Errorf(reader.At, "the updates of one row come here both through the shuffle of %s and past it, so an older one "+
				"could come last; give that lookup's table table: global", reordering.Label)
		}
	}
	return all
}

// checkSinkUpdates treats the sinks of one topic as a merge, and finds out whose keys identify their rows.
func (c *checker) checkSinkUpdates() {
	inputs := map[string][]input{}
	last := map[string]*part{}
	for _, pt := range c.sinks {
		topic := pt.Sink.Topic
		inputs[topic] = append(inputs[topic], pt.inputs...)
		last[topic] = pt
	}
	for _, pt := range c.sinks {
		if last[pt.Sink.Topic] == pt {
			c.mergeChanges(pt, inputs[pt.Sink.Topic])
		}
		pt.keyIdentifies = pt.Sink.Key != nil && !slices.ContainsFunc(pt.inputs, func(in input) bool {
			out := in.part.output
			return out != nil && out.changes.any() && !out.changes.identifies(pt.Sink.Key)
		})
	}
}

// earliest returns the part that stands first in the file, of those that are not nil.
func earliest(parts ...*part) *part {
	parts = slices.DeleteFunc(parts, func(pt *part) bool { return pt == nil })
	return slices.MinFunc(parts, func(a, b *part) int { return a.At.Line - b.At.Line })
}

// through returns the updates in a step's output.
func (c changes) through(pt *part) changes {
	t := pt.Node.Traits
	switch {
	case t.Updates:
		return changesOf(pt, columns(t.Identity))
	case !c.any() || !passesUpdates(pt):
		return changes{}
	}
	after := changes{shuffles: c.shuffles, identity: new(big.Int), repeated: c.repeated || t.Multiplies}
	if !t.Opaque {
		after.identity.AndNot(c.identity, columns(t.Sets))
	}
	for field, e := range t.Copies {
		if c.identifies(e) {
			after.identity.SetBit(after.identity, field.Column, 1)
		}
	}
	if pt.IsKeyed() {
		after.shuffles = map[*part]*part{}
		for origin := range c.shuffles {
			after.shuffles[origin] = pt
		}
	}
	return after
}

// passesUpdates reports whether a step hands on updates as updates. Any other takes each for an event.
func passesUpdates(pt *part) bool {
	_, stateless := pt.Node.Step.(step.Stateless)
	with := pt.Node.Traits.With
	return stateless || with != nil && with.Table
}

// checkOrder refuses to send the updates of one row through different shards, where they could overtake each other.
func (c *checker) checkOrder(pt *part, in *stream) {
	t := pt.Node.Traits
	varies := func(key *expr.Expr) bool { return !in.changes.identifies(key) }
	if !in.changes.any() || t.NeedsInserts || !pt.IsKeyed() {
		return
	}
	const useGlobal = "give the table table: global"
	const reordered = "this %s shuffles the updates of %s by a value that an update can change, so an older one could come out last; %s"
	varying := slices.ContainsFunc(t.Key, varies)
	switch {
	case varying && t.With != nil:
		c.report.Errorf(pt.KindAt, reordered, pt.Node.Kind, in.updates.Label, useGlobal+", or write key: $key if the two are keyed alike")
	case varying && in.updates.Source != nil:
		c.report.Errorf(pt.KindAt, reordered, pt.Node.Kind, in.updates.Label, "write by: {key: $key}, or give that source as_events: true")
	case varying:
		c.report.Errorf(pt.KindAt, reordered, pt.Node.Kind, in.updates.Label, "write by: {key: $key}")
	case in.changes.repeated && t.With != nil:
		c.report.Errorf(pt.KindAt, "one update of %s can be several records here, and after this %s's shuffle the tombstone for one "+
			"could delete another; %s", in.updates.Label, pt.Node.Kind, useGlobal)
	}
}
