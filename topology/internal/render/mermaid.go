package render

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
)

// flowchart names its boxes by number, so that a user's text stands only in labels.
type flowchart struct {
	out   *bytes.Buffer
	boxes map[graph.Edge]string // where an edge to a reader ends
}

func writeMermaid(out *bytes.Buffer, g *graph.Graph) {
	f := flowchart{out, map[graph.Edge]string{}}
	out.WriteString("flowchart TD\n")
	for i, s := range g.Sources {
		fmt.Fprintf(out, "  source%d([%s])\n", i, label(s.Topic))
	}
	for i, n := range g.Nodes {
		f.step(g, n, i)
	}
	for i, s := range g.Sinks {
		f.boxes[graph.Edge{Sink: s}] = fmt.Sprintf("sink%d", i)
		fmt.Fprintf(out, "  sink%d([%s])\n", i, label(s.Topic))
	}

	for i, s := range g.Sources {
		f.arrows(fmt.Sprintf("source%d -->", i), s.Readers)
	}
	for i, n := range g.Nodes {
		if n.Shuffled {
			fmt.Fprintf(out, "  shuffle%d ==> step%[1]d\n", i)
		}
		for branch, edges := range n.Outputs {
			arrow := fmt.Sprintf("step%d -->", i)
			if len(n.Traits.Branches) > 0 {
				arrow += "|" + label(n.Traits.Branches[branch]) + "|"
			}
			f.arrows(arrow, edges)
		}
	}
}

func (f flowchart) step(g *graph.Graph, n *graph.Node, i int) {
	reader := graph.Edge{Node: n}
	f.boxes[reader] = fmt.Sprintf("step%d", i)
	if n.Shuffled {
		f.boxes[reader] = fmt.Sprintf("shuffle%d", i)
		fmt.Fprintf(f.out, "  shuffle%d{{%s}}\n", i, label(g.ShuffleTopic(n), "by "+list(keyOf(n), oneGroup)))
	}
	if _, keyed := n.Step.(step.Keyed); keyed {
		fmt.Fprintf(f.out, "  step%d[(%s)]\n", i, label(n.ID, n.Kind))
	} else {
		fmt.Fprintf(f.out, "  step%d[%s]\n", i, label(n.ID, n.Kind))
	}
}

func (f flowchart) arrows(arrow string, edges []graph.Edge) {
	for _, e := range edges {
		fmt.Fprintf(f.out, "  %s %s\n", arrow, f.boxes[graph.Edge{Node: e.Node, Sink: e.Sink}])
	}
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
