package processor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
)

func (j *job) wantKeyed(want ...string) {
	j.Helper()
	var got []string
	for _, r := range j.read("out") {
		got = append(got, string(r.Key), string(r.Value))
		if r.Value != nil && len(r.Value) == 0 {
			j.Error("a value is empty, and no tombstone")
		}
	}
	if !slices.Equal(got, want) {
		j.Fatalf("the sink has the keys and values %q, want %q", got, want)
	}
}

func TestAvroDecimalGoesBothWays(t *testing.T) {
	j := newJob(t, 1, fromAvro)
	j.edit("sources: {in: {topic: NAME.in, format: avro}}\nsinks: [{topic: NAME.out, format: avro, subject: prices, key: price}]")
	id := j.useRegistry().add("prices", recordSchema("Price",
		`{"name":"price","type":["null",{"type":"bytes","logicalType":"decimal","precision":16,"scale":2}]}`))
	value := framed(id, avroLong(1), avroText("\x21"))
	j.send(0, value)
	j.drain()
	j.wantKeyed("0.33", value)
}

func TestAvroVersionsAndReferences(t *testing.T) {
	j := newJob(t, 1, fromAvro)
	r := j.useRegistry()
	r.add("Unit", recordSchema("Unit", `{"name":"u","type":"int"}`))
	r.add("Left", recordSchema("Left", `{"name":"l","type":"Unit"}`), "Unit")
	r.add("Right", recordSchema("Right", `{"name":"r","type":"Unit"}`), "Unit")
	one := r.add("pair", recordSchema("Pair", `{"name":"n","type":"int"}`))
	two := r.add("pair", recordSchema("Pair", `{"name":"n","type":"long"},{"name":"a","type":"Left"},{"name":"b","type":"Right"}`), "Left", "Right")
	values := []string{framed(one, avroLong(1)), framed(two, avroLong(2), avroLong(3), avroLong(4)), framed(one, avroLong(5))}
	j.send(0, values...)
	j.drain()
	want := []string{`{"n":1}`, `{"n":2,"a":{"l":{"u":3}},"b":{"r":{"u":4}}}`, `{"n":5}`}
	j.wantValues(want...)
	if n := r.requests("/"); n != 5 {
		t.Errorf("the registry got %d requests, want one for each of 5 schemas", n)
	}

	reader := j.schemaFile(recordSchema("Pair", `{"name":"count","aliases":["n"],"type":"long"},{"name":"tag","type":"string","default":"x"}`))
	j.edit(strings.Replace(fromAvro, "format: avro", "format: avro, reader_schema: "+reader, 1) + "steps: [{filter: count > 0}, {filter: tag != null}]")
	j.config.NoOptimize = true // so that records which are not yet rendered go from stage to stage
	j.send(0, values[:2]...)
	j.drain()
	j.wantValues(append(want, `{"count":1,"tag":"x"}`, `{"count":2,"tag":"x"}`)...)
}

func TestAvroThatCannotBeRead(t *testing.T) {
	j := newJob(t, 1, fromAvro)
	r := j.useRegistry()
	event := r.add("a", eventSchema)
	list := r.add("b", recordSchema("List", `{"name":"l","type":{"type":"array","items":"null"}}`))
	chain := r.add("c", recordSchema("Chain", `{"name":"next","type":["null","Chain"]}`))
	r.SeedSchema("d", 1, 50, sr.Schema{Schema: `syntax = "proto3"; message M {}`, Type: sr.TypeProtobuf})
	r.SeedSchema("e", 1, 51, sr.Schema{Schema: `{"type":"object"}`, Type: sr.TypeJSON})
	good := avroEvent(event, "a", 1)
	var values, errors, originals []string
	for _, c := range [][2]string{
		{"\x07" + good[1:], "magic byte is 0x07"},
		{at("a", 1), "looks like JSON"},
		{"", "empty"},
		{good[:3], "ends after 3 bytes"},
		{framed(99), "no schema with id 99"},
		{framed(-1), "no schema with id -1"},
		{good[:len(good)-1], "schema id 1"},
		{good + "x", "schema id 1"},
		{framed(list, avroLong(1<<40), avroLong(0)), "schema id 2"},
		{framed(chain, strings.Repeat(avroLong(1), 5000), avroLong(0)), "schema id 3"},
		{framed(50), "Protobuf"},
		{framed(51), "JSON Schema"},
	} {
		values = append(values, c[0])
		errors = append(errors, "decode "+c[1])
		originals = append(originals, "decode "+c[0])
	}
	j.send(0, append(values, good)...)
	j.drain()
	j.wantValues(`{"k":"a","t":1000}`)
	j.wantErrors(errors...)
	j.wantLetters(originals...)
}

func TestAvroThatCannotBeWritten(t *testing.T) {
	j := newJob(t, 1, copying)
	key := j.schemaFile(recordSchema("Key", `{"name":"id","type":"int"}`))
	value := j.schemaFile(recordSchema("Value", `{"name":"count","type":"int"}`))
	j.edit("sources: {in: {topic: NAME.in, key_format: json}}\n" +
		"sinks: [{topic: NAME.out, format: avro, framing: none, schema: " + value + ", key_format: avro, key_schema: " + key + "}]")
	j.create("out", 1, nil)
	j.create(letters, 1, nil)
	j.sendKeyed("in", "1", `{"count":7}`, "2", `{"count":1.5}`, "3", `{"count":3000000000}`, `"x"`, `{"count":7}`, "4", framed(9, "x"), `{"id":5}`, "")
	j.drain()
	j.wantKeyed(avroLong(1), avroLong(7), avroLong(5), "")
	j.wantErrors("encode count", "encode count", "encode id", "decode looks like framed Avro")
}

func TestDebeziumStream(t *testing.T) {
	j := newJob(t, 1, "sources: {in: {topic: NAME.in, unwrap: debezium, time: 'at ?? \"none\"'}}\nsinks: [{topic: NAME.out}]")
	j.create("out", 1, nil)
	const row = `{"id":7,"at":1000}`
	j.sendKeyed("in", `{"id":7}`, `{"op":"c","before":null,"after":`+row+`}`,
		`{"schema":{"type":"struct","fields":[]},"payload":{"id":7}}`, `{"op":"d","before":`+row+`,"after":null}`,
		`{"id":7}`, "", "plain", `{"op":"u","after":`+row+`}`, `{"id":8}`, `{"op":"c","after":{"id":8}}`)
	j.drain()
	j.wantKeyed("7", row, "7", "", "7", "", "plain", row)
	if got := j.read(letters); len(got) != 1 || string(got[0].Key) != `{"id":8}` || string(got[0].Value) != `{"op":"c","after":{"id":8}}` {
		t.Errorf("the dead letters are %v, want the last record as it was", got)
	}
}

func TestDebeziumAvroTable(t *testing.T) {
	for _, kind := range []string{"true", "global"} {
		t.Run(kind, func(t *testing.T) {
			j := newJob(t, 1, fmt.Sprintf(`
shards: 1
sources:
  in: {topic: NAME.in}
  rows: {topic: NAME.rows, table: %s, key: id, format: avro, key_format: avro, unwrap: debezium}
steps:
  - {id: found, lookup: {table: rows, key: id, as: row}}
  - select: {name: row.name}
sinks: [{topic: NAME.out}]`, kind))
			j.create("rows", 1, keptForEver)
			r := j.useRegistry()
			keys := r.add("keys", recordSchema("Key", `{"name":"id","type":"int"}`))
			changes := r.add("changes", recordSchema("Envelope", `{"name":"before","type":["null",`+
				recordSchema("Row", `{"name":"id","type":"int"},{"name":"name","type":"string"}`)+
				`]},{"name":"after","type":["null","Row"]},{"name":"op","type":"string"}`))
			key := func(id int64) string { return framed(keys, avroLong(id)) }
			row := func(id int64, name string) string { return avroLong(1) + avroLong(id) + avroText(name) }
			j.sendKeyed("rows", key(1), framed(changes, avroLong(0), row(1, "old"), avroText("c")),
				key(2), framed(changes, avroLong(0), row(2, "gone"), avroText("c")),
				key(1), framed(changes, row(1, "old"), row(1, "new"), avroText("u")),
				key(2), framed(changes, row(2, "gone"), avroLong(0), avroText("d")), key(2), "")
			j.send(0, `{"id":1}`, `{"id":2}`)
			j.drain()
			j.wantValues(`{"name":"new"}`, `{"name":null}`)
			j.wantLetters()
			j.wantLogged("deleted nothing", 0)
		})
	}
}
