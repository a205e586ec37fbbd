// Package statestore keeps keyed state as bytes: one Pebble database per instance, and above it a write-back cache
// for each shard of each step. It hands back what has changed and takes in what a changelog holds, but knows nothing
// of Kafka and imports no other package of weir.
//
// The changelog is the truth, and the database a copy of it. [Shard] tells how the two are kept in step:
//
//   - to restore: [Restore.Apply] from [Restore.Flushed] on, and then [Restore.Open];
//   - to work: [Shard.Get], [Shard.Put], [Shard.Scan] and the timers;
//   - to commit: check [Shard.Err], and write [Shard.Changes] to the changelog;
//   - between commits: [Shard.Flush] or [Shard.StartFlush], at the latest once it is [Shard.OverBudget].
package statestore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrDamaged marks a database that cannot be trusted. Since it is only a copy, the fix is to delete and restore it.
var ErrDamaged = errors.New("the local copy of state is damaged")

// ID names one shard of one step. Step holds no zero byte.
type ID struct {
	Step  string
	Shard int32
}

// DB is an instance's local copy of state. It is safe for concurrent use; a Shard is not.
type DB struct {
	pebble          *pebble.DB
	dir             string
	fs              *guardedFS
	cache           int64        // bytes, shared by the open shards
	withheld        atomic.Int64 // of those, given up for the rest of the process: see Fit
	cached          atomic.Int64 // of those, in use
	indexed         atomic.Int64 // of those, taken by the indexes of spills
	sorting         atomic.Int64 // of those, taken by restores
	shards          atomic.Int64
	restores        atomic.Int64
	reads, weights  atomic.Int64 // of all shards: see claim
	flushes, synced atomic.Int64
	staged          atomic.Int64 // numbers the tables that are written for ingestion
	meter           meter
	tableOptions    sstable.WriterOptions
	tableBytes      int64
	damage          atomic.Pointer[error] // met by a compaction, perhaps, which would fail until writes stalled
}

// Open opens or makes the database in dir, or one in memory where dir is empty. It uses about memory bytes. log may be nil.
//
// Pebble also writes in the background, so the disk can fail at any time. From then on [DB.Sync], [DB.Drop],
// [DB.Close], [Shard.Err] and every attempt to open or flush a shard return a [*WriteError].
func Open(dir string, memory int64, log *slog.Logger) (*DB, error) {
	if dir == "" {
		return openOn(vfs.NewMem(), dir, memory, log)
	}
	return openOn(vfs.Default, dir, memory, log)
}

func openOn(disk vfs.FS, dir string, memory int64, log *slog.Logger) (*DB, error) {
	log = cmp.Or(log, slog.New(slog.DiscardHandler))
	db := &DB{dir: dir, fs: newGuardedFS(disk, dir), cache: memory - pebbleMemory(memory)}
	options := pebbleOptions(memory)
	options.Logger = pebbleLog{log, db.fs}
	options.FS = bufferedFS{db.fs}
	options.EventListener = db.eventListener(log)
	options.EnsureDefaults()
	var err error
	db.pebble, err = pebble.Open(dir, options)
	if failure := db.fs.err(); failure != nil {
		if err == nil {
			_ = db.pebble.Close() // the failure says more than its error could
		}
		return nil, failure
	}
	if err != nil {
		var errno syscall.Errno
		if !errors.As(err, &errno) || errno == syscall.ENOENT { // not the system's refusal, so the files' content
			err = openFailure(err)
		}
		return nil, fmt.Errorf("opening the state in %s: %w", dir, err)
	}
	db.tableOptions = options.MakeWriterOptions(0, db.pebble.TableFormat())
	db.tableBytes = options.TargetFileSizes[0]
	if err := db.removeStaged(); err != nil {
		return nil, errors.Join(db.failure(err), db.pebble.Close())
	}
	return db, nil
}

// Close closes the database, whose shards must all be closed.
func (db *DB) Close() error {
	err := db.fs.unlessBroken(db.pebble.Close)
	return cmp.Or(db.fs.err(), err)
}

// Sync makes every Flush so far survive a crash. One that does not survive only makes the next replay longer.
func (db *DB) Sync() error {
	flushes := db.flushes.Load()
	if db.synced.Swap(flushes) == flushes {
		return db.fs.err()
	}
	return db.write(func() error { return db.pebble.LogData(nil, pebble.Sync) })
}

// write makes a write to Pebble, unless the disk has failed. It checks again afterwards, since Pebble does not know.
func (db *DB) write(do func() error) error {
	if err := db.fs.err(); err != nil {
		return err
	}
	err := db.fs.unlessBroken(do)
	return cmp.Or(db.fs.err(), err)
}

// Behind reports whether Pebble has more to flush or compact than it should. Whoever writes in bulk and can wait does,
// so that others' reads stay quick and their writes never stall.
func (db *DB) Behind() bool {
	metrics := db.pebble.Metrics()
	return metrics.MemTable.Count > 2 || metrics.Levels[0].Sublevels > 2*compactAt
}

// List returns the shards that have been flushed.
func (db *DB) List() ([]ID, error) {
	it, err := db.pebble.NewIter(nil)
	if err != nil {
		return nil, db.failure(err)
	}
	var ids []ID
	for it.First(); it.Valid(); {
		name, rest, _ := bytes.Cut(it.Key(), []byte{0})
		if len(rest) < 4 {
			return nil, errors.Join(fmt.Errorf("%w: %s holds a stray key of %d bytes", ErrDamaged, db.dir, len(it.Key())), it.Close())
		}
		id := ID{Step: string(name), Shard: int32(binary.BigEndian.Uint32(rest))}
		if err := db.checkVersion(it, id); err != nil {
			return nil, errors.Join(err, it.Close())
		}
		ids = append(ids, id)
		it.SeekGE(id.limit())
	}
	return ids, db.failure(it.Close())
}

// Drop deletes a shard, which must not be open. Its tables are deleted at once, with no compaction.
func (db *DB) Drop(id ID) error {
	err := db.write(func() error { return db.pebble.Excise(context.Background(), id.keyRange()) })
	return db.failure(err)
}

// A Pebble key is the step, a zero, the shard, and then the key as the changelog has it.
func (id ID) prefix() []byte {
	return binary.BigEndian.AppendUint32(append([]byte(id.Step), 0), uint32(id.Shard))
}

func (id ID) limit() []byte { return append(id.prefix(), 0xff) }

func (id ID) keyRange() pebble.KeyRange { return pebble.KeyRange{Start: id.prefix(), End: id.limit()} }

// err returns the failure of a write, or damage that Pebble has met in the background.
func (db *DB) err() error {
	if cause := db.damage.Load(); cause != nil {
		return db.failure(*cause)
	}
	return db.fs.err()
}

func (db *DB) failure(err error) error {
	if err == nil {
		return nil
	}
	if failure := db.fs.err(); failure != nil { // whatever went wrong since is no sign of damage to the files
		return failure
	}
	if pebble.IsCorruptionError(err) || errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("%w: %w", ErrDamaged, withoutKeys(err))
	}
	return fmt.Errorf("using the state in %s: %w", db.dir, err)
}
