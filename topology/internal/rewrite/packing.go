package rewrite

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// pruneRows has the steps that store retractable rows keep only the fields that are read. An edit that reads another
// field must rebuild such a step, so one that cannot be rebuilt keeps all.
//
// It is no optional rewrite, since stored rows outlive a run.
func pruneRows(g *graph.Graph) {
	replayable := replayableInputs(g)
	rebuildable := map[*graph.Node]bool{}
	reads := map[graph.Edge]fieldReads{}
	for _, n := range slices.Backward(g.Nodes) {
		t := n.Traits
		after := fieldReads{}
		rebuildable[n] = canRefill(n, replayable[n])
		for _, e := range n.Readers() {
			if e.Sink != nil {
				after.whole = true
				continue
			}
			after.merge(reads[graph.Edge{Node: e.Node, With: e.With}])
			rebuildable[n] = rebuildable[n] && rebuildable[e.Node]
		}
		prunes := t.Prunes && rebuildable[n]
		in := after.before(t)
		in.whole = in.whole || t.Stores && !prunes
		reads[graph.Edge{Node: n}] = in
		if prunes && !in.whole {
			n.Packing.Fields = in.list(g.Fields)
		}
		if t.With != nil {
			with := after.underAs(t)
			with.whole = with.whole || !prunes
			reads[graph.Edge{Node: n, With: true}] = with
			if !with.whole {
				n.WithPacking.Fields = with.list(g.Fields)
			}
		}
	}
}

// canRefill reports whether a step can start empty and get its rows again, without the edit being refused.
func canRefill(n *graph.Node, inputsReplay bool) bool {
	t := n.Traits
	if _, keyed := n.Step.(step.Keyed); !keyed {
		return !t.EndsUpdates
	}
	// A step that only passes rows on hides from the one before it which keys a sink has, unless it stores those keys.
	return inputsReplay && t.Replays && (!t.PassesUpserts || !n.InFile())
}

// replayableInputs says for each step whether all its inputs are retractions that the nearest keyed steps can replay.
func replayableInputs(g *graph.Graph) map[*graph.Node]bool {
	replayable := map[*graph.Node]bool{}
	for _, n := range g.Nodes {
		replayable[n] = true
	}
	for _, source := range g.Sources {
		for _, e := range source.Readers {
			replayable[e.Node] = false
		}
	}
	for _, n := range g.Nodes {
		replays := replayable[n]
		if _, keyed := n.Step.(step.Keyed); keyed {
			replays = n.Traits.Replays
		}
		for _, e := range n.Readers() {
			replayable[e.Node] = replayable[e.Node] && replays && n.Modes.Out == step.Retractions
		}
	}
	return replayable
}

// fieldReads is what may be read of a record: all of it, or the paths that start at each field.
type fieldReads struct {
	whole bool
	paths map[string][]expr.Path
}

func (r *fieldReads) add(path expr.Path) {
	if r.paths == nil {
		r.paths = map[string][]expr.Path{}
	}
	known := r.paths[path[0].Name]
	if !slices.ContainsFunc(known, func(other expr.Path) bool { return slices.Equal(other, path) }) {
		r.paths[path[0].Name] = append(known, path)
	}
}

func (r *fieldReads) addExprs(exprs []*expr.Expr) {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		r.whole = r.whole || e.Whole()
		for _, path := range e.Paths() {
			if slices.ContainsFunc(e.Fields(), func(use expr.Use) bool { return use.Field.Name == path[0].Name }) {
				r.add(path)
			}
		}
	}
}

func (r *fieldReads) merge(other fieldReads) {
	r.whole = r.whole || other.whole
	for _, paths := range other.paths {
		for _, path := range paths {
			r.add(path)
		}
	}
}

func (r *fieldReads) forget(fields []*record.Field) {
	for _, f := range fields {
		delete(r.paths, f.Name)
	}
}

// before returns what is read of a step's first input, given what is read of its output.
func (r fieldReads) before(t step.Traits) fieldReads {
	in := fieldReads{whole: t.Opaque || len(t.Body) > 0}
	if !t.Replaces {
		in.merge(r)
		in.forget(slices.Concat(t.Sets, t.Drops))
	}
	var own fieldReads
	own.addExprs(t.Reads)
	own.forget(t.Binds)
	in.merge(own)
	in.addExprs(t.Key) // a key is evaluated before any name is bound
	return in
}

// underAs returns what is read of a step's second input, given what is read of its output.
func (r fieldReads) underAs(t step.Traits) (with fieldReads) {
	with.addExprs(t.With.Reads)
	if t.With.As == nil {
		return with
	}
	var pair fieldReads
	pair.addExprs(t.Reads)
	if slices.Contains(t.Sets, t.With.As) {
		pair.merge(r)
	}
	with.whole = with.whole || pair.whole
	for _, path := range pair.paths[t.With.As.Name] {
		if len(path) > 1 && path[1].Kind == expr.Member {
			with.add(path[1:])
		} else {
			with.whole = true
		}
	}
	return with
}

// list returns the fields by name, since their columns change with the layout of the file. It is never nil.
func (r fieldReads) list(fields *record.Fields) []*record.Field {
	list := []*record.Field{}
	for _, name := range slices.Sorted(maps.Keys(r.paths)) {
		list = append(list, fields.Named(name))
	}
	return list
}

// shortenMetadata has the steps that store retractable rows leave out the name of the topic that those came from.
//
// That topic changes only with what precedes the step. A step may then read its old rows once more for their keys, and
// so one that itself reads $topic spells it out.
func shortenMetadata(g *graph.Graph) {
	topics := map[*graph.Node]string{}
	for _, source := range g.Sources {
		if rows := source.Rows(); rows != nil {
			topics[rows] = source.Topic
		}
	}
	for _, n := range g.Nodes {
		t := n.Traits
		if t.Replays && (t.Prunes || !n.InFile()) && !slices.ContainsFunc(t.Reads, readsTopic) {
			n.Packing.Topic = topics[n]
		}
		n.WithPacking.Anonymous = t.Prunes && t.With != nil && !t.With.Alone && n.Modes.With == step.Retractions
		if t.CreatesRecords || n.Modes.Out != step.Retractions || topics[n] == "" {
			continue
		}
		for _, e := range n.Readers() {
			if e.Node != nil && !e.With && (topics[e.Node] == "" || topics[n] < topics[e.Node]) {
				topics[e.Node] = topics[n]
			}
		}
	}
}

func readsTopic(e *expr.Expr) bool {
	return slices.ContainsFunc(e.Paths(), func(path expr.Path) bool { return path[0].Name == "$topic" })
}
