package format_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/avro"
	"github.com/weirstream/weir/internal/format/codecs"
	"github.com/weirstream/weir/internal/record"
)

func incoming(values, keys format.Codec) format.Incoming {
	return format.Incoming{Values: format.Input{Codec: values}, Keys: format.Input{Codec: keys}}
}

func written(t *testing.T, codec format.Codec, r *record.Record) string {
	b, err := codec.NewEncoder(format.EncoderConfig{}).AppendValue(nil, r)
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

func TestNames(t *testing.T) {
	for _, name := range codecs.Names() {
		if codec := codecs.Named(name); codec == nil || codec.String() != name {
			t.Errorf("%s names %v", name, codec)
		}
	}
	if codecs.Named("xml") != nil {
		t.Error("xml was accepted")
	}
}

func TestDecodeAndEncode(t *testing.T) {
	var fields record.Fields
	a := fields.Named("a")
	r := record.New(&fields, &record.Meta{Arena: new(record.Arena)})
	for _, c := range []struct {
		format                    format.Codec
		value                     []byte
		column, json, text, fault string
	}{
		{format.JSON, []byte("\ufeff{\"a\": 1.50}\r\n"), `1.50`, `{"a": 1.50}`, `{"a": 1.50}`, ""},
		{format.JSON, []byte(`{"b":1}`), `null`, `{"b":1}`, `{"b":1}`, ""},
		{format.JSON, []byte(`"a\tb"`), `null`, `"a\tb"`, "a\tb", ""},
		{format.JSON, []byte(`null`), `null`, `null`, `null`, ""},
		{format.JSON, nil, `null`, `null`, `null`, ""},
		{format.JSON, []byte{}, `null`, `null`, `null`, "empty"},
		{format.JSON, []byte(`{"a":1,"b":x}`), `null`, `null`, `null`, "byte 12"},
		{format.Text, []byte(`{"a":1}`), `null`, `"{\"a\":1}"`, `{"a":1}`, ""},
		{format.Text, []byte{}, `null`, `""`, ``, ""},
		{format.Text, nil, `null`, `null`, `null`, ""},
		{format.Text, []byte("é\xff"), `null`, `null`, `null`, "byte 3"},
	} {
		r.Columns[a.Column] = record.OfInt(9)
		r.Body = record.OfInt(9)
		r.Tombstone = c.value != nil
		err := format.NewReader(incoming(c.format, format.Text), []*record.Field{a}, nil).Read(&record.Message{Value: c.value}, r)
		if (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s %q: got %v, want %q", c.format, c.value, err, c.fault)
		}
		got := [3]string{string(r.Columns[a.Column].AppendJSON(nil)), written(t, format.JSON, r), written(t, format.Text, r)}
		if want := [3]string{c.column, c.json, c.text}; got != want || r.Tombstone != (c.value == nil) {
			t.Errorf("%s %q: got %q and tombstone %t, want %q", c.format, c.value, got, r.Tombstone, want)
		}
	}
	r.Body = record.OfText("line")
	r.Set(a, r.Body)
	if got := written(t, format.Text, r); got != `{"a":"line"}` {
		t.Errorf("edited text is written as %s", got)
	}
}

func TestKeys(t *testing.T) {
	arena := new(record.Arena)
	read := func(codec format.Codec, key []byte) (record.Value, error) {
		r := &record.Record{Meta: &record.Meta{Arena: arena, Key: record.OfInt(9)}}
		err := format.NewReader(incoming(format.JSON, codec), nil, nil).Read(&record.Message{Key: key}, r)
		return r.Key, err
	}
	for _, c := range []struct {
		in, out   format.Codec
		key, want string
	}{
		{format.Text, format.Text, "\x00\xff", "\x00\xff"},
		{format.Text, format.JSON, `7`, `"7"`},
		{format.JSON, format.Text, `"a"`, `a`},
		{format.JSON, format.JSON, `["a b", 7]`, `["a b",7]`},
	} {
		v, err := read(c.in, []byte(c.key))
		got, _ := c.out.NewEncoder(format.EncoderConfig{}).AppendKey(nil, v, arena)
		if string(got) != c.want || err != nil {
			t.Errorf("%q from %s to %s: got %q, %v, want %q", c.key, c.in, c.out, got, err, c.want)
		}
	}
	if v, err := read(format.JSON, nil); !v.IsNull() || err != nil {
		t.Errorf("no key reads as %v, %v", v, err)
	}
	if _, err := read(format.JSON, []byte("bare")); err == nil || !strings.Contains(err.Error(), "key_format") {
		t.Error("a key that is not JSON was accepted")
	}
}

func FuzzReader(f *testing.F) {
	schema, err := avro.Parse(`{"type":"record","name":"E","fields":[{"name":"op","type":"string"},
		{"name":"after","type":["null",{"type":"record","name":"R","fields":[{"name":"a","type":"int"}]}]}]}`)
	if err != nil {
		f.Fatal(err)
	}
	var catalog format.Catalog
	id, _ := catalog.Register("s", schema)
	f.Add([]byte(`{"a":1}`), []byte(`{"op":"c","after":{"a":1}}`))
	f.Add(append(format.AppendFrame(nil, id), 2, 'd', 0), append(format.AppendFrame(nil, id), 2, 'c', 2, 14))
	fields := &record.Fields{}
	reads := []*record.Field{fields.Named("a"), fields.Named("op")}
	text := format.Input{Codec: format.Text}
	framed := format.Input{Codec: avro.Codec}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		for _, in := range []format.Incoming{
			{Values: format.Input{Codec: format.JSON}, Keys: text, Debezium: true}, {Values: framed, Keys: framed, Debezium: true},
			incoming(avro.Codec, format.JSON), {Values: format.Input{Codec: avro.Codec, Schema: schema}, Keys: text},
		} {
			r := record.New(fields, &record.Meta{Arena: &record.Arena{}})
			if format.NewReader(in, reads, &catalog).Read(&record.Message{Key: key, Value: value}, r) != nil || r.Tombstone {
				continue
			}
			if written := r.AppendJSON(nil); !json.Valid(written) {
				t.Errorf("%+v reads %q as %q, which is no JSON", in, value, written)
			}
		}
	})
}

func TestAvroKeyFromAList(t *testing.T) {
	schema, err := avro.Parse(`{"type":"record","name":"K","fields":[{"name":"a","type":"string"},{"name":"b","type":"int"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	encoder := format.Output{Codec: avro.Codec, Subject: "s"}.NewEncoder(format.Registered{ID: 7, Schema: schema})
	for _, key := range []record.Value{record.OfList(`["x",3]`), record.OfObject(`{"b":3,"a":"x"}`)} {
		if got, err := encoder.AppendKey(nil, key, &record.Arena{}); err != nil || string(got) != "\x00\x00\x00\x00\x07\x02x\x06" {
			t.Errorf("%s gives %q, %v", key.Text(), got, err)
		}
	}
}
