package statestore

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// mostSortBytes bounds the memory of one Restore. With more, it would be no faster.
	mostSortBytes = 8 << 20
	// mostRuns bounds the buffers of a merge.
	mostRuns = 256
	// Runs may take this much of the disk, depending on how much is free. An uncompacted changelog can be far larger than its state.
	leastRunBytes, mostRunBytes = 16 << 20, 2 << 30
	// pauseBytes is how much Flush writes between two calls of its pause.
	pauseBytes = 2 << 20
)

// Restore writes a changelog to a shard that is not open, without its cache. It is for one goroutine at a time.
//
// Records are gathered in memory, and whenever that is full they are sorted and set aside as a run. Flush merges the runs
// into tables that do not overlap, and Pebble ingests those together with the checkpoint. So a shard that is restored from
// nothing is written to Pebble once, needs no compaction, and has each key in one table.
//
// Ingesting each run as it comes was rejected. With little memory there are hundreds, which all overlap.
type Restore struct {
	id      ID
	db      *DB
	disk    diskShard
	flushed Checkpoint

	sorter sorter
	runs   runFile
	// whole says that the first run has all that Pebble has of the shard.
	whole bool
	// limit is the memory that it may take, and charged what it has counted in DB.sorting.
	limit, charged int64
	runRoom        int64 // on the disk, as of the last run
}

// Restore begins to restore a shard from what was last flushed. The shard must not be open.
func (db *DB) Restore(id ID) (*Restore, error) {
	if err := db.fs.err(); err != nil {
		return nil, err
	}
	r := &Restore{id: id, db: db, disk: diskShard{db: db, prefix: id.prefix()}, runs: runFile{db: db}}
	if _, err := r.disk.readCheckpoint(&r.flushed); err != nil {
		return nil, err
	}
	db.restores.Add(1)
	return r, nil
}

// Close forgets all that is not flushed.
func (r *Restore) Close() {
	r.forget()
	r.db.restores.Add(-1)
}

func (r *Restore) forget() {
	r.sorter = sorter{}
	r.runs.close()
	r.whole = false
	r.charge(0)
}

func (r *Restore) charge(bytes int64) {
	r.db.sorting.Add(bytes - r.charged)
	r.charged = bytes
	r.limit = r.db.sortShare()
}

// Flushed returns the checkpoint of the last flush, which is zero if there was none.
func (r *Restore) Flushed() Checkpoint { return r.flushed }

// Size estimates the bytes that the shard would take on disk after a Flush.
func (r *Restore) Size() int64 { return r.disk.diskBytes + r.runs.size + int64(len(r.sorter.records)) }

// BeyondCache is as for a Shard.
func (r *Restore) BeyondCache() bool { return r.disk.diskBytes > r.db.nextShare() }

// OverBudget reports whether more is unflushed than fits in memory. Open would take longer than it should.
func (r *Restore) OverBudget() bool { return len(r.runs.runs) > 0 }

// Full reports whether so much is unflushed that the caller must Flush before it applies much more.
func (r *Restore) Full() bool { return len(r.runs.runs) >= mostRuns || r.runs.size > r.runRoom }

// Apply takes in a committed changelog record.
func (r *Restore) Apply(key, value []byte) error {
	if err := checkKey(key); err != nil {
		return err
	}
	r.sorter.add(key, value)
	if allocated := r.sorter.allocated(); allocated != r.charged {
		r.charge(allocated)
	}
	if r.sorter.used() < r.limit/4*3 { // its slices grow by a quarter at a time
		return nil
	}
	return r.setAside()
}

func checkKey(key []byte) error {
	if len(key) <= maxKeyBytes && (len(key) > 0 && key[0] == entryTag || len(key) > timeBytes && key[0] == timerTag) {
		return nil
	}
	return fmt.Errorf("a key of %d bytes is not in a format that this version of weir knows: it is foreign, or was written by a later weir; upgrade", len(key))
}

// setAside turns the records in memory into a run.
func (r *Restore) setAside() error {
	r.sorter.sort()
	err := r.runs.write(len(r.runs.runs), r.sorter.each)
	r.sorter.clear()
	r.runRoom = r.db.runRoom()
	if r.charged > r.db.sortShare()/4*5 { // others have come to need the memory
		r.sorter = sorter{}
	}
	r.charge(r.sorter.allocated())
	return err
}

// runRoom is how much one Restore may have in runs. As much again is then left for all of them to merge at once.
func (db *DB) runRoom() int64 {
	usage, _ := db.fs.GetDiskUsage(db.dir) // zero where it is not known, as for a database in memory
	return min(max(int64(usage.AvailBytes)/2/db.restores.Load(), leastRunBytes), mostRunBytes)
}

// each visits the last record of each unflushed key, in order. Without runs, the sorter must have been sorted.
func (r *Restore) each(visit visitor) error {
	if len(r.runs.runs) == 0 {
		return r.sorter.each(visit)
	}
	if err := r.setAside(); err != nil {
		return err
	}
	r.sorter = sorter{}
	r.charge(r.limit) // half of it is for the table that is being written
	return r.runs.merge(r.limit/2, visit)
}

// Flush writes all that has been applied to Pebble, atomically with the checkpoint. That can take seconds, so it calls pause
// every few milliseconds. If pause returns an error, so does Flush, and the Restore is as it was.
func (r *Restore) Flush(at Checkpoint, pause func() error) error {
	if err := r.db.err(); err != nil {
		return err
	}
	checkpoint, err := binary.Append(nil, binary.BigEndian, at)
	if err != nil {
		return err
	}
	size := r.runs.size + r.sorter.sort()
	if size < leastIngest {
		err = r.commitBatch(checkpoint)
	} else {
		err = r.ingest(checkpoint, size, pause)
	}
	if err != nil {
		return err
	}
	r.db.flushes.Add(1)
	r.flushed = at
	r.forget()
	r.disk.measure()
	if size < leastIngest { // Pebble's estimate leaves out its memtables
		r.disk.diskBytes = max(r.disk.diskBytes, size, 1)
	}
	return r.disk.err
}

func (r *Restore) commitBatch(checkpoint []byte) error {
	batch := r.db.pebble.NewBatch()
	stage := func(key, value []byte) error { return r.disk.stage(batch, key, value) }
	if err := errors.Join(stage([]byte{checkpointTag}, checkpoint), r.each(stage)); err != nil {
		return err
	}
	return r.db.failure(r.db.commit([]*pebble.Batch{batch}, nil))
}

// ingest writes size bytes of records as tables. If that is far more than Pebble has of the shard, it writes the whole shard
// anew. The tables then need no tombstones and overlap nothing, so they go to the lowest level.
func (r *Restore) ingest(checkpoint []byte, size int64, pause func() error) error {
	if !r.whole && r.disk.diskBytes <= size/4 {
		if err := r.runs.write(0, r.disk.each); err != nil {
			return err
		}
		r.whole = true
	}
	tables := ingestion{db: r.db}
	defer tables.close()
	var name []byte
	unpaused := 0
	add := func(key, value []byte) error {
		if value != nil || !r.whole {
			name = append(append(name[:0], r.disk.prefix...), key...)
			if err := tables.add(name, value); err != nil {
				return r.db.failure(err)
			}
		}
		unpaused += len(key) + len(value) + positionBytes
		if unpaused < pauseBytes {
			return nil
		}
		unpaused = 0
		return pause()
	}
	if err := add([]byte{checkpointTag}, checkpoint); err != nil {
		return err
	}
	if err := r.each(add); err != nil {
		return err
	}
	var replaced pebble.KeyRange
	if r.whole {
		replaced = r.id.keyRange()
	}
	return r.db.failure(tables.commit(replaced))
}

// each visits the entries and timers that Pebble has.
func (d *diskShard) each(visit visitor) error {
	defer d.closeReader()
	for c := d.seek([]byte{entryTag}, nil); c.key != nil; c.load(c.it.Next()) {
		value, err := c.it.ValueAndErr()
		if err != nil {
			return d.db.failure(err)
		}
		if value == nil {
			value = []byte{}
		}
		if err := visit(c.key, value); err != nil {
			return err
		}
	}
	return d.err
}

// Fits reports whether the shard's cache has room for all that is unflushed. Otherwise the caller must Flush before Open.
func (r *Restore) Fits() bool {
	return len(r.runs.runs) == 0 || 3*(r.runs.size+r.sorter.used()) <= r.db.nextShare()
}

// Open opens the shard, and puts what is unflushed in its cache. So a standby that takes over waits for no write to the disk.
// The Restore can then only be closed.
func (r *Restore) Open() (*Shard, error) {
	s, err := r.db.Shard(r.id)
	if err != nil {
		return nil, err
	}
	r.sorter.sort()
	if err := r.each(s.apply); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}
