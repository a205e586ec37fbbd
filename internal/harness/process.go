package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// Process is a running program whose output goes to a file, so that nothing here has to run to keep it unblocked.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start starts cmd, with its standard output and error in a new file in logDir.
func Start(cmd *exec.Cmd, logDir string) (*Process, error) {
	log, err := os.CreateTemp(logDir, "*.log")
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	p := &Process{cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(p.exited)
	}()
	return p, nil
}

// Signal sends a signal, such as SIGSTOP. It fails if the process has ended.
func (p *Process) Signal(signal os.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil {
		return fmt.Errorf("sending %q to %s: %w\n%s", signal, p.cmd.Path, err, p.Tail())
	}
	return nil
}

// Kill ends the process with SIGKILL, and reports whether that is what ended it.
func (p *Process) Kill() bool {
	err := p.cmd.Process.Kill()
	<-p.exited
	return err == nil && !p.cmd.ProcessState.Exited()
}

// Terminate sends SIGTERM, and returns the exit status.
func (p *Process) Terminate(ctx context.Context) (int, error) {
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return 0, err
	}
	return p.Wait(ctx)
}

// Wait returns the exit status, which is -1 after death by a signal.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("waiting for %s to exit: %w\n%s", p.cmd.Path, context.Cause(ctx), p.Tail())
	}
}

// WhileRunning returns a context that also ends when the process does, so that a wait for its work fails at once, and
// with the reason.
func (p *Process) WhileRunning(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-p.exited:
			cancel(fmt.Errorf("%s ended (%s):\n%s", p.cmd.Path, p.cmd.ProcessState, p.Tail()))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// Log returns all that the process has printed so far.
func (p *Process) Log() ([]byte, error) { return os.ReadFile(p.log) }

// Tail returns the last lines of the log, for an error message.
func (p *Process) Tail() string {
	log, err := p.Log()
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(string(bytes.TrimSpace(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-40):], "\n")
}
