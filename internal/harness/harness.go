// Package harness drives weir from outside, as its users do: it starts real Kafka, runs processes, and reads what they
// committed. The integration tests and the benchmarks share it. It imports no other package of weir, so that a fault
// in the engine cannot hide behind the same fault in what checks it.
package harness

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const pollInterval = 20 * time.Millisecond

// Until polls done until it says yes or fails, or ctx ends. what completes "waiting for".
func Until(ctx context.Context, what string, done func() (bool, error)) error {
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	for {
		ok, err := done()
		switch {
		case ok && err == nil:
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		case err != nil:
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
	}
}

// Root returns the top folder of the checkout that the working directory is in.
func Root(ctx context.Context) (string, error) {
	return Output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/weirstream/weir"))
}

// BuildWeir compiles the checkout's weir command into dir, and returns its path.
func BuildWeir(ctx context.Context, dir string) (string, error) {
	path := filepath.Join(dir, "weir")
	_, err := Output(exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/weirstream/weir/cmd/weir"))
	return path, err
}

// Output runs a tool to its end and returns what it printed, trimmed. A failure carries all that the tool said.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("running %s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
