package topology_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weirstream/weir/topology"
)

var (
	update  = flag.Bool("update", false, "rewrite the golden plans")
	formats = []string{"text", "json", "mermaid"}
)

func render(t *testing.T, plan *topology.Plan, o topology.RenderOptions) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := plan.Render(&b, o); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestGoldenPlans(t *testing.T) {
	plan, err := topology.Load("testdata/shop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range formats {
		path, got := "testdata/shop."+format, render(t, plan, topology.RenderOptions{Format: format, Cores: 2, Tasks: 8})
		if *update {
			if err := os.WriteFile(path, got, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s differs (%v); if that is intended, run go test ./topology -update. Got:\n%s", path, err, got)
		}
	}
}

func TestWrongRenderOptions(t *testing.T) {
	plan := parse(t, withSteps("filter: a"))
	for _, o := range []topology.RenderOptions{{Format: "dot"}, {Cores: -1}} {
		var b bytes.Buffer
		if err := plan.Render(&b, o); err == nil || b.Len() > 0 {
			t.Errorf("%+v: got %v and %q", o, err, b.String())
		}
	}
}

func TestMermaidKeepsTextAsText(t *testing.T) {
	plan := parse(t, withSteps(windowed("end", "{k: 'a + \"]) <script>%%`\"'}")))
	got := string(render(t, plan, topology.RenderOptions{Format: "mermaid"}))
	if !strings.Contains(got, "#34;#93;#41; #60;script#62;#37;#37;#96;#34;") || strings.Contains(got, " end") {
		t.Errorf("got\n%s", got)
	}
}

func TestSubgraphs(t *testing.T) {
	// A graph is written as step<input,input, and a sink as <input,input.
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
	} {
		sources, steps, sinks := "in: {}", "", ""
		if strings.Contains(edges, "in2") {
			sources += ", in2: {}"
		}
		for edge := range strings.FieldsSeq(edges) {
			if id, from, _ := strings.Cut(edge, "<"); id != "" {
				steps += fmt.Sprintf("{id: %s, from: [%s], filter: true}, ", id, from)
			} else {
				sinks += fmt.Sprintf("{topic: out, from: [%s]}, ", from)
			}
		}
		plan := parse(t, fmt.Sprintf("{name: app, sources: {%s}, steps: [%s], sinks: [%s]}", sources, steps, sinks))
		var shown struct {
			Subgraphs []struct {
				Kind  string
				Steps []string
			}
		}
		if err := json.Unmarshal(render(t, plan, topology.RenderOptions{Format: "json"}), &shown); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, s := range shown.Subgraphs {
			got = append(got, fmt.Sprintf("%s%v", s.Kind, s.Steps))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", edges, got, want)
		}
	}
}
