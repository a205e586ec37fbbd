package statestore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Checkpoint says how much of a changelog a saved shard holds.
type Checkpoint struct {
	// Log identifies the changelog, so that one that was deleted and made again is not taken for the same.
	Log [16]byte
	// Offset is that of the first record that the shard lacks.
	Offset int64
	// Fresh is when, in epoch milliseconds, the shard was last known to have missed no deletion: when it had the
	// whole log, or was begun from nothing. A log keeps its tombstones only for so long.
	Fresh int64
}

// Saved returns the checkpoint of the last Save, which is zero if there was none.
func (s *Shard) Saved() Checkpoint { return s.saved }

// Save writes every unsaved entry to Pebble, atomically with the checkpoint, and makes room in the cache. All that
// has been written must be committed.
func (s *Shard) Save(at Checkpoint) error {
	if s.closeIterators(); s.err != nil {
		return s.err
	}
	if cause := s.db.damage.Load(); cause != nil {
		return fmt.Errorf("%w: in %s: %w", ErrDamaged, s.db.dir, *cause)
	}
	if len(s.changed) > 0 {
		return errors.New("saving state that has uncommitted changes")
	}
	defer s.db.stopOnPanic()
	batch := s.db.pebble.NewBatch()
	defer batch.Close()
	encoded, err := binary.Append(nil, binary.BigEndian, at)
	if err == nil {
		err = errors.Join(s.stage(batch, []byte{checkpointTag}, encoded), s.stageTable(batch, &s.entries), s.stageTable(batch, &s.timers))
	}
	if err == nil {
		err = batch.Commit(pebble.NoSync)
	}
	if s.fail(err); s.err == nil {
		s.saved = at
		s.db.unsynced.Store(true)
		s.evict()
		s.measure()
	}
	return s.err
}

// stageTable sorts first, since Pebble takes keys in order several times as fast.
func (s *Shard) stageTable(batch *pebble.Batch, t *table) error {
	writes := t.unsaved[:0]
	for _, e := range t.unsaved {
		if e.value != nil || e.onDisk {
			writes = append(writes, e)
		}
		if e.value == nil {
			delete(t.byKey, e.name())
			s.bytes -= e.size()
		}
		e.unsaved, e.onDisk = false, e.value != nil
	}
	slices.SortFunc(writes, func(a, b *entry) int { return bytes.Compare(a.key, b.key) })
	for _, e := range writes {
		if err := s.stage(batch, e.key, e.value); err != nil {
			return err
		}
	}
	clear(t.unsaved)
	t.unsaved, t.indexed = t.unsaved[:0], 0
	t.index.Clear(false)
	return nil
}

func (s *Shard) stage(batch *pebble.Batch, key, value []byte) error {
	s.diskKey = append(append(s.diskKey[:0], s.prefix...), key...)
	if value == nil {
		return batch.Delete(s.diskKey, nil)
	}
	return batch.Set(s.diskKey, value, nil)
}

func (s *Shard) readCheckpoint() (found bool, err error) {
	defer s.closeIterators()
	encoded := s.read([]byte{checkpointTag})
	if encoded == nil || s.err != nil {
		return false, s.err
	}
	if _, err := binary.Decode(encoded, binary.BigEndian, &s.saved); err != nil {
		return false, fmt.Errorf("%w: reading a checkpoint in %s: %w", ErrDamaged, s.db.dir, err)
	}
	s.measure()
	return true, s.err
}

func (s *Shard) measure() {
	size, err := s.db.pebble.EstimateDiskUsage(s.prefix, successor(bytes.Clone(s.prefix)))
	s.fail(err)
	s.diskBytes = int64(size)
}

// Size estimates the bytes that the shard took on disk when it was last saved, or takes in the cache if that is more.
func (s *Shard) Size() int64 {
	return max(s.diskBytes, s.bytes-entryOverhead*int64(len(s.entries.byKey)+len(s.timers.byKey)))
}
