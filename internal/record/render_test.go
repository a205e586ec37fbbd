package record

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestValueOutput(t *testing.T) {
	for _, c := range []struct {
		v          Value
		json, text string
	}{
		{Value{}, `null`, `null`},
		{OfInt(-7), `-7`, `-7`},
		{OfFloat(7), `7.0`, `7.0`},
		{OfFloat(math.Copysign(0, -1)), `-0.0`, `-0.0`},
		{OfFloat(1e20), `100000000000000000000.0`, `100000000000000000000.0`},
		{OfFloat(1e-7), `1e-7`, `1e-7`},
		{parse(t, `1.50E+0`), `1.50E+0`, `1.50E+0`},
		{OfText("<é\"\\\n\x01\xff>"), `"<é\"\\\n\u0001` + "\ufffd>\"", "<é\"\\\n\x01\xff>"},
		{parse(t, `[ "a \" b", { "c" : 1.0 } ]`), `[ "a \" b", { "c" : 1.0 } ]`, `["a \" b",{"c":1.0}]`},
	} {
		if j, s := string(c.v.AppendJSON(nil)), string(c.v.AppendText(nil)); j != c.json || s != c.text {
			t.Errorf("got %q and %q, want %q and %q", j, s, c.json, c.text)
		}
	}
}

func TestFloatsAreShortestAndReadBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 50_000 {
		f := float64(rng.Int64()>>rng.IntN(63)) / -powersOfTen[rng.IntN(8)]
		if i%4 == 0 {
			f = math.Float64frombits(rng.Uint64N(0x7ff << 52))
		}
		want, _ := json.Marshal(f)
		got := string(OfFloat(f).AppendJSON(nil))
		if strings.TrimSuffix(got, ".0") != string(want) || parse(t, got).bits != math.Float64bits(f) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestEditsOnWhatIsNoObject(t *testing.T) {
	var fields Fields
	a := fields.Named("a")
	r := New(&fields, &Meta{Arena: new(Arena)})
	r.Body = OfList("[1]")
	expect := func(want string) {
		t.Helper()
		if got, value := string(r.AppendJSON(nil)), string(r.Value().AppendJSON(nil)); got != want || value != want {
			t.Errorf("got %s and the value %s, want %s", got, value, want)
		}
	}
	r.Drop(a)
	expect(`[1]`)
	r.Set(a, Value{})
	expect(`{"a":null}`)
	r.Drop(a)
	expect(`{}`)
	r.Tombstone = true
	expect(`null`)
}

func TestEditsAgreeWithAListOfMembers(t *testing.T) {
	type member struct{ name, value string }
	rng := rand.New(rand.NewPCG(3, 4))
	names := []string{"a", "b", "", `q"`, "é", "a1_2z", "a2_1z", "a3_3z"} // the last three share a bucket
	values := []string{`1`, `123456789012`, `-1.5e3`, `"},\"a\":"`, `{"a":[1,{}]}`, `null`}
	space := func() string { return []string{"", "", "", " \n"}[rng.IntN(4)] }
	var fields Fields
	for _, name := range names {
		fields.Named(name)
	}
	r, scanner := New(&fields, &Meta{Arena: new(Arena)}), NewScanner(nil)
	for range 5000 {
		var model []member
		var parts []string
		for range rng.IntN(6) {
			m := member{names[rng.IntN(len(names))], values[rng.IntN(len(values))]}
			quoted := strings.Replace(strconv.Quote(m.name), "a", `\u0061`, rng.IntN(2))
			model, parts = append(model, m), append(parts, space()+quoted+space()+":"+space()+m.value+space())
		}
		body := "{" + space() + strings.Join(parts, ",") + "}"
		r.Undo(0)
		if err := scanner.Scan(body, r); err != nil {
			t.Fatal(err)
		}
		if rng.IntN(4) == 0 {
			r.Body = OfObject(body)
		}
		for n := range rng.IntN(6) {
			name := names[rng.IntN(len(names))]
			named := func(m member) bool { return m.name == name }
			at := slices.IndexFunc(model, named)
			if model = slices.DeleteFunc(model, named); at < 0 {
				at = len(model)
			}
			if rng.IntN(3) == 0 {
				r.Drop(fields.Named(name))
			} else {
				r.Set(fields.Named(name), OfInt(int64(n)))
				model = slices.Insert(model, at, member{name, strconv.Itoa(n)})
			}
			var got []member
			out := r.AppendJSON([]byte("x,"))[2:]
			it := parse(t, string(out)).Members()
			for name, v, ok := it.Next(r.Arena); ok; name, v, ok = it.Next(r.Arena) {
				got = append(got, member{name, string(v.AppendJSON(nil))})
			}
			if !slices.Equal(got, model) {
				t.Fatalf("%s became %s, want %s", body, out, fmt.Sprint(model))
			}
		}
	}
}

// An exploded record is written once for each element, so a walk over the list each time would be quadratic.
func TestAReplacedListIsNotWalked(t *testing.T) {
	var fields Fields
	list := fields.Named("list")
	r := New(&fields, &Meta{Arena: new(Arena)})
	body := []byte(`{"a":1,"l\u0069st": [` + strings.Repeat("1,", longBody) + `1],"z":[2]}`)
	if err := NewScanner([]*Field{list}).Scan(String(body), r); err != nil {
		t.Fatal(err)
	}
	body[100] = ']' // only a walk would see this
	r.Set(list, OfInt(7))
	if got := string(r.AppendJSON(nil)); got != `{"a":1,"list":7,"z":[2]}` {
		t.Errorf("got %.100s", got)
	}
	r.Drop(list)
	if got := string(r.AppendJSON(nil)); got != `{"a":1,"z":[2]}` {
		t.Errorf("got %.100s", got)
	}
}
