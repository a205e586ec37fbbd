package digest

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func of(t *testing.T, rows string) (d Digest) {
	t.Helper()
	for row := range strings.SplitSeq(rows, "|") {
		if err := d.AddJSON([]byte(row)); err != nil {
			t.Fatal(err)
		}
	}
	return d
}

func TestComparesValuesAndNotSpellings(t *testing.T) {
	for _, c := range []struct {
		why, a, b string
		same      bool
	}{
		{"row order", `{"a":1}|{"a":2}`, `{"a":2}|{"a":1}`, true},
		{"field order and space", `{"a":1,"b":null}`, ` { "b" : null , "a" : 1 } `, true},
		{"number spelling", `{"a":9.08E7,"b":0.50}`, `{"a":90800000,"b":5e-1}`, true},
		{"escapes", `{"\u0061":"\/\""}`, `{"a":"/\u0022"}`, true},
		{"a duplicate for a loss", `{"a":1}|{"a":1}`, `{"a":1}|{"a":2}`, false},
		{"two pairs of duplicates", `{"a":1}|{"a":1}`, `{"a":2}|{"a":2}`, false},
		{"values swapped between rows", `{"a":1,"b":2}|{"a":3,"b":4}`, `{"a":1,"b":4}|{"a":3,"b":2}`, false},
		{"values swapped between fields", `{"a":1,"b":2}`, `{"a":2,"b":1}`, false},
		{"a number as text", `{"a":1}`, `{"a":"1"}`, false},
		{"null as text", `{"a":null}`, `{"a":"null"}`, false},
		{"a null field", `{"a":null}`, `{}`, false},
		{"ids beyond a float", `{"a":9007199254740992}`, `{"a":9007199254740993}`, false},
		{"the last bit of a float", `{"a":0.3}`, `{"a":0.30000000000000004}`, false},
	} {
		if same := of(t, c.a) == of(t, c.b); same != c.same {
			t.Errorf("%s: equal is %v for %s and %s", c.why, same, c.a, c.b)
		}
	}
}

func TestFieldsAgreeWithJSON(t *testing.T) {
	var d Digest
	d.Add(Int("n", -7), Float("f", 90.8), Float("whole", 908), Text("s", "é"))
	if want := of(t, `{"s":"é","whole":908,"f":90.8,"n":-7}`); d != want {
		t.Errorf("got %v, want %v", d, want)
	}
}

func TestLatestKeepsTheLastRowOfEachKey(t *testing.T) {
	var latest Latest
	for _, update := range [][2]string{{"a", `{"n":1}`}, {"b", `{"n":1}`}, {"a", `{"n":2}`}, {"a", `{"n":3}`}} {
		if err := latest.PutJSON([]byte(update[0]), []byte(update[1])); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := latest.Digest(), of(t, `{"n":3}|{"n":1}`); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLatestForgetsADeletedKey(t *testing.T) {
	var latest Latest
	err := errors.Join(
		latest.PutJSON([]byte("never seen"), nil),
		latest.PutJSON([]byte("a"), []byte(`{"n":1}`)),
		latest.PutJSON([]byte("b"), []byte(`{"n":2}`)),
		latest.PutJSON([]byte("a"), nil),
	)
	if got, want := latest.Digest(), of(t, `{"n":2}`); err != nil || got != want {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestRefusesAllButFlatObjects(t *testing.T) {
	for _, row := range []string{``, `7`, `[]`, `{"a":1`, `{"a":1}x`, `{"a":[1]}`, `{"a":{}}`} {
		var d Digest
		if err := d.AddJSON([]byte(row)); err == nil || d.Rows != 0 {
			t.Errorf("%q was accepted", row)
		}
	}
}

// Whatever is accepted must digest like the standard library's spelling of the same tokens.
func FuzzAddJSON(f *testing.F) {
	f.Add([]byte(`{"a":1.5e3, "b\n":"\"x\\", "c":true,"d":null}`))
	f.Add([]byte(` {} `))
	f.Fuzz(func(t *testing.T, object []byte) {
		var got Digest
		if got.AddJSON(object) != nil || !utf8.Valid(object) {
			return
		}
		decoder := json.NewDecoder(bytes.NewReader(object))
		decoder.UseNumber()
		spelled := []byte("{")
		_, _ = decoder.Token()
		for i := 0; decoder.More(); i++ {
			token, _ := decoder.Token()
			text, _ := json.Marshal(token)
			spelled = append(append(spelled, text...), ":,"[i%2])
		}
		spelled = append(bytes.TrimSuffix(spelled, []byte(",")), '}')
		var want Digest
		if err := want.AddJSON(spelled); err != nil || got != want {
			t.Errorf("%s gives %v, but %s gives %v, %v", object, got, spelled, want, err)
		}
	})
}
