package topics

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// Sink is the record of a topic to which updating streams are written.
type Sink struct {
	// Keys has a digest of the key of each of its sinks, where a step stores their rows.
	Keys  []string `json:"keys,omitempty"`
	Feeds []Feed   `json:"feeds"`
}

// Feed is the way that the rows of one stateful step, their origin, take to a topic.
type Feed struct {
	// Origin is that step's stored name, and Rows stands for its text and its inputs.
	Origin string `json:"origin"`
	Rows   string `json:"rows"`
	// Upserts says that it sends no retractions.
	Upserts bool `json:"upserts,omitempty"`
	// Key stands for how the Kafka key is made of the origin's fields.
	Key string `json:"key"`
	// Path has an element for the origin and for each later step that all its rows pass. Each stands for everything up to that step.
	Path []string `json:"path"`
	// Multiplied counts the elements of Path up to the last that gives rows other keys.
	Multiplied int `json:"multiplied,omitempty"`
	// Filter stands for all that decides which rows arrive.
	Filter string `json:"filter"`
}

func (s Sink) takesRetractions() bool {
	return slices.ContainsFunc(s.Feeds, func(f Feed) bool { return !f.Upserts })
}

func (s Sink) agreed() (lines []string) {
	for _, f := range s.Feeds {
		if !f.Upserts {
			lines = append(lines, digest(f.Origin, f.Key, f.Filter))
		}
	}
	return lines
}

// path is a Feed as far as some step. Paths share their slices and maps, so those are never changed.
type path struct {
	origin     *graph.Node
	steps      []*graph.Node // those of Feed.Path
	digests    []string
	multiplied int
	filter     string
	// fields has, for each field that a step has set, what it was made of.
	fields map[*record.Field]string
	// stores has the last stateful steps on the way.
	stores []*graph.Node
	// key is Feed.Key, and keyIsFixed says that it is the same in all versions of a row.
	key        string
	keyIsFixed bool
}

func (p path) digest() string { return p.digests[len(p.digests)-1] }

// trace says what an expression's value is made of, in terms of the origin's fields.
func (p path) trace(e *expr.Expr) string {
	if f := e.Field(); f != nil {
		return cmp.Or(p.fields[f], f.Name)
	}
	parts := []string{e.String()}
	for _, use := range e.Fields() {
		parts = append(parts, p.trace(expr.OfField(use.Field)))
	}
	return digest(parts)
}

// then adds an element to the path.
func (p path) then(node *graph.Node, what ...any) path {
	p.steps = append(slices.Clip(p.steps), node)
	p.digests = append(slices.Clip(p.digests), digest(p.digest(), what))
	return p
}

// byBranch says by which of its outputs the last step passes the rows on.
func (p path) byBranch(branch int) path {
	p.filter = digest(p.digest(), branch)
	p.digests = append(slices.Clone(p.digests[:len(p.digests)-1]), p.filter)
	return p
}

// through follows a step that passes the rows on.
func (p path) through(node *graph.Node, text string) path {
	t := node.Traits
	after := p.then(node, text)
	after.filter = after.digest()
	if fallible, assigns := fallibleAssignments(t); assigns && len(fallible) == 0 {
		after.filter = p.filter
	} else if assigns {
		after.filter = digest(p.digest(), fallible)
	}
	if t.Multiplies || t.Opaque {
		after.multiplied = len(after.digests)
	}
	if isKeyed(node) {
		after.stores = []*graph.Node{node}
	}
	after.fields = maps.Clone(p.fields)
	for _, f := range t.Sets {
		after.fields[f] = text
		if e := t.Copies[f]; e != nil {
			after.fields[f] = p.trace(e)
		}
	}
	return after
}

// fallibleAssignments reports whether a step only sets and drops fields. Such a step drops a row only where an expression
// fails, so it returns those that can: all but plain fields and constants.
func fallibleAssignments(t step.Traits) (fallible []string, assigns bool) {
	if len(t.Sets)+len(t.Drops) == 0 || len(t.Copies) != len(t.Sets) || len(t.Body) > 0 || t.Opaque || t.Multiplies {
		return nil, false
	}
	for _, e := range t.Copies {
		if e.Field() == nil && (len(e.Paths()) > 0 || len(e.Fields()) > 0 || e.Whole()) {
			fallible = append(fallible, e.String())
		}
	}
	slices.Sort(fallible)
	return fallible, true
}

// merge joins two ways from one origin. Only the steps that both pass stay in the path.
func (p path) merge(other path) path {
	both := p
	shared := max(sharedLength(p.digests, other.digests), 1)
	both.steps = p.steps[:shared]
	both.digests = p.digests[:shared]
	both = both.then(both.steps[shared-1], sorted(p.digest(), other.digest()))
	both.multiplied = max(p.multiplied, other.multiplied)
	if both.multiplied > shared {
		both.multiplied = math.MaxInt32 // tombstones would start before the ways part, whatever the edit
	}
	both.filter = digest(sorted(p.filter, other.filter))
	both.stores = slices.Concat(p.stores, other.stores)
	both.fields = maps.Clone(p.fields)
	for _, fields := range []map[*record.Field]string{p.fields, other.fields} {
		for f := range fields {
			both.fields[f] = either(p.trace(expr.OfField(f)), other.trace(expr.OfField(f)))
		}
	}
	both.key = either(p.key, other.key)
	both.keyIsFixed = p.keyIsFixed && other.keyIsFixed
	return both
}

func sorted(texts ...string) []string { return slices.Sorted(slices.Values(texts)) }

func either(a, b string) string { return strings.Join(slices.Compact(sorted(a, b)), " or ") }

// sharedLength returns how many first elements two paths have in common.
func sharedLength(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// addPath keeps one path for each origin.
func addPath(paths []path, p path) []path {
	at := slices.IndexFunc(paths, func(other path) bool { return other.origin == p.origin })
	if at < 0 {
		return append(paths, p)
	}
	paths[at] = paths[at].merge(p)
	return paths
}

// paths returns those that end in each topic. A step that stores rows for sinks is no part of them.
func (l *lineage) paths() map[string][]path {
	after := map[*graph.Node][]path{}
	arriving := func(inputs []input) (paths []path) {
		for _, in := range inputs {
			for _, p := range after[in.from] {
				if len(in.from.Outputs) > 1 {
					p = p.byBranch(in.branch)
				}
				paths = addPath(paths, p)
			}
		}
		return paths
	}
	for _, node := range l.graph.Nodes {
		text := l.textOf(node)
		switch {
		case node.Modes.Out == step.AppendOnly:
		case !passesRowsOn(node):
			only := []*graph.Node{node}
			after[node] = []path{{origin: node, steps: only, stores: only, digests: []string{text}, filter: text, fields: map[*record.Field]string{}}}
		case isKeyed(node):
			text = l.outputOf(node)
			fallthrough
		default:
			for _, p := range arriving(l.inputs[reader{node: node}]) {
				after[node] = append(after[node], p.through(node, text))
			}
		}
	}
	byTopic := map[string][]path{}
	for _, sink := range l.graph.Sinks {
		for _, p := range arriving(l.inputsOfSink(sink)) {
			byTopic[sink.Topic] = addPath(byTopic[sink.Topic], p.endingIn(sink))
		}
	}
	return byTopic
}

func (p path) endingIn(sink *graph.Sink) path {
	var parts []string
	for _, e := range sink.KeyParts {
		parts = append(parts, p.trace(e))
	}
	p.key = digest(parts, keyFormatOf(sink))
	p.keyIsFixed = sink.Key == nil || sink.KeyIdentifies
	return p
}

func keyFormatOf(sink *graph.Sink) string {
	schema := ""
	if sink.Keys.Schema != nil {
		schema = sink.Keys.Schema.Text()
	}
	return digest(sink.Keys.Codec, sink.Keys.Subject, schema)
}

// inputsOfSink returns those that the file gives a sink, whatever the planner has put between.
func (l *lineage) inputsOfSink(sink *graph.Sink) []input {
	inputs := slices.DeleteFunc(slices.Clone(l.inputs[reader{topic: sink.Topic}]), func(in input) bool { return in.Sink != sink })
	store := inputs[0].from
	if store == nil || topicOf(store) == "" {
		return inputs
	}
	stored := l.inputs[reader{node: store}]
	if len(store.Outputs) == 1 {
		return stored
	}
	gatherer := slices.IndexFunc(stored, func(in input) bool { return in.Merge == inputs[0].branch+1 })
	return l.inputs[reader{node: stored[gatherer].from}]
}

func (l *lineage) feedOf(p path) Feed {
	return Feed{
		Origin: l.graph.StoredName(p.origin), Rows: digest(l.textOf(p.origin), l.inputsOf(p.origin)), Upserts: p.origin.Modes.Out == step.Upserts,
		Key: p.key, Path: p.digests, Multiplied: p.multiplied, Filter: p.filter,
	}
}

// sinks returns Manifest.Sinks, which is nil without updating streams.
func (l *lineage) sinks() (sinks map[string]Sink) {
	for topic, paths := range l.paths() {
		var sink Sink
		for _, p := range paths {
			sink.Feeds = append(sink.Feeds, l.feedOf(p))
		}
		slices.SortFunc(sink.Feeds, func(a, b Feed) int { return strings.Compare(a.Origin, b.Origin) })
		if store := l.storeOf(topic); store != nil {
			for _, e := range store.Readers() {
				sink.Keys = append(sink.Keys, digest(spell(e.Sink.Key), keyFormatOf(e.Sink)))
			}
		}
		sinks = with(sinks, topic, sink)
	}
	return sinks
}

// storeOf returns the step that stores a topic's rows, or nil.
func (l *lineage) storeOf(topic string) *graph.Node {
	for _, in := range l.inputs[reader{topic: topic}] {
		if in.from != nil && topicOf(in.from) == topic {
			return in.from
		}
	}
	return nil
}
