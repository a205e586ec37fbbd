//go:build unix

package processor_test

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/weirstream/weir/statestore"
)

// A limit on the size of files stands for the full disk. It holds for a whole process, so the test runs in its own.
func TestFullDiskEndsTheRunAndLosesNothing(t *testing.T) {
	const alone = "WEIR_TEST_OWN_PROCESS"
	if os.Getenv(alone) == "" {
		t.Parallel()
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), alone+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, output)
		}
		return
	}
	j := newJob(t, 1, totals)
	in := j.start()
	j.send(0, at("a", 1))
	j.awaitResult("a=1")

	var usual syscall.Rlimit
	j.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	j.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1, Max: usual.Max}))
	j.send(0, at("a", 1))
	err := in.wait()
	j.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if _, ok := errors.AsType[*statestore.WriteError](err); !ok || !errors.Is(err, syscall.EFBIG) {
		t.Fatalf("Run returned %v, want a WriteError with the cause", err)
	}
	if !strings.Contains(err.Error(), j.config.StateDir) || strings.Contains(err.Error(), "\n") {
		t.Errorf("the error is %q, want one line that names the directory", err)
	}

	j.send(0, at("a", 1))
	j.drain()
	j.wantResults("a=3")
	j.wantLogged("deleting the local copy", 0)
}
