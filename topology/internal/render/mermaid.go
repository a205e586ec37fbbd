package render

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
)

// flowchart names its boxes by number, so that a user's text stands only in labels. A box's name starts with its
// scope, since a step is drawn once as written, and once more in each segment that runs it.
type flowchart struct {
	out     *bytes.Buffer
	g       *graph.Graph
	v       view
	depth   int
	sources map[string]int
	nodes   map[*graph.Node]int
	sinks   map[*graph.Sink]int
}

const (
	written = "written"
	planned = "planned"
)

func writeMermaid(out *bytes.Buffer, g *graph.Graph, v view) {
	f := &flowchart{out: out, g: g, v: v, nodes: numbers(g.Nodes), sinks: numbers(g.Sinks)}
	f.sources = numbers(each(v.Sources, func(s source) string { return s.Name }))
	out.WriteString("flowchart TD\n")
	f.frame(written, label("as written"), f.asWritten)
	f.frame(planned, label("as planned"), f.asPlanned)
}

func (f *flowchart) line(format string, args ...any) {
	fmt.Fprintf(f.out, "%s%s\n", strings.Repeat("  ", f.depth+1), fmt.Sprintf(format, args...))
}

func (f *flowchart) frame(name, title string, fill func()) {
	f.line("subgraph %s[%s]", name, title)
	f.depth++
	fill()
	f.depth--
	f.line("end")
}

func (f *flowchart) asWritten() {
	f.ends(written)
	for i, s := range f.g.Subgraphs {
		if nodes := writtenNodes(s.Nodes); len(nodes) > 0 {
			f.frame(fmt.Sprintf("part%d", i), label(string(s.Kind)), func() { f.steps(written, nodes) })
		}
	}
	for i, s := range f.g.Sources {
		f.arrows(written, fmt.Sprintf("%s_source%d", written, i), "", sourceMode(s), s.Readers)
	}
	f.outputs(written, writtenNodes(f.g.Nodes))
}

func writtenNodes(nodes []*graph.Node) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool { return !n.InFile() })
}

func (f *flowchart) asPlanned() {
	f.ends(planned)
	f.line("notes>%s]", label(slices.Concat([]string{"planned " + f.v.Parallelism},
		each(f.v.Rewrites, func(r rewrite) string { return fmt.Sprintf("%s - %s - %s", r.Kind, r.At, r.Reason) }))...))
	shuffles := index(f.v.Shuffles, func(s shuffle) string { return s.Step })
	for i, n := range f.g.Nodes {
		if s, ok := shuffles[n.ID]; ok {
			f.line("shuffle%d{{%s}}", i, label(s.Topic, "by "+s.keys(), s.load()))
		}
	}
	for i, s := range f.g.Segments {
		scope := fmt.Sprintf("segment%d", i)
		if stages := f.v.Segments[i].stages; len(stages) > 0 {
			f.frame(scope, label("segment "+s.Name), func() { f.stages(scope, stages) })
		}
		if s.Source != nil {
			f.arrows(scope, fmt.Sprintf("%s_source%d", planned, f.sources[s.Name]), "", sourceMode(s.Source), s.Source.Readers)
		} else {
			arrow := "==>"
			if s.Waits() {
				arrow += "|" + label("waits for "+f.v.Segments[i].epochs()) + "|"
			}
			f.line("shuffle%d %s %s", f.nodes[s.Head], arrow, f.box(scope, s.Head))
		}
		f.outputs(scope, s.Nodes)
	}
}

func (f *flowchart) ends(side string) {
	for i, s := range f.v.Sources {
		f.line("%s_source%d([%s])", side, i, label(s.Topic, s.role()))
	}
	for i, s := range f.v.Sinks {
		f.line("%s_sink%d([%s])", side, i, label(s.Topic, "sink"))
	}
}

func (f *flowchart) stages(scope string, stages []stage) {
	for i, s := range stages {
		f.frame(fmt.Sprintf("%s_stage%d", scope, i), label(fmt.Sprintf("stage %d, cost %d", i+1, s.Cost)), func() { f.steps(scope, s.nodes) })
	}
	if notes := explain(stages); len(notes) > 0 {
		f.line("%s_notes>%s]", scope, label(each(notes, func(n note) string { return fmt.Sprintf("%s %s - %s", n.verb, n.places, n.reason) })...))
	}
}

func (f *flowchart) steps(scope string, nodes []*graph.Node) {
	for _, n := range nodes {
		box := f.box(scope, n)
		lines := []string{n.ID, n.Kind}
		if !n.InFile() {
			lines = append(lines, "added, as it "+n.Added)
		}
		if _, keyed := n.Step.(step.Keyed); keyed {
			if why := growth(n); why != "" && scope != written {
				lines = append(lines, "unbounded, as "+why)
			}
			f.line("%s[(%s)]", box, label(lines...))
		} else {
			f.line("%s[%s]", box, label(lines...))
		}
		f.body(box, n.Traits.Body)
	}
}

// body draws a loop's steps as a ring through the loop's box.
func (f *flowchart) body(loop string, body []step.Inner) {
	last := loop
	for i, inner := range body {
		box := fmt.Sprintf("%s_%d", loop, i)
		f.line("%s --> %s[%s]", last, box, label(inner.ID, inner.Kind))
		f.body(box, inner.Step.Traits().Body)
		last = box
	}
	if last != loop {
		f.line("%s -->|%s| %s", last, label("again"), loop)
	}
}

func (f *flowchart) outputs(scope string, nodes []*graph.Node) {
	for _, n := range nodes {
		for _, table := range slices.Compact(slices.Sorted(slices.Values(n.Traits.Globals))) {
			f.line("%s_source%d -.->|%s| %s", sideOf(scope), f.sources[table], label("table"), f.box(scope, n))
		}
		for i, edges := range n.Outputs {
			branch := ""
			if len(n.Traits.Branches) > 0 {
				branch = n.Traits.Branches[i]
			}
			f.arrows(scope, f.box(scope, n), branch, n.Modes.Out, edges)
		}
	}
}

func (f *flowchart) arrows(scope, from, branch string, mode step.Mode, edges []graph.Edge) {
	updates := modeName(mode)
	if scope == written {
		edges = asWritten(edges)
		if updates != "" {
			updates = "updating"
		}
	}
	for _, e := range edges {
		arrow := "-->"
		text := strings.TrimSpace(branch + " " + updates)
		if e.With && e.Node.Traits.With.Table {
			arrow = "-.->"
			text = "table"
		} else if e.With {
			text = strings.TrimSpace("with " + text)
		}
		if text != "" {
			arrow += "|" + label(text) + "|"
		}
		switch {
		case e.Sink != nil:
			f.line("%s %s %s_sink%d", from, arrow, sideOf(scope), f.sinks[e.Sink])
		case e.Node.Shuffled && scope != written:
			f.line("%s %s shuffle%d", from, arrow, f.nodes[e.Node])
		default:
			f.line("%s %s %s", from, arrow, f.box(scope, e.Node))
		}
	}
}

func (f *flowchart) box(scope string, n *graph.Node) string {
	return fmt.Sprintf("%s_step%d", scope, f.nodes[n])
}

func sideOf(scope string) string {
	if scope == written {
		return written
	}
	return planned
}

func numbers[T comparable](items []T) map[T]int {
	byItem := make(map[T]int, len(items))
	for i, item := range items {
		byItem[item] = i
	}
	return byItem
}

// label quotes lines of text. Whatever Mermaid, Markdown or HTML could take for syntax becomes an entity code.
func label(lines ...string) string {
	escaped := each(lines, func(line string) string {
		var b strings.Builder
		for _, r := range line {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -.,", r) {
				b.WriteRune(r)
			} else {
				fmt.Fprintf(&b, "#%d;", r)
			}
		}
		return b.String()
	})
	return `"` + strings.Join(escaped, "<br>") + `"`
}
