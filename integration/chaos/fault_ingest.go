package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// killInIngest starts an instance on an empty disk, and kills it while it has a table that Pebble has yet to take.
func killInIngest(r *run) (string, error) {
	in, err := r.spare(usualSize)
	if err != nil {
		return "", err
	}
	if err := in.wipe(); err != nil {
		return "", err
	}
	if err := r.start(in); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(r.ctx, trapTimeout)
	defer cancel()
	for ctx.Err() == nil && !in.hasStagedTable() {
		time.Sleep(100 * time.Microsecond)
	}
	if err := in.kill(); err != nil {
		return "", err
	}
	hit := in.hasStagedTable()
	if err := r.start(in); err != nil {
		return "", err
	}
	if !hit {
		return "", fmt.Errorf("%w but a kill: %s was in no ingest", errMissed, in.name)
	}
	return in.name + " killed in an ingest", nil
}

// hasStagedTable passes over empty files, since temporary ones have such a name for a moment.
func (in *instance) hasStagedTable() bool {
	files, _ := filepath.Glob(filepath.Join(in.weir.StateDir(), name, "pebble", "staged-*")) // the pattern is valid
	return slices.ContainsFunc(files, func(file string) bool {
		info, err := os.Stat(file)
		return err == nil && info.Size() > 0
	})
}
