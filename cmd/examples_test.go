package cmd

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestExamples runs each example's tests, and the command that the README gives for it.
func TestExamples(t *testing.T) {
	const folder = "../configs"
	results := map[string]int{
		"page-views": 6, "click-sessions": 6, "order-payments": 11, "card-fraud": 2, "silent-devices": 2, "category-tree": 8,
		"invoice-totals": 3, "shipping-rates": 3, "webshop": 13,
	}
	readme, err := os.ReadFile(folder + "/README.md")
	if err != nil {
		t.Fatal(err)
	}
	paths, err := filepath.Glob(folder + "/*/topology.yaml")
	if err != nil || len(paths) != len(results) {
		t.Fatalf("found %d examples, and know the results of %d: %v", len(paths), len(results), err)
	}
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			weir := func(args ...string) string {
				var stderr bytes.Buffer
				process := exec.CommandContext(t.Context(), "weir", args...)
				process.Dir = folder
				process.Stderr = &stderr
				stdout, err := process.Output()
				if err != nil || stderr.Len() > 0 {
					t.Fatalf("weir %s: %v\n%s%s", args, err, stdout, &stderr)
				}
				return string(stdout)
			}
			weir("test", name+"/topology.yaml")
			command := regexp.MustCompile(`(?m)^weir (dev ` + name + `/.*)$`).FindSubmatch(readme)
			if command == nil {
				t.Fatal("the README has no command for it")
			}
			if out := weir(strings.Fields(string(command[1]))...); strings.Count(out, "\n") != results[name] || strings.Contains(out, "dead-letters") {
				t.Errorf("want %d results and no dead letter, got\n%s", results[name], out)
			}
		})
	}
}
