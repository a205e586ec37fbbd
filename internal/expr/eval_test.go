package expr

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

const sample = `{"n":7,"zero":0,"neg":-3,"f":2.5,"spelled":1.50,"top":9223372036854775807,"bottom":-9223372036854775808,
"huge":123456789012345678901234567890,"s":"héllo wörld","empty":"","t":true,"u":false,"nothing":null,"price":"19.99",
"xs":[3,1,2],"gaps":[1,null,2.5],"words":["b","a\"q","b"],"o":{"k":1,"in":{"deep":[10,20]},"odd name":2},
"items":[{"sku":"a","qty":2},{"sku":"b","qty":5},{"sku":"c"}],"at":1710003900250,"zone":"Asia/Kolkata","re":"^h.l",
"count":1,"len":2,"filter":3,"map":4,"all":5,"matches":6,"contains":7,"in":8,"let":9,"größe":10,"नाम":11,"odd name":12,"NULL":13}`

// recordFor fills the columns that e reads from a JSON object.
func recordFor(t testing.TB, e *Expr, fields *record.Fields, body string) *record.Record {
	t.Helper()
	r := record.New(fields, &record.Meta{
		Arena: new(record.Arena), Key: record.OfText("k1"), Time: 1000, Topic: "orders", Partition: 2, Offset: 40,
		Headers: []record.Header{{Name: "a", Value: []byte("old")}, {Name: "none"}, {Name: "a", Value: []byte("new")}},
	})
	var err error
	kept := new(record.Arena)
	if r.Body, err = record.ParseJSON(body, kept); err != nil {
		t.Fatal(err)
	}
	for _, use := range e.Fields() {
		r.Columns[use.Field.Column] = r.Body.Member(use.Field.Name, kept)
	}
	return r
}

func compiled(t testing.TB, source, body string) (*Expr, *record.Record) {
	t.Helper()
	fields := new(record.Fields)
	e, err := Compile(source, fields)
	if err != nil {
		t.Fatalf("compiling %s: %v", clip(source, 100), err)
	}
	return e, recordFor(t, e, fields, body)
}

// show spells a result as JSON, with f after a float and d after a decimal, or as "! " and the error.
func show(v record.Value, err error) string {
	if err != nil {
		return "! " + err.Error()
	}
	return string(v.AppendJSON(nil)) + map[record.Kind]string{record.Float: "f", record.Decimal: "d"}[v.Kind()]
}

// examples returns the sources and results in testdata/values.txt.
func examples(t testing.TB) (all [][2]string) {
	t.Helper()
	for line := range strings.Lines(readFile(t, "testdata/values.txt")) {
		if source, want, ok := strings.Cut(line, " => "); ok {
			all = append(all, [2]string{strings.TrimSpace(source), strings.TrimSpace(want)})
		} else if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "# ") {
			t.Fatalf("no result in %q", line)
		}
	}
	return all
}

func TestValues(t *testing.T) {
	for _, example := range examples(t) {
		source, want := example[0], example[1]
		t.Run(source, func(t *testing.T) {
			e, r := compiled(t, source, sample)
			r.Locals = []record.Value{record.OfText("the caller's")}
			got := show(e.Eval(r))
			part, fails := strings.CutPrefix(want, "! ")
			if got != want && (!fails || got[0] != '!' || !strings.Contains(got, part)) {
				t.Errorf("got %s, want %s", got, want)
			}
			if len(r.Locals) != 1 || r.Locals[0].Text() != "the caller's" {
				t.Errorf("Locals were left as %v", r.Locals)
			}
			if strings.Contains(e.String(), "secret(") {
				return // its spelling has only a digest
			}
			again, r := compiled(t, e.String(), sample)
			if result := show(again.Eval(r)); result != got || again.String() != e.String() {
				t.Errorf("%s reads back as %s, and gives %s", e, again, result)
			}
		})
	}
}

func TestEveryFunctionHasAnExample(t *testing.T) {
	text := readFile(t, "testdata/values.txt")
	for _, theme := range themes {
		for i, f := range theme.functions {
			if !strings.Contains(text, f.name+"(") || lookupFunction(f.name) != &theme.functions[i] {
				t.Errorf("%s has no example, or is declared twice", f.name)
			}
		}
	}
}

// checkResult fails unless a result is valid JSON or a short error.
func checkResult(t *testing.T, source string, v record.Value, err error) {
	t.Helper()
	if err != nil && len(err.Error()) > 600+len(source)*4 || err == nil && !json.Valid(v.AppendJSON(nil)) {
		t.Errorf("%s gives %s", source, clip(show(v, err), 1000))
	}
}

func TestFunctionsTakeAnyArguments(t *testing.T) {
	pool := []string{"nothing", "top", "bottom", "zero", "f", "huge", "s", "empty", "gaps", "o", "t", `"day"`}
	var try func(f *function, args []string)
	try = func(f *function, args []string) {
		if source, fields := f.name+"("+strings.Join(args, ", ")+")", new(record.Fields); f.takes(len(args)) {
			if e, err := Compile(source, fields); err == nil {
				v, err := e.Eval(recordFor(t, e, fields, sample))
				checkResult(t, source, v, err)
			}
		}
		if len(args) < min(len(f.params), 3) {
			for _, arg := range pool {
				try(f, append(slices.Clone(args), arg))
			}
		}
	}
	for _, theme := range themes {
		for i := range theme.functions {
			try(&theme.functions[i], nil)
		}
	}
}

func TestTest(t *testing.T) {
	for source, want := range map[string]bool{"n > 1": true, "t": true, "u": false, "nothing": false, "nothing > 1": false, "not nothing": true, "not (nothing > 1)": false} {
		e, r := compiled(t, source, sample)
		if got, err := e.Test(r); got != want || err != nil {
			t.Errorf("%s: got %v, %v", source, got, err)
		}
	}
	for _, source := range []string{"n", "s", "not (s > 1)"} {
		e, r := compiled(t, source, sample)
		if got, err := e.Test(r); got || err == nil {
			t.Errorf("%s: got %v, %v", source, got, err)
		}
	}
}

func TestResultOfAStepHasNoPlace(t *testing.T) {
	e, r := compiled(t, "[$topic, $partition, $offset, $time]", sample)
	r.Topic = ""
	if got := show(e.Eval(r)); got != "[null,null,null,1000]" {
		t.Errorf("got %s", got)
	}
}

func TestValueShowsEdits(t *testing.T) {
	e, r := compiled(t, "[a, $value, type(values($value)[0])]", `{"a":1,"b":2}`)
	r.Set(e.Fields()[0].Field, record.OfDecimal("5"))
	if got := show(e.Eval(r)); got != `[5,{"a":5,"b":2},"decimal"]` {
		t.Errorf("got %s", got)
	}
}

func TestErrorsDoNotGrowWithTheData(t *testing.T) {
	body := `{"s":"(` + strings.Repeat("x", 900) + `","n":1}`
	for _, source := range []string{
		"int(s)", "bool(s)", "n[s]", "s matches s", `parse_time(s, "%Y")`, "parse_time(s)", "year(n, s)", "from_json(s)",
		"from_hex(s)", "duration(s)", "date_trunc(s, n)", "sort([1], s)", "format_time(n, s)",
	} {
		e, r := compiled(t, source, body)
		if _, err := e.Eval(r); err == nil || len(err.Error()) > 300 {
			t.Errorf("%s: %v", source, err)
		}
	}
}

var ordinary = []string{
	"n > 5",
	`n > 5 and s == "x" or f < 3.0`,
	"n % 123 == 0",
	"n * 0.908",
	`n in [1, 2, 7] and s in ["a", "b", "c", "d", "e", "f", "g", "h", "i"] == false`,
	"n % 2 == 0 ? int(n / 2) : 3 * n + 1",
	"o.in.deep[1] ?? 0",
	`upper(s) + "-" + string(n)`,
	"round(f * 1.19, 2)",
	"decimal(price) * 1.19 + 1",
	`$headers.a startsWith "n"`,
	`parse_time("2024/03/0" + string(n - 5) + " 10:00", "%Y/%m/%d %H:%M")`,
	`format_time(at, "%F %T", "Europe/Berlin")`,
	`levenshtein(mask(s, 1), to_fixed(decimal(price), 1)) + time_bucket("5m", at)`,
	"let m = n * 2; any(items, .qty > m)",
}

func TestOrdinaryExpressionsDoNotAllocate(t *testing.T) {
	for _, source := range ordinary {
		e, r := compiled(t, source, sample)
		allocations := testing.AllocsPerRun(100, func() {
			r.Arena.Reset()
			if _, err := e.Eval(r); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 0 {
			t.Errorf("%s allocates %v times", source, allocations)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	for _, source := range append(slices.Clone(ordinary), `s matches "w.r"`, "{id: n, tags: map(xs, # + 1)}") {
		b.Run(source, func(b *testing.B) {
			e, r := compiled(b, source, sample)
			b.ReportAllocs()
			for b.Loop() {
				r.Arena.Reset()
				if _, err := e.Eval(r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzExpression(f *testing.F) {
	for _, example := range examples(f) {
		if !strings.Contains(example[1], "larger than") && !strings.Contains(example[1], "work") {
			f.Add(example[0])
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		fields := new(record.Fields)
		e, _, err := CompileAggregate(source, fields, isAggregate)
		if err != nil {
			_ = checkCompileError(t, source, err)
			return
		}
		again, calls, err := CompileAggregate(e.String(), new(record.Fields), isAggregate)
		if err != nil && len(source) < 400 || err == nil && again.String() != e.String() {
			t.Fatalf("%s is spelled %s, which reads back as %v, %v", source, e, again, err)
		}
		if err == nil {
			r := recordFor(t, e, fields, sample)
			r.Locals = make([]record.Value, len(calls))
			v, err := e.Eval(r)
			checkResult(t, source, v, err)
		}
	})
}
