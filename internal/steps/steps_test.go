package steps_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps"
)

// bench holds one operator, and a record to give it.
type bench struct {
	emit    step.Emit
	record  *record.Record
	quiet   bool
	outputs []string
}

func show(r *record.Record) string {
	if r.Tombstone {
		return "tombstone"
	}
	return string(r.AppendJSON(nil))
}

// newBench builds the step in text. An empty input is a tombstone.
func newBench(t *testing.T, text, input string) *bench {
	t.Helper()
	file := spec.Read([]byte(text))
	pair := file.Root().Pairs("")[0]
	kinds := steps.Kinds()
	s := kinds[slices.IndexFunc(kinds, func(k step.Kind) bool { return k.Name == pair.Name })].Parse(pair.Value, nil)
	if wrong := file.Report.Errors(); len(wrong) > 0 {
		t.Fatal(wrong)
	}

	b := &bench{record: record.New(file.Fields, &record.Meta{Arena: &record.Arena{}})}
	env := step.Env{Fields: file.Fields}
	env.Skip = func() { b.outputs = append(b.outputs, "skipped") }
	env.Fail = func(r *record.Record, reason step.Reason, err error) {
		subject, _, _ := strings.Cut(err.Error(), ":")
		b.outputs = append(b.outputs, fmt.Sprintf("%s in %s of %s", reason, subject, show(r)))
	}
	branches := s.Traits().Branches
	if len(branches) == 0 {
		branches = []string{""}
	}
	for _, branch := range branches {
		env.Outputs = append(env.Outputs, func(r *record.Record) {
			if r.Meta != b.record.Meta {
				t.Error("the output has another Meta")
			}
			if !b.quiet {
				b.outputs = append(b.outputs, fmt.Sprintf("%s%s%x", branch, show(r), r.Place))
			}
		})
	}
	b.emit = s.(step.Stateless).Build(env)

	var reads []*record.Field
	for _, e := range s.Traits().Reads {
		for _, use := range e.Fields() {
			if !slices.Contains(reads, use.Field) {
				reads = append(reads, use.Field)
			}
		}
	}
	var value []byte
	if input != "" {
		value = []byte(input)
	}
	in := format.Incoming{Values: format.Input{Codec: format.JSON}, Keys: format.Input{Codec: format.Text}}
	if err := format.NewReader(in, reads, nil).Read(&record.Message{Value: value}, b.record); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestOperators(t *testing.T) {
	for _, c := range []struct{ step, input, want string }{
		{"filter: a > 1", `{"a":2}`, `{"a":2}`},
		{"filter: a > 1", `{"a":1}`, ``},
		{"filter: a > 1", `{}`, ``},
		{"filter: a > 1", `{"a":"x"}`, `eval in filter of {"a":"x"}`},
		{"filter: a > 1", ``, ``},
		{"filter: $value == null", ``, `tombstone`},
		{"set: {c: a, b: a, a: b}", `{"a":1,"b":2}`, `{"a":2,"b":1,"c":1}`},
		{"set: {a: 5, q: 1 / b}", `{"a":1,"b":0}`, `eval in field "q" of {"a":1,"b":0}`},
		{"set: {a: 1}", ``, `tombstone`},
		{"select: [c, a, gone]", `{"a":1,"b":2,"c":3}`, `{"c":3,"a":1,"gone":null}`},
		{"select: {b: a, a: b + 1}", `{"a":1,"b":2}`, `{"b":1,"a":3}`},
		{"select: {q: 1 / b}", `{"b":0}`, `eval in field "q" of {"b":0}`},
		{"select: [a]", ``, `tombstone`},
		{"drop_fields: [a, gone]", `{"a":1,"b":2}`, `{"b":2}`},
		{"drop_fields: a", `[1,2]`, `[1,2]`},
		{"drop_fields: a", `[[{"a":1}]]`, `eval in drop_fields works on an object, and this list has objects inside; in its place, write select of [[{"a":1}]]`},
		{`select: {value: 'map($value, omit(#, ["a"]))'}`, `[{"a":1,"b":2}]`, `{"value":[{"b":2}]}`},
		{"drop_fields: a", `" {\"a\":1}"`, `eval in drop_fields works on an object, and this text has objects inside; in its place, write select of " {\"a\":1}"`},
		{`select: {value: 'omit(from_json($value), ["a"])'}`, `" {\"a\":1,\"b\":2}"`, `{"value":{"b":2}}`},
		{"drop_fields: a", ``, `tombstone`},
		{"explode: {x: xs}", `{"xs":[1,null]}`, `{"xs":[1,null],"x":1}00000000 {"xs":[1,null],"x":null}00000001`},
		{"explode: {xs: xs}", `{"xs":[[1],"b"]}`, `{"xs":[1]}00000000 {"xs":"b"}00000001`},
		{"explode: {x: xs}", `{"xs":[]}`, ``},
		{"explode: {x: xs}", `{}`, ``},
		{"explode: {x: xs}", `{"xs":"ab"}`, `eval in field "x" of {"xs":"ab"}`},
		{"explode: {x: xs}", ``, `skipped`},
		{"route: {big: a > 9, some: a > 0}", `{"a":10}`, `big{"a":10}`},
		{"route: {big: a > 9, some: a > 0}", `{"a":1}`, `some{"a":1}`},
		{"route: {big: a > 9, some: a > 0}", `{"a":0}`, ``},
		{"route: {big: a > 9, odd: a, rest: true}", `{"a":1}`, `eval in branch "odd" of {"a":1}`},
		{"route: {big: a > 9, rest: true}", ``, `resttombstone`},
	} {
		t.Run(c.step+" on "+c.input, func(t *testing.T) {
			b := newBench(t, c.step, c.input)
			before := show(b.record)
			columns := slices.Clone(b.record.Columns)
			for range 2 {
				b.outputs = nil
				b.emit(b.record)
				if got := strings.Join(b.outputs, " "); got != c.want {
					t.Errorf("got %s, want %s", got, c.want)
				}
			}
			if show(b.record) != before || !slices.Equal(b.record.Columns, columns) || len(b.record.Place) > 0 {
				t.Errorf("the record was left as %s", show(b.record))
			}
		})
	}
}

func TestOperatorsDoNotAllocate(t *testing.T) {
	for _, text := range []string{
		"filter: a > 0", "set: {b: a + 1}", "select: [a, xs]", "drop_fields: [a]", "explode: {x: xs}", "route: {no: a > 1, yes: true}",
	} {
		b := newBench(t, text, `{"a":1,"xs":[1,"two",{"three":3}]}`)
		b.quiet = true
		if n := testing.AllocsPerRun(100, func() { b.emit(b.record) }); n != 0 {
			t.Errorf("%s: %v allocations per record", text, n)
		}
	}
}

func TestExplodeFreesWhatEachElementBuilt(t *testing.T) {
	b := newBench(t, "explode: {x: xs}", `{"xs":[`+strings.Repeat(`"\n`+strings.Repeat("x", 1000)+`",`, 3000)+`1]}`)
	b.quiet = true
	if n := testing.AllocsPerRun(2, func() { b.emit(b.record) }); n != 0 {
		t.Errorf("the arena grew %v times", n)
	}
}
