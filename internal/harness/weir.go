package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Weir is how to start one instance of `weir run`. Starting it again after a kill is a restart.
type Weir struct {
	Binary, Topology, Brokers string
	// Run is the value of ${RUN} in the topology file, which names its group and topics by it.
	Run string
	// Dir holds the instance's logs and its state directory.
	Dir string
	// Flags are further flags of `weir run`.
	Flags []string
}

// StateDir is the instance's state directory. Deleting it is the loss of a disk.
func (w Weir) StateDir() string { return filepath.Join(w.Dir, "state") }

// Start starts the instance, with some more flags for this start alone.
func (w Weir) Start(flags ...string) (*Process, error) {
	if err := os.MkdirAll(w.Dir, 0o755); err != nil {
		return nil, fmt.Errorf("starting weir: %w", err)
	}
	args := []string{"run", w.Topology, "--brokers", w.Brokers, "--state-dir", w.StateDir(), "--log-format", "json"}
	cmd := exec.Command(w.Binary, append(append(args, w.Flags...), flags...)...)
	// Instances on one machine would compete for the default HTTP port.
	cmd.Env = append(os.Environ(), "RUN="+w.Run, "WEIR_HTTP=off")
	return Start(cmd, w.Dir)
}

// Logged returns the entries of a weir process's log that have this message, each decoded into a T.
func Logged[T any](p *Process, message string) ([]T, error) {
	log, err := p.Log()
	if err != nil {
		return nil, err
	}
	var entries []T
	for line := range bytes.Lines(log) {
		var head struct{ Msg string }
		// The last line may be half written, and a fatal error is plain text.
		if json.Unmarshal(line, &head) != nil || head.Msg != message {
			continue
		}
		var entry T
		if err := json.Unmarshal(line, &entry); err != nil {
			return nil, fmt.Errorf("reading the log entry %s: %w", line, err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
