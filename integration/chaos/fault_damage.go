package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

func loseState(r *run) (string, error) {
	in, err := crash(r)
	if err != nil {
		return "", err
	}
	if err := in.wipe(); err != nil {
		return "", err
	}
	return in.name + " killed, and its state directory deleted", r.start(in)
}

// damage kills an instance, and spoils one file of its database whose name matches the pattern.
func damage(pattern string) injection {
	return func(r *run) (string, error) {
		in, err := crash(r)
		if err != nil {
			return "", err
		}
		files, err := filepath.Glob(filepath.Join(in.weir.StateDir(), name, "pebble", pattern))
		if err != nil {
			return "", err
		}
		files = slices.DeleteFunc(files, func(file string) bool {
			info, err := os.Stat(file)
			return err != nil || info.Size() == 0
		})
		var did string
		if len(files) > 0 {
			if did, err = spoil(r, pick(r, files)); err != nil {
				return "", err
			}
		}
		if err := r.start(in); err != nil {
			return "", err
		}
		if did == "" {
			return "", fmt.Errorf("%w but a kill: %s had nothing in %s", errMissed, in.name, pattern)
		}
		return in.name + " killed, and " + did, nil
	}
}

func spoil(r *run, file string) (string, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	what, at := fmt.Sprintf("%s of %d bytes", filepath.Base(file), len(content)), r.random.IntN(len(content))
	switch r.random.IntN(3) {
	case 0:
		return what + " deleted", os.Remove(file)
	case 1:
		return fmt.Sprintf("%s truncated to %d", what, at), os.Truncate(file, int64(at))
	}
	run := content[at:min(at+1+r.random.IntN(16), len(content))]
	for i := range run {
		run[i] ^= byte(1 + r.random.IntN(255))
	}
	return fmt.Sprintf("%s had %d flipped at %d", what, len(run), at), os.WriteFile(file, content, 0o600)
}
