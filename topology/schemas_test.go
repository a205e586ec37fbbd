package topology_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/topology"
)

const orderSchema = `{"type":"record","name":"Order","fields":[
	{"name":"id","type":"long"},{"name":"note","type":["null","string"]},{"name":"paid","type":"boolean"},
	{"name":"either","type":["long","string"]},{"name":"tags","type":{"type":"map","values":"string"}},
	{"name":"buyer","type":{"type":"record","name":"Buyer","fields":[{"name":"city","type":"string"}]}}]}`

func schemaFolder(t *testing.T) string {
	doubling := `{"type":"record","name":"R0","fields":[{"name":"a","type":"int"}]}`
	for i := 1; i < 50; i++ {
		doubling = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":"R%d"}]}`, i, doubling, i-1)
	}
	folder := t.TempDir()
	for name, text := range map[string]string{
		"order":    "\ufeff" + strings.ReplaceAll(orderSchema, "\n", "\r\n"),
		"change":   `{"type":"record","name":"Envelope","fields":[{"name":"after","type":["null",` + orderSchema + `]},{"name":"op","type":"string"}]}`,
		"total":    `{"type":"record","name":"T","fields":[{"name":"total","type":"long"},{"name":"unit","type":"string","default":"x"}]}`,
		"doubling": doubling, "broken": `{"type":"struct"}`, "huge": strings.Repeat(" ", 1<<20) + `"int"`,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestSchemasInFiles(t *testing.T) {
	const (
		orders = "format: avro, schema: order"
		out    = "[{topic: out}]"
		sum    = "{id: s, aggregate: {fields: {total: sum(id)}}}"
	)
	from := func(source string, steps ...string) string {
		return strings.Replace(withSteps(steps...), "{in: {}}", "{in: {"+source+"}}", 1)
	}
	into := func(text, sink string) string { return strings.Replace(text, "topic: out", "topic: out, "+sink, 1) }
	plain := withEnds("{in: {}}", out)
	lookup := func(kind, field string) string {
		return strings.Replace(withSteps("{id: l, lookup: {table: t, key: k, as: o}}", "filter: o."+field), "{in: {}}", "{in: {}, t: {table: "+kind+", "+orders+"}}", 1)
	}
	path := filepath.Join(schemaFolder(t), "t.yaml")
	for _, c := range []struct{ text, want string }{
		{from("format: avro, schema: gone", "filter: a"), `2:38: .*"gone" cannot be read`},
		{from("format: avro, schema: .", "filter: a"), `not a regular file`},
		{from("format: avro, schema: broken", "filter: a"), `no valid Avro schema.*struct`},
		{from("format: avro, schema: huge", "filter: a"), `limit of 1 MiB`},
		{from("schema: order", "filter: a"), `2:16: .*set format: avro`},
		{from("key_schema: order", "filter: a"), `set key_format: avro`},
		{from(orders+", reader_schema: total", "filter: total > 1"), `cannot be read with this schema`},
		{from("format: text, unwrap: debezium", "filter: true"), `no change event`},
		{from("partial: true", "filter: a"), `add table: true`},
		{from("unwrap: debezium, as_events: true, key: id", "filter: a"), `add table: true`},
		{from("unwrap: debezium, start: latest", "{id: n, aggregate: {fields: {n: count()}}}"), `not read from its start.*partial: true`},
		{into(plain, "subject: s"), `set format: avro`},
		{into(plain, "framing: none"), `is for Avro`},
		{into(plain, "format: avro, framing: none"), `add schema: FILE`},
		{into(plain, "format: avro, framing: none, schema: order, subject: s"), `no subject`},

		{from("unwrap: debezium", "filter: a", sum), ``},
		{from("unwrap: debezium", "filter: a", "{id: s, dedupe: {by: id, within: 1s}}"), `5:11: .*updating.*as_events: true`},
		{from("unwrap: debezium, as_events: true", sum), ``},

		{from(orders, "filter: piad"), `4:11: .*"piad".*schema of source "in".*did you mean "paid"`},
		{from(orders, "set: {b: buyer}", "filter: b.ctiy == 1"), `5:13: .*"ctiy".*did you mean "city"`},
		{from("format: avro, unwrap: debezium, reader_schema: change", "filter: id > 1 and op == 1"), `"op" cannot exist`},
		{lookup("true", "piad"), `did you mean "paid"`},
		{lookup("global", "id"), `filter must be true or false`},
		{from(orders, "filter: id.x"), `id is integer, and has no field "x"`},
		{from(orders, "set: {a: note * 2}"), `\* needs numbers, and is given text`},
		{from(orders, "set: {a: note + 2}"), `cannot join text and integer`},
		{from(orders, "filter: paid and buyer.city > 2"), `cannot order text against integer`},
		{from(orders, "filter: id + 1"), `filter must be true or false`},
		{from(orders+", time: paid", "filter: paid"), `a time must be`},
		{from(orders, "set: {id: note}", sum), `only numbers can be summed`},
		{into(from(orders, "filter: paid"), "format: avro, schema: total"), `requires the field "total"`},
		{into(from("", "select: [a]"), "format: avro, schema: total"), `requires the field "total"`},

		{into(from(orders, "filter: paid"), orders), ``},
		{into(from(orders, sum), "format: avro, schema: total"), ``},
		{into(plain, orders), ``},
		{from(orders, `filter: either > 1 and either + "x" == tags.any and note > "a"`), ``},
		{from(orders, "set: {note: len(note)}", "filter: note > 1"), ``},
		{from(orders, `set: {a: 'len(string(note)) > 99 ? note * 2 : 0'}`), ``},
		{from(orders, "loop: {while: id < 9, steps: [{set: {note: 1}}, {set: {id: note + id}}]}"), ``},
		{from(orders, "{id: a, set: {note: 1, extra: 2}}", "{from: [in, a], filter: note > extra}"), ``},
		{from("format: avro, schema: doubling", "filter: a.b.a != null"), ``},
	} {
		_, err := topology.Parse(path, []byte(c.text))
		if (err == nil) != (c.want == "") || err != nil && (strings.Contains(err.Error(), "\n") || !regexp.MustCompile(c.want).MatchString(err.Error())) {
			t.Errorf("%sgot %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestDebeziumSinkIsCompactedUnlessItGetsEvents(t *testing.T) {
	for keys, want := range map[string]bool{"": true, "key_format: json": true, "key_format: json, as_events: true": false} {
		plan, err := topology.Parse("t.yaml", []byte(withEnds("{in: {unwrap: debezium, "+keys+"}}", "[{topic: out}]")))
		if err != nil {
			t.Fatal(err)
		}
		if got := graph.Sealed(*plan).Open().Sinks[0].Compact; got != want {
			t.Errorf("with %q, Compact is %t", keys, got)
		}
	}
}
