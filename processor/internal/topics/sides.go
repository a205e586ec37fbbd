package topics

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
)

// sides lists what lies upstream of only one input of a join. A join's definition cannot name its inputs, since steps
// may be added before it, yet its stored rows are each of one side.
type sides struct {
	From []string `json:"from"`
	With []string `json:"with"`
}

// What a mark starts with.
const (
	topicMark     = "topic "
	conditionMark = "condition "
	branchMark    = "branch "
	stepMark      = "step "
)

// markOf stands for the condition of a filter or a branch, without storing its text.
func markOf(condition *expr.Expr) string {
	digest := sha256.Sum256([]byte(condition.String()))
	return fmt.Sprintf("%s%x", conditionMark, digest[:4])
}

func sidesOf(g *graph.Graph, join *graph.Node) (s sides) {
	if with := join.Traits.With; with == nil || with.Table {
		return s
	}
	type reach struct{ from, with bool }
	reaches := map[*graph.Node]reach{}
	follow := func(edges []graph.Edge) (r reach) {
		for _, e := range edges {
			next := reaches[e.Node]
			if e.Node == join {
				next = reach{!e.With, e.With}
			}
			r = reach{r.from || next.from, r.with || next.with}
		}
		return r
	}
	note := func(mark string, r reach) {
		if r.from && !r.with {
			s.From = append(s.From, mark)
		} else if r.with && !r.from {
			s.With = append(s.With, mark)
		}
	}
	for _, n := range slices.Backward(g.Nodes) {
		reaches[n] = follow(n.Readers())
		if n.Traits.Keeps != nil {
			note(markOf(n.Traits.Keeps), reaches[n])
		}
		if len(n.Traits.Branches) == len(n.Traits.Reads) { // a route has a condition for each branch
			for i, condition := range n.Traits.Reads {
				note(markOf(condition), follow(n.Outputs[i]))
			}
		}
		if strings.Contains(n.ID, "#") { // named by its place, which edits shift
			continue
		}
		note(stepMark+g.StoredName(n), reaches[n])
		for i, branch := range n.Traits.Branches {
			note(branchMark+n.ID+"."+branch, follow(n.Outputs[i]))
		}
	}
	for _, source := range g.Sources {
		note(topicMark+source.Topic, follow(source.Readers))
	}
	return sides{From: onlyIn(s.From, s.With), With: onlyIn(s.With, s.From)} // both may have a filter with one condition
}

// onlyIn returns the marks that other lacks, sorted.
func onlyIn(marks, other []string) []string {
	kept := slices.DeleteFunc(slices.Clone(marks), func(mark string) bool { return slices.Contains(other, mark) })
	slices.Sort(kept)
	return kept
}

// swapped judges by the surest kind of mark that both have, so that a filter which moves across is no swap.
func (s sides) swapped(now sides) bool {
	for _, kind := range []string{topicMark, conditionMark, branchMark, stepMark} {
		shared := func(a, b []string) (n int) {
			for _, mark := range a {
				if strings.HasPrefix(mark, kind) && slices.Contains(b, mark) {
					n++
				}
			}
			return n
		}
		crossed := shared(s.From, now.With) + shared(s.With, now.From)
		stayed := shared(s.From, now.From) + shared(s.With, now.With)
		if crossed+stayed > 0 {
			return crossed >= stayed
		}
	}
	return false
}
