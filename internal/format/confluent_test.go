package format_test

import (
	"bytes"
	"testing"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/avro"
	"github.com/weirstream/weir/internal/record"
)

func TestReadsAndWritesWhatConfluentsClientWrites(t *testing.T) {
	for _, c := range []struct{ schema, body, json string }{
		{`"bytes"`, "\x04ab", `"BGFi"`},
		{`{"type":"bytes"}`, "", `""`},
		{`{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`, "\x07\xcf", `19.99`},
		{`["null","bytes"]`, "\x02\x04ab", `"YWI="`},
		{`{"type":"record","name":"Value","namespace":"pg-prod.public.t","fields":[{"name":"größe","type":"int"},{"name":"a \"b\"","type":"bytes"},
			{"name":"1st","type":["null",{"type":"enum","name":"Maß","symbols":["in-use","5\" wide"]}]}]}`,
			"\x0e\x04ab\x02\x02", `{"größe":7,"a \"b\"":"YWI=","1st":"5\" wide"}`},
	} {
		schema, err := avro.Parse(c.schema)
		if err != nil {
			t.Fatal(err)
		}
		var catalog format.Catalog
		out := format.Output{Codec: avro.Codec, Schema: schema, Subject: "s"}
		bound, _ := out.Bind(&catalog)
		framed := append(format.AppendFrame(nil, bound.ID), c.body...)

		r := record.New(new(record.Fields), &record.Meta{Arena: new(record.Arena)})
		reader := format.NewReader(incoming(avro.Codec, avro.Codec), nil, &catalog)
		if err := reader.Read(&record.Message{Key: framed, Value: framed}, r); err != nil {
			t.Fatalf("%s: %v", c.schema, err)
		}
		for _, v := range []record.Value{r.Key, r.Value()} {
			if got := string(v.AppendJSON(nil)); got != c.json {
				t.Errorf("%s: read %s, want %s", c.schema, got, c.json)
			}
			if got, err := out.NewEncoder(bound).AppendValue(nil, &record.Record{Meta: r.Meta, Body: v}); !bytes.Equal(got, framed) {
				t.Errorf("%s: wrote %q, %v; want %q", c.schema, got, err, framed)
			}
		}
	}
}

func TestAmbiguousSchemasAreRefused(t *testing.T) {
	for _, schema := range []string{
		`[{"type":"array","items":"int"},{"type":"array","items":"long"}]`,
		`{"type":"enum","name":"E","symbols":[]}`,
		`{"type":"enum","name":"E","symbols":[1]}`,
	} {
		if _, err := avro.Parse(schema); err == nil {
			t.Errorf("%s is accepted", schema)
		}
	}
}
