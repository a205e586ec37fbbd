package topics

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
)

// lineage says where the rows of a graph's updating streams come from, and by way of which steps. Its digests are stored.
type lineage struct {
	graph   *graph.Graph // with its stored names
	inputs  map[reader][]input
	digests map[*graph.Node]string
}

// reader is a step, or all the sinks of a topic.
type reader struct {
	node  *graph.Node
	topic string
}

func readerOf(e *graph.Edge) reader {
	if e.Sink != nil {
		return reader{topic: e.Sink.Topic}
	}
	return reader{node: e.Node}
}

// input is an edge, with the source or the step's branch at which it starts.
type input struct {
	*graph.Edge
	source *graph.Source
	from   *graph.Node
	branch int
}

func (in input) mode() step.Mode {
	if in.from == nil {
		return step.AppendOnly
	}
	return in.from.Modes.Out
}

func traceLineage(g *graph.Graph) *lineage {
	l := &lineage{graph: g, inputs: map[reader][]input{}, digests: map[*graph.Node]string{}}
	add := func(edges []graph.Edge, in input) {
		for i := range edges {
			in.Edge = &edges[i]
			if !in.ToLookup() {
				l.inputs[readerOf(in.Edge)] = append(l.inputs[readerOf(in.Edge)], in)
			}
		}
	}
	for _, source := range g.Sources {
		add(source.Readers, input{source: source})
	}
	for _, node := range g.Nodes {
		for branch, edges := range node.Outputs {
			add(edges, input{from: node, branch: branch})
		}
	}
	return l
}

func isKeyed(node *graph.Node) bool {
	_, keyed := node.Step.(step.Keyed)
	return keyed
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", fmt.Sprintln(parts...)))
	return fmt.Sprintf("%x", sum[:8])
}

// sourceOf returns the source whose rows a step stores, or nil.
func (l *lineage) sourceOf(node *graph.Node) *graph.Source {
	if inputs := l.inputs[reader{node: node}]; node.Added != "" && node.Traits.Updates && len(inputs) == 1 {
		return inputs[0].source
	}
	return nil
}

// topicOf returns the topic whose rows a step stores for its sinks, or nothing.
func topicOf(node *graph.Node) string {
	if node.Kind == upsertKind {
		return node.Outputs[0][0].Sink.Topic
	}
	return ""
}

// upsertKind is the Kind of the step that the planner puts before a sink.
const upsertKind = "upsert"

// inputsOf stands for all that lies between a stateful step and the stateful steps whose retractions it takes, and for
// the fields that it keeps of them, or for how the rows of its source are read. It is empty for any other step.
func (l *lineage) inputsOf(node *graph.Node) string {
	if s := l.sourceOf(node); s != nil {
		return digest(s.Topic, s.Values.Codec, s.Keys.Codec, s.Debezium, spell(s.Key), spell(s.Time), s.TimeUnit, s.Zone)
	}
	var inputs []string
	for _, in := range l.inputs[reader{node: node}] {
		if in.mode() == step.Retractions {
			inputs = append(inputs, digest(l.outputOf(in.from), in.branch, in.Merge, in.With))
		}
	}
	if len(inputs) == 0 {
		return ""
	}
	slices.Sort(inputs)
	return digest(inputs) + keptFields(node)
}

// fieldsMark stands, in what inputsOf returns, before the digest of the fields that a step keeps.
const fieldsMark = "/"

// keptFields is empty for a step that stores whole rows.
func keptFields(node *graph.Node) string {
	from := node.Packing.FieldNames()
	with := node.WithPacking.FieldNames()
	if from == nil && with == nil {
		return ""
	}
	return fieldsMark + digest(fmt.Sprintf("%#v %#v", from, with))
}

// withoutFields returns the part of what inputsOf gave that is about the steps before.
func withoutFields(inputs string) string {
	steps, _, _ := strings.Cut(inputs, fieldsMark)
	return steps
}

func spell(e *expr.Expr) string {
	if e == nil {
		return ""
	}
	return e.String()
}

func (l *lineage) outputOf(node *graph.Node) string {
	if l.digests[node] == "" {
		before := l.graph.StoredName(node)
		if !isKeyed(node) {
			before = l.inputsOf(node)
		}
		l.digests[node] = digest(l.textOf(node), before)
	}
	return l.digests[node]
}

// textOf stands for what a step does to a row.
func (l *lineage) textOf(node *graph.Node) string {
	var tables []string
	for _, name := range node.Traits.Globals {
		table := l.graph.Sources[slices.IndexFunc(l.graph.Sources, func(s *graph.Source) bool { return s.Name == name })]
		tables = append(tables, digest(table.Topic, spell(table.Key)))
	}
	return digest(node.Kind, node.Text, tables)
}

// walkBack visits the inputs of a reader, and those of each step for which visit returns true.
func (l *lineage) walkBack(r reader, visit func(input) bool) {
	seen := map[*graph.Node]bool{}
	for left := slices.Clone(l.inputs[r]); len(left) > 0; left = left[1:] {
		if in := left[0]; visit(in) && in.from != nil && !seen[in.from] {
			seen[in.from] = true
			left = append(left, l.inputs[reader{node: in.from}]...)
		}
	}
}

// storesBefore returns the nearest stateful steps whose retractions reach a reader.
func (l *lineage) storesBefore(r reader) (stores []*graph.Node) {
	l.walkBack(r, func(in input) bool {
		if in.mode() != step.Retractions {
			return false
		}
		if isKeyed(in.from) && !slices.Contains(stores, in.from) {
			stores = append(stores, in.from)
		}
		return !isKeyed(in.from)
	})
	return stores
}

// keepsEvents reports whether a step's state holds what append-only records have left, which nothing can replay.
func (l *lineage) keepsEvents(node *graph.Node) (events bool) {
	if node.Traits.PassesUpserts && node.TakesRetractions() || l.sourceOf(node) != nil {
		return false
	}
	l.walkBack(reader{node: node}, func(in input) bool {
		events = events || in.mode() != step.Retractions
		return !events && passesRowsOn(in.from)
	})
	return events
}

// passesRowsOn reports whether a step's output is its input's rows, under their row keys.
func passesRowsOn(node *graph.Node) bool {
	return !isKeyed(node) || node.Traits.PassesUpserts && !node.Traits.Updates
}

// flowOf spells a stateful step's modes and the epochs that its segment waits for. It is empty where retractions and
// epochs play no part.
func (l *lineage) flowOf(segment *graph.Segment, node *graph.Node) string {
	if !node.TakesRetractions() && node.Modes.Out != step.Retractions && !segment.Waits() {
		return ""
	}
	var awaited []string
	for _, s := range segment.WaitsFor {
		awaited = append(awaited, l.graph.InputTopic(s))
	}
	slices.Sort(awaited)
	return fmt.Sprint(node.Modes.In, node.Modes.With, node.Modes.Out, awaited)
}

// agreed lists what instances must agree on for retractions to undo their insertions. It is empty without retractions.
func (l *lineage) agreed() (lines []string) {
	for _, segment := range l.graph.Segments {
		for _, node := range segment.Stores {
			if flow := l.flowOf(segment, node); flow != "" {
				lines = append(lines, digest(node.ID, flow, l.inputsOf(node), l.textOf(node)))
			}
		}
	}
	for topic, sink := range l.sinks() {
		if sink.takesRetractions() {
			lines = append(lines, digest(topic, sink.Keys, sink.agreed()))
		}
	}
	return lines
}
