package statestore

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// leastIngest is the size from which a flush is written as a table of its own. That spares each entry the WAL, the
// memtable and a memtable flush, and costs two syncs of the disk.
const leastIngest = 256 << 10

// stagedPrefix starts the name of a file that only this process has a use for, such as a table that Pebble has yet to ingest.
const stagedPrefix = "staged-"

// pieces is a flush, in batches of about leastIngest. One batch for all would be an allocation so large that it could pass
// the process's memory limit before a collection had made room.
type pieces struct {
	db      *DB
	bytes   int // at most, in all
	batches []*pebble.Batch
}

// next returns the batch for the next key.
func (p *pieces) next() *pebble.Batch {
	if n := len(p.batches); n == 0 || p.batches[n-1].Len() >= leastIngest {
		const lastEntry = 8 << 10
		p.batches = append(p.batches, p.db.pebble.NewBatchWithSize(min(p.bytes, leastIngest)+lastEntry))
	}
	return p.batches[len(p.batches)-1]
}

// commit writes a shard's batches, whose keys are in order, as one atomic change. Unless that fails, it closes them.
// timers is the prefix of the shard's timers.
//
// An ingested table is durable at once, and an earlier batch may not be. Every flush of a shard has its checkpoint key,
// though, so the table overlaps any such batch of that shard, and Pebble makes the batch durable first.
func (db *DB) commit(batches []*pebble.Batch, timers []byte) error {
	var err error
	if len(batches) == 1 && batches[0].Len() < leastIngest {
		err = db.write(func() error { return batches[0].Commit(pebble.NoSync) })
	} else {
		err = db.ingest(batches, timers)
	}
	for _, batch := range batches {
		if err == nil {
			err = batch.Close()
		}
	}
	return err
}

// ingest gives timers a table of their own. It overlaps few others, since deadlines rise, and so is compacted less often. The
// range of those that have fired gets a third. Excising that range was rejected, since it cancels any compaction that spans it.
func (db *DB) ingest(batches []*pebble.Batch, timers []byte) error {
	tables := ingestion{db: db}
	defer tables.close()
	limit := timers // the first key that is not for the current table, or nil
	for _, batch := range batches {
		for entries := batch.Reader(); len(entries) > 0; {
			kind, key, value, _, err := entries.Next()
			if err == nil && limit != nil && bytes.Compare(key, limit) >= 0 {
				limit = nil
				err = tables.endTable()
			}
			if kind == pebble.InternalKeyKindRangeDelete {
				limit = value
			}
			if err == nil {
				err = tables.copy(kind, key, value)
			}
			if err != nil {
				return err
			}
		}
	}
	return tables.commit(pebble.KeyRange{})
}

// copy adds an entry of a batch to the current table.
func (in *ingestion) copy(kind pebble.InternalKeyKind, key, value []byte) error {
	table, err := in.current()
	switch {
	case err != nil:
		return err
	case kind == pebble.InternalKeyKindDelete:
		return table.Delete(key)
	case kind == pebble.InternalKeyKindRangeDelete:
		return table.DeleteRange(key, value)
	}
	return table.Set(key, value)
}

// removeStaged deletes the tables that a crash or a failed write has left.
func (db *DB) removeStaged() error {
	names, err := db.fs.List(db.dir)
	for _, name := range names {
		if strings.HasPrefix(name, stagedPrefix) {
			err = cmp.Or(err, db.fs.Remove(db.fs.PathJoin(db.dir, name)))
		}
	}
	return err
}
