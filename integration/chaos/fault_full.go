package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/weirstream/weir/internal/harness"
)

const (
	// smallDisk is less than Pebble sets aside for a log. On a larger one, minutes would pass before a write failed.
	smallDisk = 4 << 20
	// logRoom is what a file size limit leaves for the instance's last words.
	logRoom = 8 << 10
	// fullTimeout is how long an instance may carry on before the fault counts as missed.
	fullTimeout = 15 * time.Second
)

// fillDisk takes the space from under a working instance, and then starts it again on what its failed write left.
func fillDisk(r *run) (string, error) {
	in, err := r.spare(usualSize)
	if err != nil {
		return "", err
	}
	if err := startOnSmallDisk(r, in); err != nil {
		return "", err
	}
	in.excuse()
	alive, cancel := in.process.WhileRunning(r.ctx)
	defer cancel()
	working, cancel := context.WithTimeout(alive, trapTimeout)
	defer cancel()
	trap := in.proxy.Set(afterEnd)
	trap.Wait(working)
	trap.Pass()
	if alive.Err() == nil {
		if err := in.exhaust(); err != nil {
			return "", err
		}
	}
	did, verdict := awaitSurrender(r, in)
	if verdict != nil && !errors.Is(verdict, errMissed) {
		return "", verdict
	}
	if err := in.moveToLargeDisk(); err != nil {
		return "", err
	}
	if err := r.start(in); err != nil {
		return "", err
	}
	return did, verdict
}

func startOnSmallDisk(r *run, in *instance) error {
	dir := in.weir.StateDir()
	if err := errors.Join(in.wipe(), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	r.fullBy = "a file size limit, through prlimit"
	if !r.noMount {
		_, err := harness.Output(exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprint("size=", smallDisk), "weir-chaos", dir))
		if in.mounted = err == nil; in.mounted {
			r.fullBy = "a tmpfs mount"
		}
	}
	return r.start(in)
}

func (in *instance) ballast() string { return filepath.Join(in.weir.StateDir(), "ballast") }

func (in *instance) exhaust() error {
	if !in.mounted {
		log, err := in.process.Log()
		if err != nil {
			return err
		}
		return in.process.LimitFileSize(len(log) + logRoom)
	}
	if err := os.WriteFile(in.ballast(), make([]byte, smallDisk), 0o600); !errors.Is(err, syscall.ENOSPC) {
		return errors.Join(fmt.Errorf("%s did not fill up", in.weir.StateDir()), err)
	}
	return nil
}

// awaitSurrender leaves the instance down. To carry on is allowed, but is no proof that a write has failed.
func awaitSurrender(r *run, in *instance) (string, error) {
	ctx, cancel := context.WithTimeout(r.ctx, fullTimeout)
	defer cancel()
	status, err := in.process.Wait(ctx)
	if err != nil {
		if err := r.awaitProgress(); err != nil {
			return "", fmt.Errorf("%s neither exited nor carried on: %w", in.name, err)
		}
		if in.process.Kill() {
			return "", fmt.Errorf("%w but a kill: %s carried on", errMissed, in.name)
		}
		return awaitSurrender(r, in)
	}
	tail := in.process.Tail()
	last := tail[strings.LastIndexByte(tail, '\n')+1:]
	for _, cause := range []error{syscall.ENOSPC, syscall.EFBIG} {
		if status == 1 && strings.Contains(last, cause.Error()) && strings.Contains(last, in.weir.StateDir()) {
			return fmt.Sprintf("%s exited with status 1 and %q", in.name, cause), nil
		}
	}
	return "", fmt.Errorf("instance %s exited with status %d; want 1, and the directory and the cause in its last line:\n%s", in.name, status, tail)
}

func (in *instance) moveToLargeDisk() error {
	if !in.mounted {
		return nil
	}
	dir := in.weir.StateDir()
	if err := errors.Join(os.RemoveAll(in.ballast()), os.CopyFS(dir+".copy", os.DirFS(dir)), in.unmount(), in.wipe()); err != nil {
		return err
	}
	return os.Rename(dir+".copy", dir)
}

func (in *instance) unmount() error {
	if !in.mounted {
		return nil
	}
	_, err := harness.Output(exec.Command("umount", in.weir.StateDir()))
	in.mounted = err != nil
	return err
}
