package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// runtimeEdits make the Go runtime deterministic on one processor without garbage collection. They are applied to copies
// of its files, which only the simulation's binary is built from. Where a Go release has changed one of these places, the
// build says which.
//
// No edit adds or removes a line or a symbol. That keeps the runtime's export data as it is, which build relies on.
var runtimeEdits = []struct{ file, old, edited string }{
	// No goroutine is preempted, and the order of the run queue does not depend on what ran before the test.
	{"proc.go", "\t\tusleep(delay)\n", "for delay > 0 { usleep(1 << 30) }\n"},
	{"proc.go", "if !haveSysmon && next {", "if next {"},
	{"proc.go", "pp.schedtick%61 == 0 &&", "pp.schedtick%61 == 61 &&"},
	// Hash functions are the same in every process.
	{"rand.go", "globalRand.state.Init(*seed)", "clear(seed[:]); globalRand.state.Init(*seed)"},
	// In a synctest bubble, one fixed sequence decides math/rand, and the order of maps, of select and of timers that tie.
	// Its state is kept in the seed, which is zero and unused once the runtime has started.
	{"rand.go", "func rand() uint64 {", "func rand() uint64 { if getg().bubble != nil { s := (*uint64)(unsafe.Pointer(&globalRand.seed)); *s += 0xa0761d6478bd642f; hi, lo := math.Mul64(*s, *s^0xe7037ed1a0b428db); return hi ^ lo }"},
	{"select.go", "cheaprandn(uint32(norder + 1))", "randn(uint32(norder + 1))"},
	{"time.go", "t.rand = cheaprand()", "s := (*uint64)(unsafe.Pointer(&globalRand.seed)); *s += 0xa0761d6478bd642f; t.rand = uint32(*s * *s >> 32)"},
	// A mutex does not look at the real clock to choose its next holder.
	{"sema.go", "func internal_sync_nanotime() int64 {\n\treturn nanotime()", "func internal_sync_nanotime() int64 {\n\treturn 1"},
	// Virtual time passes while a goroutine waits for a mutex, whose holder may be waiting for the network.
	{"runtime2.go", "var isIdleInSynctest = [len(waitReasonStrings)]bool{", "var isIdleInSynctest = [len(waitReasonStrings)]bool{ waitReasonSyncMutexLock: true, waitReasonSyncRWMutexLock: true, waitReasonSyncRWMutexRLock: true,"},
}

// build returns a binary of this package's tests, with runtimeEdits and the checks of invariants.
//
// An overlay on the whole build would compile every dependency again. So only the runtime is compiled with it, and the
// linker is given that in place of the usual one. The linker refuses it if its export data differs.
func build(dir string) (string, error) {
	editedRuntime, err := compileRuntime(dir)
	if err != nil {
		return "", fmt.Errorf("compiling the deterministic runtime: %w", err)
	}
	const tags = "-tags=weir_invariants"
	const line = "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}"
	listing, err := runGo(nil, "list", "-race=false", tags, "-test", "-deps", "-export", "-f", line, ".")
	if err != nil {
		return "", err
	}
	// Of two lines for one package the later counts. This package's second, "path [path.test]", includes its tests.
	listing = regexp.MustCompile(` \[.*\]=`).ReplaceAllString(listing, "=") + "\npackagefile runtime=" + editedRuntime
	archives := filepath.Join(dir, "importcfg")
	err = os.WriteFile(archives, []byte(listing), 0o600)
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "simulation.test")
	_, err = runGo(nil, "test", "-race=false", tags, "-c", "-vet=off", "-ldflags=-s -w '-importcfg="+archives+"'", "-o", binary, ".")
	return binary, err
}

// compileRuntime returns the archive of the edited runtime, in Go's build cache.
func compileRuntime(dir string) (string, error) {
	root, err := linkGoRoot(dir)
	if err != nil {
		return "", err
	}
	overlay, err := writeOverlay(dir, root)
	if err != nil {
		return "", err
	}
	return runGo([]string{"GOROOT=" + root}, "list", "-race=false", "-overlay", overlay, "-export", "-f={{.Export}}", "runtime")
}

// runGo returns what the go command prints.
func runGo(env []string, args ...string) (string, error) {
	command := exec.Command("go", args...)
	command.Env = slices.Concat(os.Environ(), env, []string{"CGO_ENABLED=0"})
	var stderr strings.Builder
	command.Stderr = &stderr
	printed, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(printed)), nil
}

// linkGoRoot gives the Go installation another path. One that the go command has downloaded lies in the module cache,
// whose files no overlay may replace.
func linkGoRoot(dir string) (string, error) {
	root, err := runGo(nil, "env", "GOROOT")
	if err != nil {
		return "", err
	}
	link := filepath.Join(dir, "goroot")
	return link, os.Symlink(root, link)
}

// writeOverlay writes the edited files, and returns the file that lists them for `go build -overlay`.
func writeOverlay(dir, root string) (string, error) {
	copies := map[string]string{}
	for _, edit := range runtimeEdits {
		original := filepath.Join(root, "src", "runtime", edit.file)
		source := original
		if copies[original] != "" {
			source = copies[original]
		}
		text, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		if strings.Count(string(text), edit.old) != 1 {
			return "", fmt.Errorf("%s does not have %q exactly once; adapt runtimeEdits to this Go release", original, edit.old)
		}
		copies[original] = filepath.Join(dir, edit.file)
		err = os.WriteFile(copies[original], []byte(strings.Replace(string(text), edit.old, edit.edited, 1)), 0o600)
		if err != nil {
			return "", err
		}
	}
	listing, err := json.Marshal(map[string]any{"Replace": copies})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, listing, 0o600)
}
