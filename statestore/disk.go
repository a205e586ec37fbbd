package statestore

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/redact"
)

// watchedDisk reports a full or failing disk before Pebble hears of it. Pebble would retry a flush for ever, and die of
// a failed write to its log in a way that cannot be caught or explained.
type watchedDisk struct {
	vfs.FS
	stop func(error)
}

func (d watchedDisk) check(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		switch errno {
		case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EIO, syscall.EROFS:
			d.stop(err)
		}
	}
	return err
}

func (d watchedDisk) watch(file vfs.File, err error) (vfs.File, error) {
	if d.check(err) != nil {
		return nil, err
	}
	return watchedFile{file, d}, nil
}

func (d watchedDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.watch(d.FS.Create(name, category))
}

func (d watchedDisk) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.watch(d.FS.ReuseForWrite(old, name, category))
}

func (d watchedDisk) OpenDir(name string) (vfs.File, error) { return d.watch(d.FS.OpenDir(name)) }

type watchedFile struct {
	vfs.File
	disk watchedDisk
}

func (f watchedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	return n, f.disk.check(err)
}

func (f watchedFile) Sync() error { return f.disk.check(f.File.Sync()) }

func (f watchedFile) SyncData() error { return f.disk.check(f.File.SyncData()) }

func (f watchedFile) SyncTo(length int64) (bool, error) {
	full, err := f.File.SyncTo(length)
	return full, f.disk.check(err)
}

func (f watchedFile) Close() error { return f.disk.check(f.File.Close()) }

// stop ends the process.
func (db *DB) stop(cause error) {
	log := db.log
	if !log.Enabled(context.Background(), slog.LevelError) { // no process may end without a word
		log = slog.Default()
	}
	log.Error("cannot write the state directory; nothing is lost: free or mend the disk, and start again",
		"dir", db.dir, "error", cause.Error())
	os.Exit(1)
}

type pebbleLog struct{ db *DB }

func (l pebbleLog) Infof(string, ...any) {}

func (l pebbleLog) Errorf(format string, args ...any) {
	l.db.log.Warn("state store error", "error", redact.Sprintf(format, args...).Redact().StripMarkers())
}

func (l pebbleLog) Fatalf(format string, args ...any) {
	l.db.stop(errors.New(redact.Sprintf(format, args...).Redact().StripMarkers()))
}

// withoutKeys removes from Pebble's report of corruption the keys that it quotes, which come from records. Pebble marks
// which parts of its messages are safe to show.
func withoutKeys(err error) error {
	if !pebble.IsCorruptionError(err) {
		return err
	}
	return errors.New(redact.Sprint(err).Redact().StripMarkers())
}
