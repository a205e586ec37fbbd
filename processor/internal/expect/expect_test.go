package expect

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
)

// "" stands for a key or a value that is left out.
func wanted(key, value string) graph.Envelope {
	e := graph.Envelope{Topic: "out"}
	e.Key, e.Value, e.Has.Key, e.Has.Value = []byte(key), []byte(value), key != "", value != ""
	return e
}

func written(key, value string) Record {
	r := Record{Topic: "out"}
	r.Value = []byte(value)
	if key != "" {
		r.Key = []byte(key)
	}
	return r
}

func TestValuesAreEqualAsJSON(t *testing.T) {
	for _, c := range []struct {
		want, got string
		equal     bool
	}{
		{`{"a":1,"b":[true,null]}`, `{ "b": [true, null], "a": 1.0 }`, true},
		{`[100,0,"é"]`, `[1e2,-0.0,"\u00e9"]`, true},
		{`1e999999999`, `1e999999999`, true},
		{`9007199254740993`, `9007199254740992`, false},
		{`0.3`, `0.30000000000000001`, false},
		{`7`, `"7"`, false},
		{`[1,2]`, `[2,1]`, false},
		{`[1]`, `[1,1]`, false},
		{`{"a":null}`, `{}`, false},
		{`{"a":{}}`, `{}`, false},
		{`{"a":1}`, `{"a":1,"b":2}`, false},
		{`1`, `1 1`, false},
	} {
		lines := Diff([]graph.Envelope{wanted("", c.want)}, []Record{written("", c.got)})
		if c.equal && len(lines) != 0 || !c.equal && len(lines) < 2 {
			t.Errorf("%s against %s gives %q", c.want, c.got, lines)
		}
	}
}

func TestPairing(t *testing.T) {
	for name, c := range map[string]struct {
		want  []graph.Envelope
		got   []Record
		first string
	}{
		"keys in any order":         {[]graph.Envelope{wanted("b", "2"), wanted("a", "1")}, []Record{written("a", "1"), written("b", "2")}, ""},
		"no key, no order":          {[]graph.Envelope{wanted("", "2"), wanted("", "1")}, []Record{written("", "1"), written("", "2")}, ""},
		"one key in order":          {[]graph.Envelope{wanted("", "2"), wanted("", "1")}, []Record{written("a", "1"), written("a", "2")}, "out of order"},
		"a loose one makes way":     {[]graph.Envelope{wanted("", ""), wanted("a", "1")}, []Record{written("a", "1"), written("b", "2")}, ""},
		"a duplicate is unexpected": {[]graph.Envelope{wanted("a", "1")}, []Record{written("a", "1"), written("a", "1")}, "unexpected"},
		"a record serves once":      {[]graph.Envelope{wanted("a", "1"), wanted("a", "1")}, []Record{written("a", "1")}, "missing"},
		"only the key differs":      {[]graph.Envelope{wanted("a", "1")}, []Record{written("b", "1")}, "differs"},
		"nothing alike":             {[]graph.Envelope{wanted("a", "1")}, []Record{written("b", "2")}, "missing"},
	} {
		if first, _, _ := strings.Cut(strings.Join(Diff(c.want, c.got), "\n"), ","); first != c.first {
			t.Errorf("%s: the diff starts with %q, not %q", name, first, c.first)
		}
	}
}

func TestLongReportsAreCut(t *testing.T) {
	var want []graph.Envelope
	var got []Record
	for i := range 1000 {
		want, got = append(want, wanted("a", fmt.Sprint(i))), append(got, written("b", fmt.Sprint(-1-i)))
	}
	if lines := Diff(want, got); len(lines) != 2*maxShown+2 || !slices.Contains(lines, "and 980 more unexpected") {
		t.Errorf("got %d lines, ending in %q", len(lines), lines[len(lines)-1])
	}
}
