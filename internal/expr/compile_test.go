package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/record"
)

func isAggregate(name string) bool {
	_, ok := aggregateFixes[name]
	return ok
}

func checkCompileError(t *testing.T, source string, err error) *Error {
	t.Helper()
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Offset < 0 || e.Offset > utf8.RuneCountInString(source) || strings.ContainsAny(e.Message, "\r\n") {
		t.Fatalf("%s: malformed error %#v", clip(source, 100), err)
	}
	return e
}

func TestCompileErrors(t *testing.T) {
	for _, c := range []struct {
		source string
		offset int
		part   string
	}{
		{" ", 0, "empty"},
		{"größe = 1", 6, "compare with =="},
		{"a === 1", 4, "write =="},
		{"a > 1 AND b", 6, "write and"},
		{"a OR b", 2, "write or"},
		{"NOT a", 0, "write not"},
		{"NOT(a)", 0, "lower case"},
		{"a == NULL", 5, "write null"},
		{"a == True", 5, "write true"},
		{"a is null", 2, "x == null"},
		{"a <> b", 2, "!="},
		{"a in (1, 2)", 7, "square brackets"},
		{"a LIKE 'x%'", 2, "matches"},
		{"if(a, b, c)", 4, "test ? a : b"},
		{"the date", 4, `$value["odd name"]`},
		{"a +", 2, "ends too early"},
		{"(a + 1", 0, "never closed"},
		{"a)", 1, "closes nothing"},
		{`"abc`, 4, "closing quote"},
		{`a matches "\d"`, 12, "backquotes"},
		{"a ?? 0 + 1", 7, "(a ?? 0) + 1"},
		{"5m", 1, "duration"},
		{"1e999", 4, "too large"},
		{"a; b", 0, "semicolon"},
		{"a.lower()", 2, "no methods"},
		{"# > 1", 0, "filter(items"},
		{"map(a, #acc)", 7, "reduce"},
		{"filter(a)", 8, "needs a list and"},
		{"1 + $vaule", 4, "$value"},
		{"let $key = 1; 2", 4, "cannot bind"},
		{"{a: 1, 'a': 2}", 7, "twice"},
		{"1 + lowr(a)", 4, "did you mean lower?"},
		{"UPPER(a)", 0, "did you mean upper?"},
		{"toJSON(a)", 0, "to_json"},
		{"trimPrefix(a, b)", 0, "trim_prefix"},
		{"sortBy(a, #)", 0, "sort_by"},
		{"startsWith(a, b)", 0, "starts_with"},
		{"length(a)", 0, "len(x)"},
		{"ARRAY_CONTAINS(a, 1)", 0, "use x in list"},
		{"date_bin(a, b)", 0, "use time_bucket(width, time)"},
		{`ip_in(a, "10.0.0.0")`, 9, "not a network"},
		{"frobnicate(a)", 0, "docs/expressions.md"},
		{"now()", 0, "$time"},
		{"random()", 0, "hash("},
		{"lower(a, b)", 0, "takes 1 argument, not 2; write lower(text)"},
		{"round()", 0, "1 to 2 arguments"},
		{"lower(1)", 6, "must be text, not an integer"},
		{"count()", 0, "aggregate step"},
		{"count(*)", 6, "count() counts"},
		{"1 + sum(a)", 4, "list_sum"},
		{"max(a)", 0, "greatest"},
		{`a matches "("`, 10, "missing closing )"},
		{`regexp_extract(a, "(x)", 2)`, 0, "no group 2"},
		{`parse_time(a, "%Q")`, 14, "unknown directive"},
		{`parse_time(a, "yyyy-MM-dd")`, 14, "no % directive"},
		{`format_time(a, "%F", "Mars/Olympus")`, 21, "unknown time zone"},
		{`hour(a, "Local")`, 8, "unknown time zone"},
		{`date_trunc("fortnight", a)`, 11, "unknown unit"},
		{"a + 1 / 0", 6, "division by zero"},
		{`"a" + 1`, 4, "text and integer"},
		{"a\xff", 0, "UTF-8"},
		{strings.Repeat("a", maxSourceBytes+1), 0, "longer than"},
		{strings.Repeat("(", 501) + "a" + strings.Repeat(")", 501), 500, "levels deep"},
		{strings.Repeat("- ", 600) + "a", 1000, "levels deep"},
		{strings.Repeat("(", 40) + "a" + strings.Repeat(" ?: b)", 40), -1, "parts"},
		{strings.Repeat(`len(repeat("x", 8000000)) + `, 5) + "1", -1, "constants"},
	} {
		_, err := Compile(c.source, new(record.Fields))
		e := checkCompileError(t, c.source, err)
		if c.offset >= 0 && e.Offset != c.offset || !strings.Contains(e.Message, c.part) {
			t.Errorf("%s: got %d: %s; want %d: %s", clip(c.source, 60), e.Offset, e.Message, c.offset, c.part)
		}
	}
}

// Running deployments have these spellings on record. Changing one makes weir refuse an unchanged topology.
func TestCanonicalSpelling(t *testing.T) {
	for source, want := range map[string]string{
		" ( a+1 )/((b)) ":                     "(a + 1) / b",
		"a-(b-c)-(d*e)":                       "a - (b - c) - d * e",
		"a&&!b||c=='x\"'":                     `a and not b or c == "x\""`,
		"a^b^c + (a**b)**c":                   "a ** b ** c + (a ** b) ** c",
		"(-2)**2 + -2**2 + -(a)":              "(-2) ** 2 + -(2 ** 2) + -a",
		"1 < a <= 2":                          "1 < a and a <= 2",
		"a not in [1,nil,]":                   "not (a in [1, null])",
		"a?.b['c'][0]['d e'][1:]":             `a.b.c[0]["d e"][1:]`,
		"$value.a + $value['b c'] + matches":  `a + $value["b c"] + $value["matches"]`,
		"(a ?? b ?? 0) + 1":                   "(a ?? b ?? 0) + 1",
		"if a {1} else if b {2} else {3}":     "a ? 1 : (b ? 2 : 3)",
		"let a=1;a+$value.a // why":           `let a = 1; a + $value["a"]`,
		"xs|filter({.n>#index})|len()":        "len(filter(xs, #.n > #index))",
		"{a:1,'b c':2,(k):`\t`}":              `{"a": 1, "b c": 2, (k): "\u0009"}`,
		"[0x10, 1_000, 007, .5, 2., 1.50E+3]": "[16, 1000, 7, 0.5, 2.0, 1.50e3]",
		"1..n":                                "1 .. n",
	} {
		if e, _ := compiled(t, source, "{}"); e.String() != want {
			t.Errorf("%s: got %s, want %s", source, e, want)
		}
	}
}

func describe(e *Expr) string {
	var parts []string
	for _, use := range e.Fields() {
		parts = append(parts, fmt.Sprintf("%s@%d", use.Field.Name, use.Offset))
	}
	if _, ok := e.Path(); ok {
		parts = append(parts, "path")
	}
	for word, holds := range map[string]bool{"whole": e.Whole(), "field": e.Field() != nil, "key": e.IsKey()} {
		if holds {
			parts = append(parts, word)
		}
	}
	return strings.Join(parts, " ")
}

func TestWhatIsRead(t *testing.T) {
	for source, want := range map[string]string{
		"(a)":                  "a@1 path field",
		`$value["b c"]`:        "b c@0 path field",
		"$value.a.b[-1]":       "a@0 path",
		"é[i] + é":             "é@0 i@2",
		"$value[k]":            "k@7 whole",
		"len($value)":          "whole",
		"$key":                 "key",
		"$key.id":              "",
		"let x = y; map(z, x)": "y@8 z@15",
	} {
		if e, _ := compiled(t, source, "{}"); describe(e) != want {
			t.Errorf("%s: got %q, want %q", source, describe(e), want)
		}
	}
	fields := new(record.Fields)
	e := OfField(fields.Named("odd name"))
	if got := show(e.Eval(recordFor(t, e, fields, sample))); got != "12" || describe(e) != "odd name@0 path field" || e.String() != `$value["odd name"]` {
		t.Errorf("OfField: %s, %s, %s", got, describe(e), e)
	}
}

func TestCompileAggregate(t *testing.T) {
	fields := new(record.Fields)
	e, calls, err := CompileAggregate("let c = count(); max(sum( a*2 )/c, n) + count(1..count(), # > min_by(x,k))", fields, isAggregate)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range calls {
		got = append(got, fmt.Sprint(c.Name, len(c.Args), "@", c.Offset, " ", c.Text))
	}
	if want := []string{"count0@8 count()", "sum1@21 sum(a * 2)", "min_by2@62 min_by(x, k)"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	r := recordFor(t, e, fields, sample)
	r.Locals = []record.Value{record.OfInt(4), record.OfInt(50), record.OfInt(1)}
	if got := show(e.Eval(r)); got != "15.5f" || describe(e) != "n@35" || describe(calls[1].Args[0]) != "a@26" {
		t.Errorf("got %s, reading %s and %s", got, describe(e), describe(calls[1].Args[0]))
	}
	if _, calls, err := CompileAggregate("sum() + sum(a, b)", fields, isAggregate); err != nil || len(calls) != 2 {
		t.Errorf("wrong argument counts are the caller's to report, but got %v, %v", calls, err)
	}
	for source, part := range map[string]string{
		"sum(max(a))":       "inside another aggregate",
		"let k = 2; sum(k)": "bound outside",
		"map([1], sum(#))":  "bound outside",
		"median(a)":         "lists the functions",
		"cuont()":           "did you mean count?",
	} {
		_, _, err := CompileAggregate(source, fields, isAggregate)
		if e := checkCompileError(t, source, err); !strings.Contains(e.Message, part) {
			t.Errorf("%s: got %s", source, e.Message)
		}
	}
}
