package reference

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/steps"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

var update = flag.Bool("update", false, "rewrite docs/steps.md and docs/topology.schema.json")

const root = "../../../"

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestDocsAreCurrent(t *testing.T) {
	for path, want := range map[string][]byte{"docs/steps.md": Steps(steps.Kinds()), "docs/topology.schema.json": must(Schema(steps.Kinds()))(t)} {
		if *update {
			if err := os.WriteFile(root+path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got := must(os.ReadFile(root + path))(t); !bytes.Equal(bytes.ReplaceAll(got, []byte("\r\n"), []byte("\n")), want) {
			t.Errorf("%s is stale; run go test ./topology/internal/reference -update", path)
		}
	}
}

// validator returns what checks a file against the schema, as an editor would.
func validator(t *testing.T) func(text string) error {
	compiler := jsonschema.NewCompiler()
	document := must(jsonschema.UnmarshalJSON(bytes.NewReader(must(Schema(steps.Kinds()))(t))))(t)
	if err := compiler.AddResource("topology.schema.json", document); err != nil {
		t.Fatal(err)
	}
	compiled := must(compiler.Compile("topology.schema.json"))(t)
	return func(text string) error {
		file := spec.Read([]byte(text))
		asJSON := spec.AppendJSON(file.Root(), nil)
		if wrong := file.Report.Errors(); len(wrong) > 0 {
			t.Fatal(wrong)
		}
		return compiled.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(asJSON)))(t))
	}
}

func TestSchemaAcceptsWhatWeirDoes(t *testing.T) {
	files := []string{
		"{name: 2024, version: '1', shards: '+4', on_error: SKIP, sources: {in: }, steps: , sinks: [{topic: 7, headers: }], tests: }",
		`{name: a, sources: {in: &s {grace: 0, max_future: 1.5h30m, table: False, idle_after: Never, start: 0}, b: {<<: *s, table: "FALSE"}},
		  steps: [{from: [in, b], filter: true}, {set: {a: null, b: 1.5}}, {id: 1, aggregate: {by: [1], fields: {n: count()}}}],
		  sinks: [{topic: out, key: [n, 1]}], tests: [{name: 1, given: [{topic: in, key: [1], timestamp: 5, headers: }], expect: }]}`,
	}
	examples := must(filepath.Glob(root + "configs/*/topology.yaml"))(t)
	if len(examples) == 0 {
		t.Fatal("found no examples")
	}
	paths := make([]string, len(files)) // an example's schema files lie beside it
	for _, path := range examples {
		files = append(files, string(must(os.ReadFile(path))(t)))
		paths = append(paths, path)
	}
	validate := validator(t)
	for i, text := range files {
		if _, err := topology.Parse(paths[i], []byte(text)); err != nil {
			t.Errorf("weir refuses %.80q: %v", text, err)
		}
		if err := validate(text); err != nil {
			t.Errorf("the schema refuses %.80q: %v", text, err)
		}
	}
}

func TestSchemaRefusesMistakes(t *testing.T) {
	const sound = `{name: a, sources: {in: {grace: 5s}}, sinks: [{topic: out}], on_error: skip,
	  steps: [{filter: ok}, {id: n, aggregate: {window: {tumbling: 1m}, fields: {n: count()}}}],
	  tests: [{name: t, given: [{advance: 1s}], expect: []}]}`
	validate := validator(t)
	if err := validate(sound); err != nil {
		t.Fatal(err)
	}
	for _, edit := range [][2]string{
		{"on_error", "on_eror"}, {"grace", "graze"}, {"filter", "fliter"}, {"tumbling", "tumblng"}, {"advance", "advanse"},
		{"5s", "5"}, {"skip", "retry"}, {"topic: out", "key: k"}, {"name: a, ", ""},
		{"filter: ok", "id: nothing"}, {"filter: ok", "filter: ok, select: a"}, {"filter: ok", "filter: ok, by: a"},
	} {
		if validate(strings.Replace(sound, edit[0], edit[1], 1)) == nil {
			t.Errorf("the schema accepts %q for %q", edit[1], edit[0])
		}
	}
}

var named = regexp.MustCompile(`\b(table|with|from): ([\w-]+)`)

// around returns a file that has an example as its step, and each source that the example names.
func around(example string) string {
	sources := map[string]string{"example-input": "{}"}
	for _, match := range named.FindAllStringSubmatch(example, -1) {
		sources[match[2]] = "{}"
		if match[1] == "table" {
			sources[match[2]] = "{table: global}"
		}
	}
	text := "name: app\nsources:\n"
	for name, body := range sources {
		text += fmt.Sprintf("  %s: %s\n", name, body)
	}
	return text + "sinks: [{from: example-input, topic: out}]\nsteps:\n- {from: example-input, filter: true}\n" + example + "\n"
}

func TestEveryKindIsDescribed(t *testing.T) {
	silence := operator.Define("silence", func(struct{ After time.Duration }) (operator.Operator, error) {
		return operator.Func(func(operator.Context, operator.Record) error { return nil }), nil
	})
	validate := validator(t)
	for _, k := range steps.Kinds() {
		if k.Notes == "" || strings.HasSuffix(k.Doc, ".") || !strings.Contains(k.Example, k.Name+":") {
			t.Errorf("%s needs Notes, a Doc without a full stop, and an Example of itself", k.Name)
		}
		text := around(k.Example)
		if _, err := topology.Parse(k.Name, []byte(text), silence); err != nil {
			t.Errorf("weir refuses the example: %v", err)
		}
		if err := validate(text); err != nil {
			t.Errorf("the schema refuses the example of %s: %v", k.Name, err)
		}
	}
}

func TestEveryShapeHasWords(t *testing.T) {
	for name := range definitions() {
		if shapes[spec.Type(strings.ReplaceAll(name, "-", " "))] == "" {
			t.Errorf("the reference has no words for the type %s", name)
		}
	}
}
