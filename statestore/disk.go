package statestore

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// WriteError says that the database can take no more writes, usually because its disk is full or failing. Its files
// are as a crash would have left them, so it can be closed, and opened again once the cause is gone.
type WriteError struct {
	dir   string
	cause error
}

func (e *WriteError) Error() string {
	advice := "start again once the cause is gone"
	if isDiskFault(e.cause) {
		advice = "free or repair the disk, and start again"
	}
	return fmt.Sprintf("cannot write the state directory %s: %v; nothing is lost: %s", e.dir, e.cause, advice)
}

// isDiskFault reports whether an error says that the disk is full or failing.
func isDiskFault(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains([]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EIO, syscall.EROFS}, errno)
}

func (e *WriteError) Unwrap() error { return e.cause }

// guardedFS is the file system that Pebble is given. It keeps failed writes from Pebble, which cannot survive them: it
// panics with its locks held if it cannot write its log, and it retries a memtable flush for ever while writers wait.
//
// So the first failed write is only recorded, and Pebble is told that it succeeded. From then on:
//
//  1. Nothing on the disk is written, renamed or removed. The disk thus stays as a crash at that moment would have
//     left it, and Pebble recovers from that when it is next opened.
//  2. Pebble's writes go to memory. Its memtable flushes and compactions can finish, and so can the writers that
//     wait for them and Close.
//  3. The DB refuses new writes with the recorded error, so that memory holds only the work that was already due.
type guardedFS struct {
	vfs.FS
	dir     string
	memory  *vfs.MemFS
	failure atomic.Pointer[WriteError]
	// broken is closed once Pebble has found one of its own invariants broken.
	broken     chan struct{}
	markBroken func()
}

func newGuardedFS(disk vfs.FS, dir string) *guardedFS {
	broken := make(chan struct{})
	return &guardedFS{FS: disk, dir: dir, memory: vfs.NewMem(), broken: broken, markBroken: sync.OnceFunc(func() { close(broken) })}
}

// fail records the first cause that it is given.
func (g *guardedFS) fail(cause error) {
	g.failure.CompareAndSwap(nil, &WriteError{dir: g.dir, cause: cause})
}

func (g *guardedFS) failed() bool { return g.failure.Load() != nil }

// err returns the recorded failure, or nil.
func (g *guardedFS) err() error {
	if failure := g.failure.Load(); failure != nil {
		return failure
	}
	return nil
}

// absorb records an error of the operating system and returns nil. It returns any other error as it is.
func (g *guardedFS) absorb(err error) error {
	if _, ofSystem := errors.AsType[syscall.Errno](err); ofSystem {
		g.fail(err)
		return nil
	}
	return err
}

// change makes a change to the disk, unless an earlier one has failed.
func (g *guardedFS) change(do func() error) error {
	if g.failed() {
		return nil
	}
	return g.absorb(do())
}

// holdsData reports whether a file has keys or values. Pebble reads no other file back before it is next opened.
func holdsData(name string) bool { return strings.HasSuffix(name, ".sst") }

func (g *guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return g.create(name, func() (vfs.File, error) { return g.FS.Create(name, category) })
}

func (g *guardedFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return g.create(name, func() (vfs.File, error) { return g.FS.ReuseForWrite(old, name, category) })
}

func (g *guardedFS) create(name string, onDisk func() (vfs.File, error)) (vfs.File, error) {
	if g.failed() {
		return g.createInMemory(name)
	}
	file, err := onDisk()
	if err == nil {
		return &guardedFile{File: file, fs: g, name: name}, nil
	}
	if holdsData(name) && (errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)) {
		return nil, err // a shortage of file descriptors passes, and Pebble tries the flush or compaction again
	}
	g.fail(err)
	return g.createInMemory(name)
}

func (g *guardedFS) createInMemory(name string) (vfs.File, error) {
	if err := g.memory.MkdirAll(g.PathDir(name), 0o700); err != nil {
		return nil, err
	}
	return g.memory.Create(name, vfs.WriteCategoryUnspecified)
}

// holder returns the file system that has the latest content of a file.
func (g *guardedFS) holder(name string) vfs.FS {
	if !g.failed() {
		return g.FS
	}
	if _, err := g.memory.Stat(name); err != nil {
		return g.FS
	}
	return g.memory
}

func (g *guardedFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	return g.holder(name).Open(name, options...)
}

func (g *guardedFS) Stat(name string) (vfs.FileInfo, error) { return g.holder(name).Stat(name) }

func (g *guardedFS) OpenDir(name string) (vfs.File, error) {
	dir, err := g.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &guardedFile{File: dir, fs: g, name: name}, nil
}

func (g *guardedFS) Rename(old, name string) error {
	return g.change(func() error { return g.FS.Rename(old, name) })
}

// Link is refused once a write to the disk has failed. Pebble then copies the file, and the copy goes to memory.
func (g *guardedFS) Link(old, name string) error {
	if g.failed() {
		return errors.ErrUnsupported
	}
	return g.FS.Link(old, name)
}

// Remove leaves the disk alone after a failure: a file that Pebble has replaced only in memory is still needed there.
func (g *guardedFS) Remove(name string) error {
	if !g.failed() {
		return g.FS.Remove(name)
	}
	return g.memory.RemoveAll(name)
}

// guardedFile is a file or a directory that was opened on the disk.
type guardedFile struct {
	vfs.File
	fs      *guardedFS
	name    string
	written int64    // to the disk
	moved   vfs.File // the whole file in memory, once a write has missed the disk
}

func (f *guardedFile) Write(p []byte) (int, error) {
	if !f.fs.failed() {
		n, err := f.File.Write(p)
		if err == nil {
			f.written += int64(n)
			return n, nil
		}
		f.fs.fail(err)
	}
	if !holdsData(f.name) {
		return len(p), nil
	}
	if f.moved == nil {
		if err := f.moveToMemory(); err != nil {
			return 0, err // Pebble starts again with a new file, which is in memory
		}
	}
	return f.moved.Write(p)
}

func (f *guardedFile) moveToMemory() error {
	onDisk, err := f.fs.FS.Open(f.name)
	if err != nil {
		return err
	}
	defer onDisk.Close()
	f.moved, err = f.fs.createInMemory(f.name)
	if err != nil {
		return err
	}
	_, err = io.CopyN(f.moved, onDisk, f.written)
	return err
}

func (f *guardedFile) Sync() error { return f.fs.change(f.File.Sync) }

func (f *guardedFile) SyncData() error { return f.fs.change(f.File.SyncData) }

func (f *guardedFile) SyncTo(length int64) (full bool, err error) {
	err = f.fs.change(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

// Preallocate passes an error on, since Pebble ignores it: not every file system can preallocate.
func (f *guardedFile) Preallocate(offset, length int64) error {
	if f.fs.failed() {
		return nil
	}
	return f.File.Preallocate(offset, length)
}

func (f *guardedFile) Close() error {
	err := f.fs.absorb(f.File.Close())
	if f.moved != nil {
		return errors.Join(err, f.moved.Close())
	}
	return err
}
