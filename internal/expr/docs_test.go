package expr

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the function tables in docs/expressions.md")

func readFile(t testing.TB, path string) string {
	t.Helper()
	b, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(b), "\r\n", "\n")
}

func TestManualListsTheFunctions(t *testing.T) {
	const (
		path   = "../../docs/expressions.md"
		marker = "<!-- The rest is generated: go test ./internal/expr -run Manual -update -->\n"
	)
	var tables strings.Builder
	for _, theme := range themes {
		fmt.Fprintf(&tables, "\n### %s\n\n| Function | Result |\n|---|---|\n", theme.title)
		for _, f := range theme.functions {
			fmt.Fprintf(&tables, "| `%s` | %s |\n", f.signature(), f.doc)
		}
	}
	head, tail, found := strings.Cut(readFile(t, path), marker)
	switch {
	case !found:
		t.Fatalf("%s lacks the line %s", path, marker)
	case *update:
		if err := os.WriteFile(path, []byte(head+marker+tables.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	case tail != tables.String():
		t.Errorf("%s is stale; run this test with -update", path)
	}
}
