package record

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"
)

// ladder lists groups of equal values in sort-key order. A leading d makes a Decimal.
var ladder = [][]string{
	{`null`}, {`false`}, {`true`},
	{`-1e999999999`}, {`-1.5e999`}, {`-1e999`, `-10e998`}, {`-1e300`, `d-1e300`}, {`-9223372036854775809`},
	{`-9223372036854775808`, `-9223372036854775808.0`, `d-9223372036854775808`}, {`-9223372036854775807`},
	{`-1.5`, `d-1.50`}, {`-1e-999`}, {`0`, `-0`, `-0.0`, `d0.00`, `d0e999999999`}, {`1e-999999999`}, {`5e-324`},
	{`0.1`, `d0.10`, `d1e-1`}, {`d0.1000000000000000000001`}, {`7`, `7.0`, `7.00e0`, `d7`, `d0.07e2`},
	{`9007199254740992`, `9007199254740992.0`}, {`9007199254740993`}, {`9223372036854775807`}, {`9223372036854775808`},
	{`1e20`, `100000000000000000000`}, {`100000000000000000001`}, {`1e999`}, {`1e999999999`},
	{`""`}, {`"\u0000"`}, {`"\u0000\u0000"`}, {`"\u0001"`}, {`"7"`}, {`"a"`, `"\u0061"`}, {`"ab"`}, {`"\uffff"`}, {`"😀"`},
	{`[]`, `[ ]`}, {`[null]`}, {`[9]`, `[ 9.0 ]`}, {`[9,1]`}, {`[10]`}, {`["a/"]`, `["\u0061\/"]`}, {`[[],1]`}, {`[[1]]`},
	{`{}`}, {`{"a":null}`}, {`{"a":1,"b":{"c":2,"d":3}}`, `{"b":0, "\u0061":1.0, "b":{"d":3,"c":2}}`}, {`{"b":1}`},
}

func rung(t testing.TB, s string) Value {
	if digits, ok := strings.CutPrefix(s, "d"); ok {
		return OfDecimal(digits)
	}
	return parse(t, s)
}

func TestLadder(t *testing.T) {
	var texts []string
	var ranks []int
	for rank, group := range ladder {
		for _, s := range group {
			texts, ranks = append(texts, s), append(ranks, rank)
		}
	}
	arena := new(Arena)
	for i, x := range texts {
		for j, y := range texts {
			a, b, want := rung(t, x), rung(t, y), cmp.Compare(ranks[i], ranks[j])
			sortA, sortB := AppendSortKey(nil, a), AppendSortKey(nil, b)
			if bytes.Compare(sortA, sortB) != want || bytes.HasPrefix(sortA, sortB) != (want == 0) {
				t.Errorf("sort keys of %s and %s are %x and %x", x, y, sortA, sortB)
			}
			if keyA, keyB := AppendKey(nil, a, arena), AppendKey(nil, b, arena); bytes.HasPrefix(keyA, keyB) != (want == 0) {
				t.Errorf("keys of %s and %s are %q and %q", x, y, keyA, keyB)
			}
			if a.kind == Float && b.kind == Decimal || a.kind == Decimal && b.kind == Float {
				want = cmp.Compare(a.AsFloat(), b.AsFloat())
			}
			if Equal(a, b, arena) != (want == 0) && x != `"7"` && y != `"7"` { // that text equals a number on another rung
				t.Errorf("%s equals %s is %t", x, y, want != 0)
			}
			ordered := a.IsNumber() && b.IsNumber() || a.kind == b.kind && (a.kind == Text || a.kind == Bool)
			if got, err := Compare(a, b); ordered != (err == nil) || ordered && got != want {
				t.Errorf("comparing %s with %s gives %d, %v", x, y, got, err)
			}
		}
	}
	if _, err := Compare(OfText("a"), OfInt(1)); err == nil || err.Error() != "cannot compare text with integer" {
		t.Errorf("got %v", err)
	}
}

func FuzzDecimals(f *testing.F) {
	f.Add("1.50", "15e-1")
	f.Add("-9223372036854775808.5", "-9223372036854776000")
	f.Add("0.000123", "12345678901234567890123e45")
	f.Add("0.30000000000000004", "0.30000000000000005")
	f.Fuzz(func(t *testing.T, x, y string) {
		exact := func(s string) *big.Rat {
			_, exponent, _ := strings.Cut(strings.ToLower(s), "e")
			if end, f := checkNumber(s, 0); f != sound || end < len(s) || len(exponent) > 4 || len(s) > 400 {
				t.Skip()
			}
			r, _ := new(big.Rat).SetString(s)
			return r
		}
		a, b, want := OfDecimal(x), OfDecimal(y), exact(x).Cmp(exact(y))
		got, _ := Compare(a, b)
		key := AppendKey(nil, a, nil)
		if got != want || bytes.Compare(AppendSortKey(nil, a), AppendSortKey(nil, b)) != want ||
			bytes.Equal(key, AppendKey(nil, b, nil)) != (want == 0) {
			t.Fatalf("%s and %s do not order as %d", x, y, want)
		}
		back, _, err := ReadKey(key)
		if r, _ := new(big.Rat).SetString(string(back.AppendJSON(nil))); err != nil || r.Cmp(exact(x)) != 0 {
			t.Fatalf("the key of %s reads as %v, %v", x, back, err)
		}
	})
}

func TestAsDecimal(t *testing.T) {
	var d apd.Decimal
	for v, want := range map[Value]string{
		OfInt(math.MinInt64): "-9223372036854775808", OfFloat(0.1): "0.1", parse(t, "-19.990"): "-19.990", OfFloat(1e-7): "1E-7",
		OfDecimal("12345678901234567890.5"): "12345678901234567890.5", parse(t, "1e999"): "1E+999", parse(t, "0e999999999"): "0",
	} {
		if err := v.AsDecimal(&d); err != nil || d.String() != want {
			t.Errorf("got %s, %v, want %s", &d, err, want)
		}
	}
	for _, v := range []Value{OfText("1"), OfDecimal("1e999999999"), OfDecimal("1e-999999999"), OfDecimal(strings.Repeat("9", MaxBytes))} {
		if v.AsDecimal(&d) == nil {
			t.Errorf("%.20s was accepted", v.Text())
		}
	}
}
