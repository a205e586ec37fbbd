package envelope

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var parsed = map[string]kgo.Record{
	`{"topic":"t"}`: {Partition: NoPartition},
	`{"topic":"t","partition":0,"key_base64":"/w==","key":"?","raw":"?","raw_base64":"AP4="}`: {Key: []byte{0xff}, Value: []byte{0, 0xfe}},
	`{"topic":"t","partition":null,"key":null,"value":null,"timestamp":null,"headers":null}`:  {Partition: NoPartition},

	` { "topic" : "t", "partition": 3, "value": {"a": 1.10, "b": 1e400} } `:     {Partition: 3, Value: []byte(`{"a": 1.10, "b": 1e400}`)},
	`{"t\u006fpic":"t","value":["\\",{",":"\"}"}],"headers":{ },"partition":0}`: {Value: []byte(`["\\",{",":"\"}"}]`)},
	`{"topic":"t","partition":0,"key":"","raw":""}`:                             {Key: []byte{}, Value: []byte{}},
	`{"topic":"t","partition":0,"key":"\u00e9","raw":"{\n"}`:                    {Key: []byte("é"), Value: []byte("{\n")},
	`{"topic":"t","partition":0,"timestamp":"2025-01-01"}`:                      {Timestamp: time.UnixMilli(1735689600000)},
	`{"topic":"t","partition":0,"timestamp":1735689600}`:                        {Timestamp: time.UnixMilli(1735689600000)},
	`{"topic":"t","partition":0,"timestamp":31536000000}`:                       {Timestamp: time.UnixMilli(31536000000)},
	`{"topic":"t","partition":0,"key":[7.0, "<a b>"],"timestamp":0}`:            {Key: []byte(`[7.0,"<a b>"]`), Timestamp: time.UnixMilli(0)},
	`{"topic":"t","partition":0,"headers":{"z":"","a":null,"z":12}}`: {
		Headers: []kgo.RecordHeader{{Key: "z", Value: []byte{}}, {Key: "a"}, {Key: "z", Value: []byte("12")}},
	},
}

var refused = map[string]string{
	``:                                     "not valid JSON",
	`{"topic":"t"`:                         "not valid JSON",
	`{"topic":"t"} {}`:                     "not valid JSON",
	"{\"topic\":\"\xff\"}":                 "not valid UTF-8",
	`["t"]`:                                "is an object",
	`{"value":1}`:                          `no "topic"`,
	`{"topic":7}`:                          `"topic" must be text`,
	`{"Topic":"t"}`:                        `unknown key "Topic"`,
	`{"topic":"t","key":1,"key":2}`:        `"key" is given twice`,
	`{"topic":"t","value":null,"raw":"x"}`: `both "value" and "raw"`,
	`{"topic":"t","raw_base64":"A"}`:       `"raw_base64" must be padded`,
	`{"topic":"t","raw_base64":"","value":1}`: `both "value" and "raw_base64"`,
	`{"topic":"t","raw":{}}`:                  `"raw" must be text`,
	`{"topic":"t","partition":-1}`:            `"partition" must be`,
	`{"topic":"t","partition":4294967296}`:    `"partition" must be`,
	`{"topic":"t","timestamp":"yesterday"}`:   `"timestamp" must be`,
	`{"topic":"t","timestamp":-1}`:            `"timestamp" must be`,
	`{"topic":"t","timestamp":9223372036855}`: `"timestamp" must be`,
	`{"topic":"t","headers":["a"]}`:           `"headers" must be an object`,
}

func TestParse(t *testing.T) {
	for line, want := range parsed {
		want.Topic = "t"
		if got, err := Parse([]byte(line)); err != nil || !reflect.DeepEqual(got.Record, want) {
			t.Errorf("%s: got %+v, %v; want %+v", line, got, err, want)
		}
	}
	for line, want := range refused {
		if _, err := Parse([]byte(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", line, err, want)
		}
	}
}

func TestLine(t *testing.T) {
	tests := []struct {
		value []byte
		raw   bool
		want  string
	}{
		{[]byte(`{"a": 1.50, "b": "<&>"}`), false, `"value":{"a": 1.50, "b": "<&>"}`},
		{[]byte("{\"a\":\r\n 1.50}\n"), false, `"value":{"a":1.50}`},
		{[]byte(`{"a":"<"}`), true, `"raw":"{\"a\":\"<\"}"`},
		{[]byte("\"\xff\""), false, `"raw":"\"\ufffd\"","raw_base64":"Iv8i"`},
		{[]byte{}, false, `"raw":""`},
		{nil, true, `"value":null`},
	}
	var printer Printer
	for _, test := range tests {
		r := &kgo.Record{
			Topic: "t", Partition: 2, Key: []byte{}, Value: test.value, Timestamp: time.UnixMilli(5),
			Headers: []kgo.RecordHeader{{Key: "z", Value: []byte("old")}, {Key: "n"}, {Key: "z", Value: []byte("new")}},
		}
		want := `{"topic":"t","partition":2,"key":"",` + test.want + `,"timestamp":5,"headers":{"n":null,"z":"new"}}` + "\n"
		if got := string(printer.Line(r, test.raw)); got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

// FuzzParse checks that whatever is accepted has the value that encoding/json finds, and prints as one line of JSON
// that reads back as the same record.
func FuzzParse(f *testing.F) {
	for line := range parsed {
		f.Add([]byte(line))
	}
	for line := range refused {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		e, err := Parse(line)
		if err != nil {
			return
		}
		var members map[string]json.RawMessage
		if err := json.Unmarshal(line, &members); err != nil {
			t.Fatal(err)
		}
		if value := members["value"]; value != nil && string(value) != "null" && !bytes.Equal(e.Value, value) {
			t.Fatalf("got value %q, want %q", e.Value, value)
		}
		e.Partition = max(e.Partition, 0)
		if e.Timestamp.IsZero() {
			e.Timestamp = time.UnixMilli(1)
		}
		var printer Printer
		if inline := printer.Line(&e.Record, false); !json.Valid(inline) || bytes.IndexAny(inline, "\r\n") != len(inline)-1 {
			t.Fatalf("not one line of JSON: %q", inline)
		}
		back, err := Parse(printer.Line(&e.Record, true))
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(lastHeaders(back), lastHeaders(e)) {
			t.Fatalf("headers %v came back as %v", e.Headers, back.Headers)
		}
		e.Headers = nil
		back.Headers = nil
		if !reflect.DeepEqual(back.Record, e.Record) {
			t.Fatalf("%+v came back as %+v", e.Record, back.Record)
		}
	})
}

func lastHeaders(e *Envelope) map[string][]byte {
	last := map[string][]byte{}
	for _, h := range e.Headers {
		last[h.Key] = h.Value
	}
	return last
}
