package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/pprof"
	"syscall"

	"github.com/weirstream/weir/internal/memory"
)

// untilSignal returns a context that SIGINT or SIGTERM cancels. A second signal ends the process, which is as safe as
// any crash.
func untilSignal(parent context.Context) context.Context {
	ctx, cancel := context.WithCancel(parent)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(exitFailure)
	}()
	return ctx
}

// tuneGC keeps the heap within the memory budget. It changes the collector's pace only for a small heap: a larger one has
// few pointers, so collecting half as often saved no time that could be measured, and took 25 MB more.
func tuneGC(budget int64) {
	if os.Getenv("GOGC") == "" {
		paceGC()
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heapLimit(memory.Divide(budget)))
	}
}

// profiled calls work, and writes its CPU profile to path unless that is empty.
func profiled(path string, work func() error) error {
	if path == "" {
		return work()
	}
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("creating the CPU profile: %w", err)
	}
	err = pprof.StartCPUProfile(file)
	if err != nil {
		return failed(errors.Join(fmt.Errorf("starting the CPU profile: %w", err), file.Close()))
	}
	err = work()
	pprof.StopCPUProfile()
	return errors.Join(err, failed(file.Close()))
}
