package spec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/spec"
)

func messages(f *spec.File) string {
	var lines []string
	for _, d := range f.Report.Errors() {
		lines = append(lines, fmt.Sprintf("%d:%d: %s", d.Line, d.Column, d.Message))
	}
	return strings.Join(lines, "\n")
}

func wantOne(t *testing.T, f *spec.File, at, part string) {
	t.Helper()
	if got := messages(f); !strings.HasPrefix(got, at) || !strings.Contains(got, part) || strings.Contains(got, "\n") {
		t.Errorf("got %q, want one error at %s with %q", got, at, part)
	}
}

func value(text string) spec.Node {
	return spec.Read([]byte(text)).Root().Mapping([]spec.Option{{Name: "v"}}).Get("v")
}

func TestSyntaxErrors(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range []struct{ name, text, at, part string }{
		{"empty", "", "1:1:", "empty"},
		{"comments alone", "# a\n---\n", "1:1:", "empty"},
		{"ternary", "a: 1\nb: x ? y : z\n", "2:10:", "single quotes"},
		{"leading quote", "a:\n  b: 1\n  c: \"x\" == y\n", "3:10:", "single quotes"},
		{"open quote", "a: 1\nb: 'x\nc: 2\n", "2:4:", "close the quote"},
		{"open bracket", "a: 1\nb: [x, y\nc: 2\n", "2:4:", "close the bracket"},
		{"index in braces", "a: {b: c[0]}\n", "1:9:", "quote"},
		{"fence", "```yaml\na: 1\n```\n", "1:1:", "code fence"},
		{"tab", "a:\n\tb: 1\n", "2:1:", "not tabs"},
		{"no colon", "a: 1\nb\nc: 2\n", "2:1:", "key: value"},
		{"unknown anchor", "a: 1\nb: *x\n", "2:4:", "anchor"},
		{"negation", "a: !(b > 1)\n", "1:", `"not"`},
		{"bare tag", "a: ! b\n", "1:4:", `"not"`},
		{"tag", "a: !b\n", "1:4:", `"not"`},
		{"tag after anchor", "a: &x ! b\n", "1:4:", `"not"`},
		{"comma in call", "a: {b: f(x, g(y, 1), 2), c: d}\n", "1:8:", "comma"},
		{"second document", "a: 1\n---\nb: 2\n", "2:1:", "second"},
		{"not UTF-8", "a: 1\nü: \xff\n", "2:4:", "UTF-8"},
		{"control", "a: \x00\n", "1:4:", "U+0000"},
		{"CRLF and BOM", "\ufeffa: 1\r\nb: !x y\r\n", "2:4:", "tag"},
		{"too large", strings.Repeat("#", spec.MaxBytes+1), "1:1:", "1 MiB"},
		{"deep", strings.Repeat("[", 100) + strings.Repeat("]", 100), "1:66:", "64 levels"},
		{"very deep", strings.Repeat("[", 500_000), "1:", "depth"},
		{"recursive alias", "a: &a [*a]\n", "1:8:", "its own anchor"},
		{"billion laughs", laughs, "7:", "4 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) { wantOne(t, spec.Read([]byte(c.text)), c.at, c.part) })
	}
}

func TestOffsetsBecomePositions(t *testing.T) {
	for text, at := range map[string]string{
		"v: größe + X":                       "1:12:",
		"v: a +\n   b +\n\n   X":             "4:4:",
		"v: 'a + ''b'' + X'":                 "1:17:",
		`v: "\"\u00e9\"\n + X"`:              "1:20:",
		"v: >- # note\n  a +\n  X\n":         "3:3:",
		"v: |\n  a +\n    X\n":               "3:5:",
		"v: &anchor a + X":                   "1:16:",
		"\ufeffv: a +\r\n  X\r\n":            "2:3:",
		"# \u2028\n{v: \"a +\\\n   b + X\"}": "4:8:",
	} {
		n := value(text)
		source, _ := spec.ReadText(n)
		spec.ErrorInExpr(n, slices.Index([]rune(source), 'X'), "here")
		wantOne(t, n.File(), at, "here")
	}
}

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{"v: 7": "7", "v: True": "true", "v: ~": "null", "v: a # note": "a"} {
		n := value(text)
		if e := spec.ReadExpr(n); e == nil || e.String() != want {
			t.Errorf("%q: got %v %s, want %s", text, e, messages(n.File()), want)
		}
	}
	for text, part := range map[string]string{
		"v: [a, b]":       "single quotes",
		"v: {a: b}":       "single quotes",
		"v:\n- a":         "one expression",
		"v:":              "no value",
		"v: #fff":         "comment",
		`v: a == "x #y"`:  "comment",
		"v: &a b":         "anchor",
		`v: ""`:           `'""'`,
		"v: 2024-01-15":   `'"2024-01-15"'`,
		`v: "2024-01-15"`: `'"2024-01-15"'`,
		"v: 'größe'":      `'"größe"'`,
	} {
		n := value(text)
		if spec.ReadValue(n) != nil {
			t.Errorf("%q compiled", text)
		}
		wantOne(t, n.File(), "", part)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "0s": 0, "5ms": 5 * time.Millisecond, "1h30m": 90 * time.Minute, "1.1s": 1100 * time.Millisecond, "7d": 168 * time.Hour,
	} {
		if got, ok := spec.ReadDuration(value("v: " + text)); !ok || got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	for text, part := range map[string]string{
		"10": "write 10s", "-1s": "such as", "1w": "such as", "1M": "such as", "[1s]": "is a list", "0.5ms": "whole number",
		"36501d": "at most", strings.Repeat("9", 400) + "s": "at most",
	} {
		n := value("v: " + text)
		spec.ReadDuration(n)
		wantOne(t, n.File(), "1:4:", part)
	}
}

func TestScalars(t *testing.T) {
	if got, ok := spec.ReadEnum(value("v: JSON"), "text", "json"); !ok || got != "json" {
		t.Errorf("Enum: got %q", got)
	}
	if got, ok := spec.ReadBool(value("v: True")); !ok || !got {
		t.Error("Bool: got false")
	}
	n := value("v: 1.5")
	spec.ReadInt(n, 1, 9)
	wantOne(t, n.File(), "1:4:", "from 1 to 9")
}

func TestMappings(t *testing.T) {
	options := []spec.Option{{Name: "topic", Required: true}, {Name: "grace", Default: "5s"}}
	for _, c := range []struct{ text, at, part string }{
		{"tpoic: a", "1:1:", `did you mean "topic"?`},
		{"Topic: a", "1:1:", `letter case matters, so write "topic"`},
		{"topic: a\nschema: b", "2:1:", "use topic or grace"},
		{"topic: a\ntopic: b", "2:1:", "first on line 1"},
		{"grace: 1s", "1:1:", `lacks the key "topic"`},
		{"schema: b", "1:1:", "use topic or grace"},
		{"[a]", "1:1:", "is a list"},
		{"topic: a\n<<: 1", "2:5:", "alias of a mapping"},
		{"topic: a\n\"x\\ny\": 1", "2:1:", `x\ny`},
	} {
		f := spec.Read([]byte(c.text))
		spec.ReadText(f.Root().Mapping(options).Get("topic"))
		wantOne(t, f, c.at, c.part)
	}
	m := spec.Read([]byte("topic: a")).Root().Mapping(options)
	if d, _ := spec.ReadDuration(m.Get("grace")); d != 5*time.Second || m.Has("grace") {
		t.Errorf("default: got %v, written %v", d, m.Has("grace"))
	}
}

func TestMergeKeys(t *testing.T) {
	f := spec.Read([]byte("- &x {a: 1, b: 1}\n- &y {b: 2, c: 2, d: 2}\n- {z: 3, <<: [*x, *y], d: 3}\n"))
	var got string
	for _, p := range f.Root().List("")[2].Pairs("") {
		text, _ := spec.ReadText(p.Value)
		got += p.Name + text
	}
	if want := "z3a1b1c2d3"; got+messages(f) != want {
		t.Errorf("got %s %s, want %s", got, messages(f), want)
	}
}

func TestBy(t *testing.T) {
	for text, want := range map[string]string{
		"v: a": "a", "v: [b, the date]": "b,the date", "v: {y: a.b, x: c}": "y,x", `v: "a.b"`: "a.b", "{}": "",
	} {
		n := value(text)
		var names []string
		for _, named := range spec.ReadBy(n) {
			names = append(names, named.Field.Name)
		}
		if got := strings.Join(names, ",") + messages(n.File()); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	for text, part := range map[string]string{
		"v: a.b": "{name: EXPRESSION}", "v: $key": "{name: EXPRESSION}", "v: [a, a]": "twice", "v:": "no value", "v: [[a]]": "is a list",
	} {
		n := value(text)
		spec.ReadBy(n)
		wantOne(t, n.File(), "1:", part)
	}
}

func TestReportingStopsAtTheLimit(t *testing.T) {
	f := spec.Read([]byte(strings.Repeat("- !a b\n", 2*diag.MaxErrors)))
	if all := f.Report.Errors(); len(all) != diag.MaxErrors+1 || !strings.Contains(all[len(all)-1].Message, "stopped after") {
		t.Errorf("got %d diagnostics, the last %v", len(all), all[len(all)-1])
	}
}
