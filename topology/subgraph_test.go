package topology_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/topology"
)

// sketch returns the file for a graph that is written as step<input,input, with a sink as <input,input. A step's first
// letter gives its kind: L is a loop, K a lookup, J a join with its last input, D a dedupe, and any other a filter.
func sketch(edges string) string {
	var steps, sinks string
	for edge := range strings.FieldsSeq(edges) {
		id, from, _ := strings.Cut(edge, "<")
		if id == "" {
			sinks += fmt.Sprintf("{topic: out, from: [%s]}, ", from)
			continue
		}
		does := "filter: true"
		switch id[0] {
		case 'L':
			does = fmt.Sprintf("loop: {while: k > 0, steps: [{id: %s-body, set: {k: k - 1}}]}", id)
		case 'K':
			does = "lookup: {table: rows, key: k, as: row}"
		case 'D':
			does = "dedupe: {by: k, within: 1m}"
		case 'J':
			last := strings.LastIndex(from, ",")
			from, does = from[:last], fmt.Sprintf("join: {with: %s, key: k, within: 1m, as: other}", from[last+1:])
		}
		steps += fmt.Sprintf("{id: %s, from: [%s], %s}, ", id, from, does)
	}
	return fmt.Sprintf("{name: app, sources: {in: {}, in2: {}, rows: {table: true}}, steps: [%s], sinks: [%s]}", steps, sinks)
}

func TestSubgraphs(t *testing.T) {
	for edges, want := range map[string]string{
		"a<in b<a <b":                                 "pulse[a b]",
		"a<in s<a l<s r<s j<l,r z<j <z":               "pulse[a] split-join[s l r j] pulse[z]",
		"s<in l<s m<l r<s <m,r":                       "split-join[s l m r]",
		"l<in r<in j<l,r z<j <z":                      "split-join[l r j] pulse[z]",
		"s<in t<s u<t v<t w<u,v j<w,s <j":             "split-join[s t u v w j]",
		"s<in l<s j<l,s m<j t<m u<t k<t,u <k":         "split-join[s l j] pulse[m] split-join[t u k]",
		"s<in l<s j<l,s u<j k<j,u <k":                 "split-join[s l j u k]",
		"a<in b<in2 j<a,b z<j <z":                     "pulse[a] pulse[b] split-join[j] pulse[z]",
		"s<in l<s m<l r<s <m <r":                      "split-join[s] pulse[l m] pulse[r]",
		"s<in l<s o<in2 x<s j<l,s,o <j <x":            "split-join[s l j] pulse[o] pulse[x]",
		"s<in o<s p<s t<p u<t v<t j<u,v z<j <z <o":    "split-join[s] pulse[o] pulse[p] split-join[t u v j] pulse[z]",
		"s<in a<s b<s c<s j<a,b m<j k<m,c z<k y<z <y": "split-join[s a b c j m k] pulse[z y]",
		"a<in L<a b<L c<b <c":                         "pulse[a] iterative[L L-body] pulse[b c]",
		"L<in L2<L <L2":                               "iterative[L L-body] iterative[L2 L2-body]",
		"s<in a<s L<a b<L j<b,s <j":                   "split-join[s a b j] iterative[L L-body]",
		"L<in a<L b<L j<a,b <j":                       "iterative[L L-body] split-join[a b j]",
		"L<in a<L b<L <a <b":                          "iterative[L L-body] pulse[a] pulse[b]",
		"a<in K<a D<K <D":                             "pulse[a K D]",
		"K<in K2<K <K2":                               "pulse[K K2]",
		"a<in b<in2 J<a,b z<J <z":                     "pulse[a] pulse[b] split-join[J] pulse[z]",
		"s<in a<s J<s,a z<J <z":                       "split-join[s a J] pulse[z]",
	} {
		var got []string
		for _, s := range show(t, parse(t, sketch(edges)), topology.RenderOptions{}).Subgraphs {
			got = append(got, fmt.Sprintf("%s%v", s.Kind, s.Steps))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", edges, got, want)
		}
	}
}

// naive is a graph by names, which is judged by listing all its paths.
type naive struct {
	next, inputs map[string][]string
	steps        []string
}

func randomGraph(r *rand.Rand) (g naive, edges string) {
	g = naive{next: map[string][]string{}, inputs: map[string][]string{}}
	earlier := []string{"in2", "in"}
	steps := 1 + r.IntN(11)
	for i := range steps + 1 + r.IntN(2) {
		var from []string
		for range 1 + r.IntN(5)/3 + r.IntN(10)/9 {
			input := earlier[len(earlier)-1]
			if r.IntN(5) < 2 {
				input = earlier[r.IntN(len(earlier))]
			}
			if !slices.Contains(from, input) {
				from = append(from, input)
			}
		}
		id := fmt.Sprint("sink", i)
		kinds := "fffffLKD"
		if len(from) > 1 {
			kinds += "JJ"
		}
		if i < steps {
			id = fmt.Sprintf("%c%d", kinds[r.IntN(len(kinds))], i)
			earlier = append(earlier, id)
			g.steps = append(g.steps, id)
			edges = edges + id
		}
		g.inputs[id] = from
		edges = edges + "<" + strings.Join(from, ",") + " "
		for _, input := range from {
			g.next[input] = append(g.next[input], id)
		}
	}
	return g, edges
}

func (g naive) paths(from, to string) (all [][]string) {
	if from == to {
		return [][]string{{to}}
	}
	for _, next := range g.next[from] {
		for _, rest := range g.paths(next, to) {
			all = append(all, append([]string{from}, rest...))
		}
	}
	return all
}

// meet reports whether two of the paths have only their ends in common.
func meet(paths [][]string) bool {
	for i, p := range paths {
		for _, q := range paths[:i] {
			if !slices.ContainsFunc(p[1:len(p)-1], func(v string) bool { return slices.Contains(q, v) }) {
				return true
			}
		}
	}
	return false
}

// judge returns each step's kind, and a name that the steps of one subgraph share.
func (g naive) judge() (kinds, sets map[string]string) {
	all := []string{"in", "in2"}
	for v := range g.inputs {
		all = append(all, v)
	}
	kinds = map[string]string{}
	sets = map[string]string{}
	for _, v := range all {
		kinds[v] = "pulse"
		sets[v] = v
		if len(g.next[v]) > 1 || len(g.inputs[v]) > 1 {
			kinds[v] = "split-join"
		}
	}
	unite := func(v, w string) {
		old := sets[w]
		for u, set := range sets {
			if set == old {
				sets[u] = sets[v]
			}
		}
	}
	for _, split := range all {
		for _, join := range all {
			if paths := g.paths(split, join); meet(paths) {
				for _, v := range slices.Concat(paths...) {
					kinds[v] = "split-join"
					unite(split, v)
				}
			}
		}
	}
	for _, v := range g.steps {
		if v[0] == 'L' {
			kinds[v], kinds[v+"-body"], sets[v], sets[v+"-body"] = "iterative", "iterative", "loop "+v, "loop "+v
		}
	}
	for _, v := range g.steps {
		for _, w := range g.next[v] {
			if kinds[v] == "pulse" && kinds[w] == "pulse" {
				unite(v, w)
			}
		}
	}
	return kinds, sets
}

func TestRandomGraphs(t *testing.T) {
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 1))
		g, edges := randomGraph(r)
		o := topology.RenderOptions{Cores: 1 + r.IntN(6), NoOptimize: r.IntN(8) == 0}
		got := show(t, parse(t, sketch(edges)), o)

		kinds, sets := g.judge()
		var want, listed []string
		for _, v := range g.steps {
			want = append(want, v)
			if v[0] == 'L' {
				want = append(want, v+"-body")
			}
		}
		for _, s := range got.Subgraphs {
			listed = append(listed, s.Steps...)
			for _, v := range want {
				if inside := slices.Contains(s.Steps, v); inside != (sets[v] == sets[s.Steps[0]]) || inside && kinds[v] != s.Kind {
					t.Fatalf("%s: %s is of the kind %s, and got %v", edges, v, kinds[v], got.Subgraphs)
				}
			}
		}
		slices.Sort(want)
		if !slices.Equal(slices.Sorted(slices.Values(listed)), want) {
			t.Fatalf("%s: the subgraphs hold %v", edges, listed)
		}

		staged := map[string][]string{}
		for _, s := range got.Stages {
			staged[s.Segment] = append(staged[s.Segment], s.Steps...)
			for _, v := range s.Steps {
				if v[0] == 'L' && !slices.Contains(s.Steps, strings.TrimSuffix(v, "-body")) {
					t.Fatalf("%s: a loop is cut in %v", edges, got.Stages)
				}
			}
		}
		for _, s := range open(t, sketch(edges)).Segments {
			steps := slices.DeleteFunc(staged[s.Name], func(v string) bool { return strings.HasSuffix(v, "-body") })
			if want := strings.Fields(ids(s.Nodes)); !slices.Equal(slices.Sorted(slices.Values(steps)), slices.Sorted(slices.Values(want))) {
				t.Fatalf("%s: segment %s has %v, and its stages %v", edges, s.Name, want, steps)
			}
		}
	}
}
