package format

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

func TestNames(t *testing.T) {
	for _, name := range Names() {
		if f, ok := Parse(name); !ok || f.String() != name {
			t.Errorf("%s parses as %v, %t", name, f, ok)
		}
	}
	if _, ok := Parse("xml"); ok {
		t.Error("xml was accepted")
	}
}

func TestDecodeAndEncode(t *testing.T) {
	var fields record.Fields
	a := fields.Named("a")
	r := record.New(&fields, &record.Meta{Arena: new(record.Arena)})
	for _, c := range []struct {
		format                    Format
		value                     []byte
		column, json, text, fault string
	}{
		{JSON, []byte("\ufeff{\"a\": 1.50}\r\n"), `1.50`, `{"a": 1.50}`, `{"a": 1.50}`, ""},
		{JSON, []byte(`{"b":1}`), `null`, `{"b":1}`, `{"b":1}`, ""},
		{JSON, []byte(`"a\tb"`), `null`, `"a\tb"`, "a\tb", ""},
		{JSON, []byte(`null`), `null`, `null`, `null`, ""},
		{JSON, nil, `null`, `null`, `null`, ""},
		{JSON, []byte{}, `null`, `null`, `null`, "empty"},
		{JSON, []byte(`{"a":1,"b":x}`), `null`, `null`, `null`, "byte 12"},
		{Text, []byte(`{"a":1}`), `null`, `"{\"a\":1}"`, `{"a":1}`, ""},
		{Text, []byte{}, `null`, `""`, ``, ""},
		{Text, nil, `null`, `null`, `null`, ""},
		{Text, []byte("é\xff"), `null`, `null`, `null`, "byte 3"},
	} {
		r.Columns[a.Column], r.Body, r.Tombstone = record.OfInt(9), record.OfInt(9), c.value != nil
		err := NewDecoder(c.format, []*record.Field{a}).Decode(c.value, r)
		if (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s %q: got %v, want %q", c.format, c.value, err, c.fault)
		}
		got := [3]string{string(r.Columns[a.Column].AppendJSON(nil)), string(AppendValue(nil, JSON, r)), string(AppendValue(nil, Text, r))}
		if want := [3]string{c.column, c.json, c.text}; got != want || r.Tombstone != (c.value == nil) {
			t.Errorf("%s %q: got %q and tombstone %t, want %q", c.format, c.value, got, r.Tombstone, want)
		}
	}
	r.Body = record.OfText("line")
	r.Set(a, r.Body)
	if got := string(AppendValue(nil, Text, r)); got != `{"a":"line"}` {
		t.Errorf("edited text is written as %s", got)
	}
}

func TestKeys(t *testing.T) {
	arena := new(record.Arena)
	for _, c := range []struct {
		in, out   Format
		key, want string
	}{
		{Text, Text, "\x00\xff", "\x00\xff"},
		{Text, JSON, `7`, `"7"`},
		{JSON, Text, `"a"`, `a`},
		{JSON, JSON, `["a b", 7]`, `["a b",7]`},
	} {
		v, err := DecodeKey(c.in, []byte(c.key), arena)
		if got := string(AppendKey(nil, c.out, v)); got != c.want || err != nil {
			t.Errorf("%q from %s to %s: got %q, %v, want %q", c.key, c.in, c.out, got, err, c.want)
		}
	}
	if v, err := DecodeKey(JSON, nil, arena); !v.IsNull() || err != nil {
		t.Errorf("no key reads as %v, %v", v, err)
	}
	if _, err := DecodeKey(JSON, []byte("bare"), arena); err == nil || !strings.Contains(err.Error(), "key_format") {
		t.Error("a key that is not JSON was accepted")
	}
}
