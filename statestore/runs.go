package statestore

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A run is written, and read, through a buffer within these bounds.
const leastRunBuffer, mostRunBuffer = 4 << 10, 128 << 10

var errBadRun = fmt.Errorf("%w: a temporary file does not hold what was written to it", ErrDamaged)

// runFile holds the runs of an external merge sort. A run is records in the order of their keys, and those of a later run
// replace those of an earlier one. The file has no name and is never synced, so a crash leaves nothing of it.
type runFile struct {
	db   *DB
	file vfs.File // nil while there is no run
	runs []run    // the earliest first
	size int64
}

type run struct {
	start, size int64
	checksum    uint32
}

// write adds a run at some place among the others. A failure to write is the database's.
func (f *runFile) write(place int, records func(visitor) error) error {
	if f.file == nil {
		file, err := f.db.createUnnamed()
		if err != nil {
			return f.fail(err)
		}
		f.file = file
	}
	added := run{start: f.size}
	var buffer []byte
	flush := func() error {
		added.checksum = crc32.Update(added.checksum, castagnoli, buffer)
		added.size += int64(len(buffer))
		_, err := f.file.WriteAt(buffer, f.size)
		f.size += int64(len(buffer))
		buffer = buffer[:0]
		return f.fail(err)
	}
	err := records(func(key, value []byte) error {
		buffer = appendRecord(buffer, key, value)
		if len(buffer) < mostRunBuffer {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	if err := flush(); err != nil {
		return err
	}
	f.runs = slices.Insert(f.runs, place, added)
	return nil
}

func (f *runFile) fail(err error) error {
	if err != nil {
		f.db.fs.fail(err)
	}
	return f.db.fs.err()
}

// close drops all runs.
func (f *runFile) close() {
	if f.file != nil {
		go f.file.Close() // nothing in it is needed, and freeing a large file would hold up the task
	}
	*f = runFile{db: f.db}
}

// merge visits the last record of each key in order, with about memory bytes of buffers. Checksums are checked at the
// end of each run, so what has been visited counts only if merge returns nil.
func (f *runFile) merge(memory int64, visit visitor) error {
	var readers runReaders
	for i, r := range f.runs {
		reader := newRunReader(f.file, r, min(max(memory/int64(len(f.runs)), leastRunBuffer), mostRunBuffer))
		reader.place = i
		if more, err := reader.next(); err != nil {
			return err
		} else if more {
			readers = append(readers, reader)
		}
	}
	heap.Init(&readers)
	var last []byte
	value := []byte{}
	for len(readers) > 0 {
		first := readers[0]
		value = slices.Grow(value[:0], first.header.valueBytes())[:first.header.valueBytes()]
		err := first.read(value)
		switch order := bytes.Compare(first.key, last); {
		case err != nil || order == 0:
		case order < 0:
			err = errBadRun
		case first.header.deletes():
			err = visit(first.key, nil)
		default:
			err = visit(first.key, value)
		}
		if err != nil {
			return err
		}
		last, first.key = first.key, last
		if more, err := first.next(); err != nil {
			return err
		} else if more {
			heap.Fix(&readers, 0)
		} else {
			heap.Pop(&readers)
		}
	}
	return nil
}

// runReader stands between a record's key and its value. So a merge holds one value at a time, however many runs it has.
type runReader struct {
	in       *bufio.Reader
	left     int64
	seen     hash.Hash32
	checksum uint32
	place    int

	header record
	key    []byte
	head   head // of key
}

func newRunReader(file io.ReaderAt, r run, buffer int64) *runReader {
	seen := crc32.New(castagnoli)
	in := bufio.NewReaderSize(io.TeeReader(io.NewSectionReader(file, r.start, r.size), seen), int(buffer))
	return &runReader{in: in, left: r.size, seen: seen, checksum: r.checksum, header: make(record, recordHeader)}
}

func (r *runReader) read(into []byte) error {
	r.left -= int64(len(into))
	if _, err := io.ReadFull(r.in, into); err != nil {
		return fmt.Errorf("%w: %w", errBadRun, err)
	}
	return nil
}

// next reads the header and the key of the next record, if there is one.
func (r *runReader) next() (more bool, err error) {
	if r.left == 0 {
		if r.seen.Sum32() != r.checksum {
			return false, errBadRun
		}
		return false, nil
	}
	if err := r.read(r.header); err != nil {
		return false, err
	}
	if int64(r.header.size()-recordHeader) > r.left {
		return false, errBadRun
	}
	r.key = slices.Grow(r.key[:0], r.header.keyBytes())[:r.header.keyBytes()]
	err = r.read(r.key)
	r.head = headOf(r.key)
	return true, err
}

// runReaders is a heap with the least key on top, and of equal keys the latest.
type runReaders []*runReader

func (h runReaders) Len() int { return len(h) }

func (h runReaders) Less(i, j int) bool {
	if h[i].head != h[j].head {
		return h[i].head.less(h[j].head)
	}
	return cmp.Or(bytes.Compare(h[i].key, h[j].key), h[j].place-h[i].place) < 0
}

func (h runReaders) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h *runReaders) Push(reader any) { *h = append(*h, reader.(*runReader)) }

func (h *runReaders) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
