package statestore

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// bytesPerSync is how far the writing of a table may get ahead of the disk, which others' syncs would have to wait for.
const bytesPerSync = 1 << 20

// ingestion writes keys, in order, to tables that Pebble then takes in as one atomic change.
type ingestion struct {
	db     *DB
	paths  []string
	table  *sstable.Writer // nil between tables
	filled int64           // bytes of keys and values in it
}

// add takes a nil value for a deletion. It begins another table once one is as large as Pebble's own.
func (in *ingestion) add(key, value []byte) error {
	if in.filled >= in.db.tableBytes {
		if err := in.endTable(); err != nil {
			return err
		}
	}
	table, err := in.current()
	if err != nil {
		return err
	}
	in.filled += int64(len(key) + len(value))
	if value == nil {
		return table.Delete(key)
	}
	return table.Set(key, value)
}

// current returns the table that is being written, and begins one if need be.
func (in *ingestion) current() (*sstable.Writer, error) {
	if in.table != nil {
		return in.table, nil
	}
	path := in.db.fs.PathJoin(in.db.dir, fmt.Sprint(stagedPrefix, in.db.staged.Add(1)))
	file, err := bufferedFS{in.db.fs}.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: bytesPerSync})
	in.paths = append(in.paths, path)
	in.table = sstable.NewWriter(objstorageprovider.NewFileWritable(file), in.db.tableOptions)
	return in.table, nil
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
