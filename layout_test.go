package weir_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the list of exported names")

const module = "github.com/weirstream/weir/"

// A pattern is a package and all below it. Those of this module are written without its path.
const (
	kafka  = "github.com/twmb/franz-go"
	pebble = "github.com/cockroachdb/pebble"

	containers = "github.com/testcontainers"
)

// layers lists, for some packages, the only ones of this module that they may import from outside their own folder.
var layers = map[string]string{
	"statestore":                    "",
	"rebalance":                     "internal/codec",
	"internal/codec":                "",
	"internal/diag":                 "",
	"topology/internal/check":       "internal/diag internal/expr internal/format internal/graph internal/record internal/step",
	"topology/internal/updating":    "internal/expr internal/graph internal/record internal/step internal/steps",
	"internal/record":               "",
	"internal/redact":               "",
	"internal/expr":                 "internal/redact internal/record",
	"internal/format":               "internal/record",
	"internal/spec":                 "internal/diag internal/record internal/expr",
	"internal/step":                 "internal/codec internal/diag internal/record internal/expr internal/spec",
	"internal/steps":                "internal/diag internal/redact internal/record internal/expr internal/spec internal/step internal/codec internal/format/debezium topology/operator",
	"internal/graph":                "internal/record internal/expr internal/format internal/step",
	"internal/fuse":                 "internal/graph",
	"processor/internal/assignment": "rebalance",
	"processor/internal/kafka":      "internal rebalance",
	"processor/internal/compaction": "",
	"processor/internal/invariant":  "",
	"processor/internal/driver":     "internal processor/internal/invariant processor/internal/shuffle processor/internal/task",
	"processor/internal/cores":      "",
	"processor/internal/scale":      "",
	"internal":                      "topology/operator",
	"topology/operator":             "",
	"topology":                      "internal",
	"processor":                     "internal topology statestore rebalance",
	"processor/internal/registry":   "internal/format",
	"processor/internal/kafka/wire": "internal/record",
	"processor/internal/watermark":  "internal/record",
	"processor/internal/shuffle":    "internal/graph internal/codec processor/internal/watermark",
	"processor/internal/reshard":    "internal/codec processor/internal/shuffle",
	"processor/internal/task":       "processor/internal/compaction processor/internal/invariant processor/internal/reshard internal statestore processor/internal/shuffle processor/internal/watermark",
}

// shunned lists packages that must not depend on a library, even through others.
var shunned = map[string]string{
	kafka: "topology statestore rebalance internal/steps internal/graph internal/codec " +
		"processor/internal/assignment processor/internal/driver processor/internal/task processor/internal/reshard processor/internal/shuffle processor/internal/watermark",
	pebble: "topology rebalance internal",
}

// reserved lists the only packages that may import one directly.
var reserved = map[string]string{
	"internal/harness":   "bench integration",
	containers:           "integration",
	pebble:               "statestore processor/internal/statedir",
	kafka + "/pkg/kfake": "cmd/internal/broker internal/fake",
}

func within(name, patterns string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(p string) bool { return name == p || strings.HasPrefix(name, p+"/") })
}

// sources has the module's files, but for tests, by folder.
type sources map[string][]*ast.File

func readSources(t *testing.T) sources {
	all, positions := sources{}, token.NewFileSet()
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name() == "steptest" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
			all[path.Dir(name)] = append(all[path.Dir(name)], file)
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func (s sources) imports(folder string) (names []string) {
	for _, file := range s[folder] {
		for _, spec := range file.Imports {
			names = append(names, strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// chain returns a way by which a package depends on a library, or "".
func (s sources) chain(folder, library string) string {
	if within(folder, library) {
		return folder
	}
	for _, name := range s.imports(folder) {
		if rest := s.chain(name, library); rest != "" {
			return folder + " > " + rest
		}
	}
	return ""
}

func TestImportsPointOneWay(t *testing.T) {
	all := readSources(t)
	for layer := range layers {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(all)), func(folder string) bool { return within(folder, layer) }) {
			t.Errorf("there is a rule for %s, which does not exist", layer)
		}
	}
	for folder := range all {
		for _, name := range all.imports(folder) {
			for layer, below := range layers {
				if all[name] != nil && within(folder, layer) && !within(name, layer+" "+below) {
					t.Errorf("%s imports %s, and %s may import only %q of this module", folder, name, layer, below)
				}
			}
			for pattern, users := range reserved {
				if within(name, pattern) && !within(folder, pattern+" "+users) {
					t.Errorf("%s imports %s, which is only for tests and %q", folder, name, users)
				}
			}
		}
		for library, folders := range shunned {
			if chain := all.chain(folder, library); chain != "" && within(folder, folders) {
				t.Errorf("%s must not depend on %s: %s", folder, library, chain)
			}
		}
	}
}

// declared returns the names that a file declares, with methods and fields as Type.Name.
func declared(file *ast.File) (names []string) {
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			if d.Recv == nil {
				names = append(names, d.Name.Name)
			} else {
				names = append(names, typeName(d.Recv.List[0].Type)+"."+d.Name.Name)
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.ValueSpec:
					for _, name := range s.Names {
						names = append(names, name.Name)
					}
				case *ast.TypeSpec:
					names = append(append(names, s.Name.Name), members(s)...)
				}
			}
		}
	}
	return names
}

func members(spec *ast.TypeSpec) (names []string) {
	var fields []*ast.Field
	switch t := spec.Type.(type) {
	case *ast.StructType:
		fields = t.Fields.List
	case *ast.InterfaceType:
		fields = t.Methods.List
	}
	for _, field := range fields {
		if field.Names == nil {
			names = append(names, spec.Name.Name+"."+typeName(field.Type))
		}
		for _, name := range field.Names {
			names = append(names, spec.Name.Name+"."+name.Name)
		}
	}
	return names
}

// typeName returns the name in T, *T, T[P] or package.T.
func typeName(e ast.Expr) string {
	for node := range ast.Preorder(e) {
		switch n := node.(type) {
		case *ast.SelectorExpr:
			return n.Sel.Name
		case *ast.Ident:
			return n.Name
		}
	}
	return ""
}

// An exported name is kept for good, so each change to them should be seen and meant.
func TestExportedNames(t *testing.T) {
	var got []string
	for folder, files := range readSources(t) {
		if slices.Contains(strings.Split(folder, "/"), "internal") || files[0].Name.Name == "main" {
			continue
		}
		for _, file := range files {
			for _, name := range declared(file) {
				if ast.IsExported(name) && ast.IsExported(name[strings.LastIndex(name, ".")+1:]) {
					got = append(got, folder+"."+name)
				}
			}
		}
	}
	got = slices.Compact(slices.Sorted(slices.Values(got)))
	golden := filepath.Join("testdata", "exported.txt")
	if *update {
		if err := os.WriteFile(golden, []byte(strings.Join(got, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Fields(string(text))
	for _, name := range slices.Concat(got, want) {
		if now := slices.Contains(got, name); now != slices.Contains(want, name) {
			t.Errorf("%s is %s; if that is meant, run `go test . -update`", name, map[bool]string{true: "new", false: "gone"}[now])
		}
	}
}
