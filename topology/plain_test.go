package topology_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/topology"
)

// pathToSyntax returns the fields that lead from v to a value of the YAML reader, or nothing. It cannot see into functions.
func pathToSyntax(v reflect.Value, seen map[uintptr]bool) string {
	if !v.IsValid() {
		return ""
	}
	if from := v.Type().PkgPath(); strings.HasSuffix(from, "/internal/spec") || strings.Contains(from, "yaml") {
		return " is a " + v.Type().String()
	}
	switch v.Kind() {
	case reflect.Pointer:
		if seen[v.Pointer()] {
			return ""
		}
		seen[v.Pointer()] = true
		return pathToSyntax(v.Elem(), seen)
	case reflect.Interface:
		return pathToSyntax(v.Elem(), seen)
	case reflect.Struct:
		for i := range v.NumField() {
			if path := pathToSyntax(v.Field(i), seen); path != "" {
				return "." + v.Type().Field(i).Name + path
			}
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, element := range v.Seq2() {
			if path := pathToSyntax(element, seen); path != "" {
				return "[]" + path
			}
		}
	default:
	}
	return ""
}

func TestGraphHoldsNoSyntax(t *testing.T) {
	plan, err := topology.Parse("app.yaml", []byte(`
name: app
sources: {a: {}, b: {}, users: {table: true}}
steps:
  - {from: a, filter: n > 0}
  - set: {m: n}
  - explode: {item: items}
  - drop_fields: [items]
  - loop: {while: n < 3, max: 3, steps: [{set: {n: n + 1}}]}
  - {id: l, lookup: {table: users, key: k, as: user}}
  - {id: d, dedupe: {by: k, within: 1s}}
  - {id: j, join: {with: b, key: k, within: 1s, as: other}}
  - {id: m, match: {by: k, within: 1s, sequence: [{as: x, when: n > 1}, {as: y, when: n > x.n}]}}
  - {id: s, aggregate: {by: k, window: {tumbling: 1s}, fields: {total: count()}}}
  - {id: t, top: {by: k, n: 1, highest: total, window: {tumbling: 1s}}}
  - select: [k]
  - {id: r, route: {all: true}}
sinks: [{topic: out, from: r.all}]`))
	if err != nil {
		t.Fatal(err)
	}
	if path := pathToSyntax(reflect.ValueOf(graph.Sealed(*plan).Open()), map[uintptr]bool{}); path != "" {
		t.Error("Graph" + path)
	}
}
