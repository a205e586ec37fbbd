package statestore

import (
	"errors"
	"log/slog"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/redact"
)

// pebbleLog takes Pebble's messages, and leaves out the keys that they quote.
type pebbleLog struct {
	log *slog.Logger
	fs  *guardedFS
}

func (l pebbleLog) Infof(string, ...any) {}

func (l pebbleLog) Errorf(format string, args ...any) {
	l.log.Warn("state store error", "error", redact.Sprintf(format, args...).Redact().StripMarkers())
}

// Fatalf is called when Pebble finds one of its own invariants broken, since it never sees a write fail. Treating that
// as a failed write keeps whatever Pebble does next from the disk, and its answers from being committed.
//
// Pebble expects no return. Most of its callers just go on, and the rest return an error with their locks released. Two
// leave it unable to write: a batch that it cannot apply, and a version edit that contradicts itself. A write that is
// waiting inside Pebble may then never return, so its caller stops waiting: see unlessBroken.
func (l pebbleLog) Fatalf(format string, args ...any) {
	l.fs.fail(errors.New(redact.Sprintf(format, args...).Redact().StripMarkers()))
	l.fs.markBroken()
}

// unlessBroken makes a call to Pebble, and leaves it behind if Pebble breaks meanwhile. After an error, the caller must
// therefore not reuse what it gave the call.
func (g *guardedFS) unlessBroken(call func() error) error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	select {
	case err := <-result:
		return err
	case <-g.broken:
		return g.err()
	}
}

// withoutKeys removes from Pebble's report of corruption the keys that it quotes, which come from records. Pebble marks
// which parts of its messages are safe to show.
func withoutKeys(err error) error {
	if !pebble.IsCorruptionError(err) {
		return err
	}
	return errors.New(redact.Sprint(err).Redact().StripMarkers())
}
