package input

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

// values returns the values of a file with | between them, or its error.
func values(text string, splitList bool) string {
	var all []string
	err := eachValue("f", bufio.NewReader(strings.NewReader(text)), splitList, func(value []byte) error {
		all = append(all, string(value))
		if string(value) == `"refused"` {
			return errors.New("no")
		}
		return nil
	})
	if err != nil {
		return err.Error()
	}
	return strings.Join(all, "|")
}

func TestIndentedJSON(t *testing.T) {
	const two = `{"a":1.50}|{"a":"x y"}`
	for text, want := range map[string]string{
		"[\n  {\n    \"a\": 1.50\n  },\n  {\"a\": \"x y\"}\n]\n":   two,
		byteOrderMark + "\r\n[{\"a\": 1.50},\r\n{\"a\": \"x y\"}]": two,
		"{\n\t\"a\": 1.50\n}\n{\n\t\"a\": \"x y\"\n}\n":            two,
		`[{"a":1.50}, {"a":"x y"}]`:                                two,
		"{\"a\":1.50}\r{\"a\":\"x y\"}\r":                          two,
		"{\"a\":1.50}\n{\n  \"a\": \"x y\"\n}":                     two,
		"// exported\n[\n  {\"a\": 1}\n]":                          "f:1: the file is indented JSON, and is not valid here",
		"[\n]":                                                     "",
		"[1,2]\n[3]":                                               "[1,2]|[3]",
		"[{\"a\":1}]\n[{\"a\":2}]":                                 `[{"a":1}]|[{"a":2}]`,
		"{\"a\":\n{\"a\":2}\n":                                     `{"a":|{"a":2}`,
		"[\n  1,\n  \"refused\"\n]":                                "f:3: no",
		"[\n  {\"a\": 1},\n  {\"a\": 2},\n]":                       "f:4: the file is indented JSON, and is not valid here",
		"{\n  \"a\": 1\n}\n{\n  \"a\": 2\n":                        "f:4: the file is indented JSON, and ends within",
	} {
		if got := values(text, true); got != want && (!strings.HasPrefix(want, "f:") || !strings.HasPrefix(got, want)) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	if list := `[{"a":1}]`; values(list, false) != list {
		t.Errorf("a list on one line was taken apart for a topology that reads it whole")
	}
}

func FuzzIndentedListReadsAsItsLines(f *testing.F) {
	f.Add(`{"a":[1,{"b":"\n"}]}`)
	f.Add("[\n {,")
	f.Fuzz(func(t *testing.T, text string) {
		values(text, true) // no input may panic
		var line, list bytes.Buffer
		if json.Compact(&line, []byte(text)) != nil || line.String() == `"refused"` || json.Indent(&list, []byte("["+text+","+text+"]"), "", " ") != nil {
			return
		}
		if got, want := values(list.String(), false), line.String()+"|"+line.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
