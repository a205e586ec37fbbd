package loop_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
)

func loop(while, steps string, most int) string {
	return fmt.Sprintf("{loop: {while: '%s', steps: [%s], max: %d}}", while, steps, most)
}

func TestRounds(t *testing.T) {
	r := steptest.New(t, loop("n < 3", "{select: {n: n + 1}}", 2))
	for _, n := range []string{"3", "1", "0", `"x"`, "null"} {
		r.Add(0, `{"n":`+n+`,"x":1}`)
	}
	r.AddMessage("in", 0, &record.Message{})
	want := []string{`{"n":3,"x":1}`, `{"n":3}`, "loop: `while` is still true after 2 rounds", "eval: while: ", `{"n":null,"x":1}`}
	if !slices.EqualFunc(r.Out, want, strings.HasPrefix) || r.Skipped != 1 {
		t.Errorf("got %q and %d skipped", r.Out, r.Skipped)
	}
}

func TestExplodesDepthFirstWithPlacesInOrder(t *testing.T) {
	r := steptest.New(t, loop("kids != null", "{explode: {k: kids}}, {select: {id: k.id, kids: k.kids}}", 9))
	var places []string
	r.Format = func(out *record.Record) string {
		places = append(places, string(out.Place))
		return strings.Clone(out.Value().Member("id", out.Arena).Text())
	}
	r.Add(0, `{"kids":[{"kids":[{"id":"a"},{"kids":[{"id":"b"}]}]},{"id":"c"},{"kids":[]},{"kids":[{"id":"d"}]}]}`)
	r.Want(0, "a b c d")
	if !slices.IsSorted(places) || len(slices.Compact(places)) != 4 {
		t.Errorf("places %x", places)
	}
}

func TestNested(t *testing.T) {
	r := steptest.New(t, loop("i < 3", "{set: {i: i + 1, j: 0}}, "+loop("j < i", "{set: {j: j + 1, sum: sum + 1}}", 3), 3))
	r.Add(0, `{"i":0,"sum":0}`)
	r.Want(0, `{"i":3,"sum":6,"j":3}`)
}

func TestLimitsGiveOneLetter(t *testing.T) {
	const fork = "{explode: {x: '[1, 2]'}}, {set: {n: n + 1}}, {filter: n < 60}"
	for _, c := range []struct{ step, input, want string }{
		{loop("n < 99", fork, 100), `{"n":0}`, "100000 rounds in all"},
		{loop("n < 99", "{set: {j: 0}}, "+loop("j < 9000", "{set: {j: j + 1}}", 10000), 10000), `{"n":0}`, "100000 rounds in all"},
		{loop("n < 99", "{explode: {x: xs}}", 100), `{"n":0,"xs":[` + strings.Repeat("1,", 20_000) + "1]}", "64 MiB waiting"},
		{loop("n < 99", "{set: {a: s, b: s, c: s}}", 100), `{"n":0,"s":"` + strings.Repeat("x", 3<<20) + `"}`, "too_large: round 1"},
	} {
		r := steptest.New(t, c.step)
		r.Add(0, c.input)
		r.Add(0, `{"n":99}`)
		if len(r.Out) != 2 || !strings.Contains(r.Out[0], c.want) || r.Out[1] != `{"n":99}` {
			t.Errorf("%s: got %.200q", c.step, r.Out)
		}
	}
}

func TestFileErrors(t *testing.T) {
	for step, want := range map[string]string{
		loop("a", "", 1):                                 "has no steps",
		loop("a", "{filter: a}", 10001):                  "from 1 to 10000",
		loop("a", "{aggregate: {by: a}}", 1):             "keeps state by key",
		"{loop: {steps: [{filter: a}]}}":                 `lacks the key "while"`,
		"{select: [a]}, " + loop("a", "{filter: b}", 10): `"b" cannot exist here`,
	} {
		if _, err := topology.Parse("t.yaml", steptest.File(step)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", step, err, want)
		}
	}
}
