package simulation

import (
	"errors"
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
	{"proc.go", "\t\tusleep(delay)\n", "for delay > 0 { usleep(1e9) }\n"},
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
// A whole build on another runtime would compile every dependency again. So only the runtime is compiled, and the
// linker is given it in place of the usual one. The linker refuses it if its export data differs.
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
	installed, err := runGo(nil, "env", "GOROOT")
	if err != nil {
		return "", err
	}
	root := filepath.Join(dir, "goroot")
	if err := mirror(installed, root, "src", "runtime"); err != nil {
		return "", err
	}
	for _, edit := range runtimeEdits {
		if err := replaceOnce(filepath.Join(root, "src", "runtime", edit.file), edit.old, edit.edited); err != nil {
			return "", err
		}
	}
	return runGo([]string{"GOROOT=" + root}, "list", "-race=false", "-export", "-f={{.Export}}", "runtime")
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

// mirror fills a new directory with links to the entries of another. The directories along path are mirrored in turn.
// That serves better than `go build -overlay`, which changes the file names in the export data, and refuses a Go
// installation that lies in the module cache.
func mirror(from, to string, path ...string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	err = os.Mkdir(to, 0o700)
	for _, entry := range entries {
		original := filepath.Join(from, entry.Name())
		mirrored := filepath.Join(to, entry.Name())
		if len(path) > 0 && entry.Name() == path[0] {
			err = errors.Join(err, mirror(original, mirrored, path[1:]...))
		} else {
			err = errors.Join(err, os.Symlink(original, mirrored))
		}
	}
	return err
}

// replaceOnce puts an edited copy in the place of a file, or of a link to one. It never writes through the link.
func replaceOnce(file, old, edited string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if strings.Count(string(text), old) != 1 {
		return fmt.Errorf("%s does not have %q exactly once; adapt runtimeEdits to this Go release", filepath.Base(file), old)
	}
	if err := os.Remove(file); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(strings.Replace(string(text), old, edited, 1)), 0o600)
}
