package statestore

import (
	"bufio"
	"cmp"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// fileBuffer is the most that is gathered for one write to a table, or taken in one sequential read.
const fileBuffer = 64 << 10

// bufferedFS spares Pebble the system call that it would make for each block of a table that it writes, or reads in order.
type bufferedFS struct{ vfs.FS }

func (b bufferedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := b.FS.Create(name, category)
	if err != nil || !holdsData(name) && !strings.HasPrefix(b.PathBase(name), stagedPrefix) {
		return file, err
	}
	return &bufferedWriter{file, bufio.NewWriterSize(file, fileBuffer)}, nil
}

// Open relies on Pebble opening a table again for each compaction or long scan, which is then that file's only reader.
func (b bufferedFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := b.FS.Open(name, options...)
	if err != nil || !holdsData(name) || !slices.Contains(options, vfs.SequentialReadsOption) {
		return file, err
	}
	return &bufferedReader{File: file}, nil
}

type bufferedWriter struct {
	vfs.File
	buffer *bufio.Writer
}

func (f *bufferedWriter) Write(p []byte) (int, error) { return f.buffer.Write(p) }

func (f *bufferedWriter) Sync() error { return cmp.Or(f.buffer.Flush(), f.File.Sync()) }

func (f *bufferedWriter) SyncData() error { return cmp.Or(f.buffer.Flush(), f.File.SyncData()) }

func (f *bufferedWriter) SyncTo(length int64) (full bool, err error) {
	if err := f.buffer.Flush(); err != nil {
		return false, err
	}
	return f.File.SyncTo(length)
}

func (f *bufferedWriter) Close() error { return cmp.Or(f.buffer.Flush(), f.File.Close()) }

type bufferedReader struct {
	vfs.File
	buffer []byte
	start  int64 // of the buffer, in the file
}

func (f *bufferedReader) ReadAt(p []byte, offset int64) (int, error) {
	if !f.holds(p, offset) && len(p) < fileBuffer/2 {
		f.buffer = slices.Grow(f.buffer[:0], fileBuffer)[:fileBuffer]
		n, _ := f.File.ReadAt(f.buffer, offset) // if that is too little, the read below gives the reason
		f.buffer = f.buffer[:n]
		f.start = offset
	}
	if !f.holds(p, offset) {
		return f.File.ReadAt(p, offset)
	}
	return copy(p, f.buffer[offset-f.start:]), nil
}

func (f *bufferedReader) holds(p []byte, offset int64) bool {
	return offset >= f.start && offset+int64(len(p)) <= f.start+int64(len(f.buffer))
}
