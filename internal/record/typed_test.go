package record

import (
	"bytes"
	"testing"
)

func listOf(elements ...Value) Value {
	list := []byte{'['}
	for _, v := range elements {
		list = append(v.AppendTyped(list), ',')
	}
	return OfList(string(bytes.TrimSuffix(list, []byte{','})) + "]")
}

func TestKindsSurviveInAListAndKeysAgree(t *testing.T) {
	values := []Value{
		OfDecimal("2"), OfDecimal("2.00"), OfInt(2), OfFloat(2), OfFloat(1e21), OfFloat(0.1), OfFloat(1e300), OfText("2\x01"),
		OfDecimal("0.1"), OfDecimal("0.10000000000000000001"), OfDecimal("0.10000000000000000002"), OfDecimal("1e300"),
		OfDecimal("1.00000000000000000001e300"), OfDecimal("-123456789012345678901234567890"),
	}
	arena := new(Arena)
	for _, v := range values {
		list := listOf(listOf(v, v), v)
		stored, _, err := ReadValue(AppendValue(nil, list))
		if got := stored.Index(0, arena).Index(1, arena); err != nil || got.kind != v.kind || !Equal(got, v, arena) || stored.Len() != 2 {
			t.Errorf("%v comes back as %v, %v", v, got, err)
		}
		one := string(v.AppendJSON(nil))
		if want := "[[" + one + "," + one + "]," + one + "]"; string(list.AppendJSON(nil)) != want || string(list.AppendText(nil)) != want {
			t.Errorf("got %q and %q, want %s", list.AppendJSON(nil), list.AppendText(nil), want)
		}
		group, _, err := ReadKey(AppendKey(nil, list, arena))
		if err != nil || !bytes.Equal(AppendKey(nil, group.Index(1, arena), arena), AppendKey(nil, v, arena)) {
			t.Errorf("the key of %v reads back as %v, %v", list, group, err)
		}
		for _, w := range values {
			same := bytes.Equal(AppendKey(nil, v, arena), AppendKey(nil, w, arena))
			order := bytes.Compare(AppendSortKey(nil, v), AppendSortKey(nil, w))
			if Equal(listOf(v), listOf(w), arena) != same || bytes.Compare(AppendSortKey(nil, listOf(v)), AppendSortKey(nil, listOf(w))) != order {
				t.Errorf("%v and %v compare otherwise in a list", v, w)
			}
		}
	}
}

func TestInputCannotHoldAMark(t *testing.T) {
	var fields Fields
	scanner := NewScanner([]*Field{fields.Named("a")})
	r := New(&fields, &Meta{Arena: new(Arena)})
	for _, text := range []string{"1\x01", "[1\x01]", "{\"a\":1\x01}", "{\"b\":1.5\x01}", "{\"a\":[1\x01]}", "{\"a\":\"\x01\"}"} {
		if _, err := ParseJSON(text, r.Arena); err == nil || scanner.Scan(text, r) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
	for _, text := range []string{"[\x01]", "[1\x01\x01\x01]", "[1 \x01]", "[true\x01]", "[-\x01]", "[\"\x01\"]", "[[]\x01]"} {
		if _, _, err := ReadValue(AppendValue(nil, OfList(text))); err == nil {
			t.Errorf("%q was accepted from state", text)
		}
	}
}
