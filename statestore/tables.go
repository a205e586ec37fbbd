package statestore

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// tableBuffer is the most that is gathered for one write to a table.
	tableBuffer = 128 << 10
	// bytesPerSync is how far the writing of a table may get ahead of the disk, which others' syncs would have to wait for.
	bytesPerSync = 1 << 20
)

// ingestion writes keys, in order, to tables that Pebble then takes in as one atomic change.
type ingestion struct {
	db     *DB
	paths  []string
	table  *sstable.Writer // nil between tables
	filled int64           // bytes of keys and values in it
	buffer *bufio.Writer
}

// add takes a nil value for a deletion.
func (in *ingestion) add(key, value []byte) error {
	if in.filled >= in.db.tableBytes {
		if err := in.endTable(); err != nil {
			return err
		}
	}
	if err := in.needTable(); err != nil {
		return err
	}
	in.filled += int64(len(key) + len(value))
	if value == nil {
		return in.table.Delete(key)
	}
	return in.table.Set(key, value)
}

func (in *ingestion) needTable() error {
	if in.table != nil {
		return nil
	}
	path := in.db.fs.PathJoin(in.db.dir, fmt.Sprint(stagedPrefix, in.db.staged.Add(1)))
	file, err := in.db.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: bytesPerSync})
	if in.buffer == nil {
		in.buffer = bufio.NewWriterSize(nil, tableBuffer)
	}
	in.buffer.Reset(file)
	in.paths = append(in.paths, path)
	in.table = sstable.NewWriter(tableFile{file, in.buffer}, in.db.tableOptions)
	return nil
}

func (in *ingestion) endTable() error {
	if in.table == nil {
		return nil
	}
	err := in.table.Close()
	in.table = nil
	in.filled = 0
	return cmp.Or(in.db.fs.err(), err)
}

// commit has Pebble take the tables, in place of all that it has in the range replaced, unless that is zero.
func (in *ingestion) commit(replaced pebble.KeyRange) error {
	if err := in.endTable(); err != nil {
		return err
	}
	err := in.db.write(func() error {
		if !replaced.Valid() {
			return in.db.pebble.Ingest(context.Background(), in.paths)
		}
		_, err := in.db.pebble.IngestAndExcise(context.Background(), in.paths, nil, nil, replaced)
		return err
	})
	if err == nil {
		in.paths = nil
	}
	return err
}

// close deletes the tables that Pebble has not taken. Any that it cannot are deleted by the next Open.
func (in *ingestion) close() {
	_ = in.endTable()
	for _, path := range in.paths {
		_ = in.db.fs.Remove(path)
	}
}

// tableFile is what a table is written to. Pebble's own has a buffer of only 4 KiB.
type tableFile struct {
	file   vfs.File
	buffer *bufio.Writer
}

func (f tableFile) Write(p []byte) error {
	_, err := f.buffer.Write(p)
	return err
}

func (f tableFile) Finish() error {
	return errors.Join(f.buffer.Flush(), f.file.Sync(), f.file.Close())
}

func (f tableFile) Abort() { _ = f.file.Close() }
