package record

import (
	"bytes"
	"testing"
)

// equalityClasses lists values, as rung reads them, that equal each other and none of another class.
var equalityClasses = [][]string{
	{`null`}, {`"null"`}, {`""`}, {`"-"`},
	{`true`, `"true"`}, {`false`, `"false"`}, {`"True"`}, {`1`, `"1"`},
	{`7`, `7.0`, `7e0`, `d7.00`, `"7"`, `"\u0037"`}, {`"007"`}, {`"7.0"`}, {`"7e0"`}, {`" 7"`}, {`"+7"`}, {`"7a"`},
	{`0`, `-0`, `"0"`}, {`"-0"`}, {`-2.5`, `d-2.50`, `"-2.5"`}, {`"-2.50"`}, {`1e-7`, `"1e-7"`}, {`"0.0000001"`},
	{`9007199254740992`, `"9007199254740992"`}, {`9007199254740993`, `"9007199254740993"`},
	{`1e20`, `100000000000000000000`, `"100000000000000000000"`}, {`"1e20"`},
	{`d0.3000000000000000000001`, `"0.3000000000000000000001"`},
	{`[7,[true]]`, `["7",["true"]]`, `[7.0, ["\u0074rue"]]`}, {`["007",[true]]`}, {`"[7,[true]]"`},
	{`{"7":7,"true":[1]}`, `{"true":["1"],"7":"7"}`}, {`[null]`}, {`["null"]`},
}

func TestANumberOrBooleanEqualsItsKeyText(t *testing.T) {
	classOf := map[string]int{}
	for class, spellings := range equalityClasses {
		for _, spelling := range spellings {
			classOf[spelling] = class
		}
	}
	arena := new(Arena)
	inList := func(v Value) Value { return OfList("[" + string(v.AppendTyped(nil)) + "]") }
	for x := range classOf {
		for y := range classOf {
			a, b := rung(t, x), rung(t, y)
			want := classOf[x] == classOf[y]
			for _, pair := range [][2]Value{{a, b}, {inList(a), inList(b)}} {
				equal := Equal(pair[0], pair[1], arena)
				sameKey := bytes.Equal(AppendEqualityKey(nil, pair[0], arena), AppendEqualityKey(nil, pair[1], arena))
				if equal != want || sameKey != want {
					t.Errorf("%s and %s: equal is %v and same key is %v, want %v", pair[0].AppendJSON(nil), pair[1].AppendJSON(nil), equal, sameKey, want)
				}
			}
		}
	}
}

func TestEqualityDoesNotAllocate(t *testing.T) {
	arena := new(Arena)
	key := make([]byte, 0, 64)
	allocations := testing.AllocsPerRun(10, func() {
		for _, text := range []string{"200", "2.5", "2.50", "true", "ok", "12ab"} {
			Equal(OfText(text), OfFloat(2.5), arena)
			AppendEqualityKey(key, OfText(text), arena)
		}
	})
	if allocations > 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

// Text and its group must be written under the same Kafka key, or compaction would keep two rows for one group.
func FuzzKeyText(f *testing.F) {
	for _, text := range []string{"7", "007", "-0", "2.5", "1e-7", "1e999", "true", "0.3000000000000000000001", "1e100000000000000000"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		arena := new(Arena)
		group, _, err := ReadKey(AppendEqualityKey(nil, OfText(text), arena))
		if err != nil || string(group.AppendText(nil)) != text || !Equal(group, OfText(text), arena) {
			t.Errorf("%q is in the group %s: %v", text, group.AppendJSON(nil), err)
		}
	})
}
