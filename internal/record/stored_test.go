package record

import (
	"bytes"
	"strings"
	"testing"
)

func TestStoredBytesNeverChange(t *testing.T) {
	const oneAndAHalf = "\x03\x3f\xf8\x00\x00\x00\x00\x00\x00"
	for _, c := range []struct {
		v                   Value
		value, key, fromKey string
	}{
		{Value{}, "\x00", "\x00", `null`},
		{OfBool(false), "\x01", "\x01", `false`},
		{OfBool(true), "\x11", "\x11", `true`},
		{OfInt(-300), "\x02\xd7\x04", "\x02\xd7\x04", `-300`},
		{parse(t, "-0"), "\x12\x02-0", "\x02\x00", `0`},
		{parse(t, "7.0"), "\x13\x037.0", "\x02\x0e", `7`},
		{OfFloat(1.5), oneAndAHalf, oneAndAHalf, `1.5`},
		{OfDecimal("1.50"), "\x04\x041.50", oneAndAHalf, `1.5`},
		{parse(t, "1e19"), "\x13\x041e19", "\x04\x1410000000000000000000", `10000000000000000000`},
		{OfDecimal("12e999"), "\x04\x0612e999", "\x04\x081.2e1000", `1.2e1000`},
		{OfText("7\xff"), "\x05\x027\xff", "\x05\x027\xff", "\"7\ufffd\""},
		{OfList(`[1.0, "\u000a"]`), "\x06\x0f[1.0, \"\\u000a\"]", "\x06\x08[1,\"\\n\"]", `[1,"\n"]`},
		{OfObject(`{"b":1,"a":2}`), "\x07\x0d{\"b\":1,\"a\":2}", "\x07\x0d{\"a\":2,\"b\":1}", `{"a":2,"b":1}`},
	} {
		if value, key := string(AppendValue(nil, c.v)), string(AppendKey(nil, c.v, new(Arena))); value != c.value || key != c.key {
			t.Errorf("%v: got %q and key %q, want %q and %q", c.v, value, key, c.value, c.key)
		}
		if v, rest, err := ReadValue([]byte(c.value + "!")); v != c.v || string(rest) != "!" || err != nil {
			t.Errorf("%q reads as %v, %q, %v", c.value, v, rest, err)
		}
		if v, rest, err := ReadKey([]byte(c.key + "!")); string(v.AppendJSON(nil)) != c.fromKey || string(rest) != "!" || err != nil {
			t.Errorf("key %q reads as %v, %q, %v", c.key, v, rest, err)
		}
		for n := range len(c.value) {
			if _, _, err := ReadValue([]byte(c.value[:n])); err == nil {
				t.Errorf("%q was accepted", c.value[:n])
			}
		}
	}
	const want = "\x06\x01\x02\x03\x04\xbf\xf0\x00\x00\x00\x00\x00\x00\x01\x07\x05a\x00\x01\x00\x00\x01\x00\x00"
	if got := AppendSortKey(nil, OfList(`[null,false,true,1,{"a\u0000":null}]`)); string(got) != want {
		t.Errorf("sort key is %q, want %q", got, want)
	}
}

func TestStoredValueMayBeDeeperThanInput(t *testing.T) {
	deep := OfList(strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1))
	if v, _, err := ReadValue(AppendValue(nil, deep)); v != deep || err != nil {
		t.Errorf("got %v", err)
	}
}

func FuzzStored(f *testing.F) {
	for _, group := range ladder {
		f.Add(AppendValue(nil, rung(f, group[len(group)-1])))
	}
	for _, damaged := range []string{"\x06\x01[", "\x07\x02[]", "\x12\x031.5", "\x04\x00", "\x03\x7f\xf8______", "\x05\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"} {
		f.Add([]byte(damaged))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		v, _, err := ReadValue(b)
		if err != nil {
			return
		}
		if again, rest, err := ReadValue(AppendValue(nil, v)); again != v || len(rest) > 0 || err != nil {
			t.Fatalf("%v reads back as %v, %v", v, again, err)
		}
		oracle(t, string(v.AppendJSON(nil)))
		arena := new(Arena)
		key := AppendKey(nil, v, arena)
		canonical, _, err := ReadKey(key)
		if err != nil || !Equal(v, canonical, arena) || !bytes.Equal(AppendKey(nil, canonical, arena), key) ||
			!bytes.Equal(AppendSortKey(nil, v), AppendSortKey(nil, canonical)) {
			t.Fatalf("the key of %v reads back as %v, %v", v, canonical, err)
		}
	})
}
