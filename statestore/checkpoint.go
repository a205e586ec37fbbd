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
	s.awaitSave()
	if s.startSave(at); s.err == nil {
		s.awaitSave()
	}
	return s.err
}

// SaveSoon is Save, but waits for the disk only if the cache is full of what is not yet there. It does nothing while an
// earlier call is still under way.
func (s *Shard) SaveSoon(at Checkpoint) error {
	if len(s.saving) > 0 {
		s.awaitSave()
	}
	if s.evict(); s.Full() {
		return s.Save(at)
	}
	if s.saving == nil {
		s.startSave(at)
	}
	return s.err
}

// startSave copies the unsaved entries into a batch, which another goroutine writes.
func (s *Shard) startSave(at Checkpoint) {
	if cause := s.db.damage.Load(); cause != nil {
		s.fail(fmt.Errorf("%w: %w", ErrDamaged, *cause))
	}
	if len(s.changed) > 0 {
		s.fail(errors.New("saving state that has uncommitted changes"))
	}
	if s.closeReader(); s.err != nil {
		return
	}
	batch := s.db.pebble.NewBatchWithSize(s.entries.unsavedBytes(len(s.prefix)) + s.timers.unsavedBytes(len(s.prefix)) + 1<<10)
	encoded, err := binary.Append(nil, binary.BigEndian, at)
	if s.fail(errors.Join(err, s.stage(batch, []byte{checkpointTag}, encoded), s.stageTable(batch, &s.entries), s.stageTable(batch, &s.timers))); s.err != nil {
		return
	}
	saving := make(chan error, 1)
	s.saved, s.saving = at, saving
	go func() {
		err := errors.Join(batch.Commit(pebble.NoSync), batch.Close())
		s.db.saves.Add(1)
		saving <- err
	}()
}

// awaitSave waits for the save that is under way, if any, and lets go of its entries.
func (s *Shard) awaitSave() {
	if s.saving == nil {
		return
	}
	s.fail(<-s.saving)
	s.saving = nil
	for _, t := range []*table{&s.entries, &s.timers} {
		for _, e := range t.unsaved[:t.saving] {
			if e.saving = false; e.value == nil && !e.unsaved {
				delete(t.byKey, e.name())
				s.bytes -= e.size()
			}
		}
		t.unsaved, t.saving, t.indexed = slices.Delete(t.unsaved, 0, t.saving), 0, 0
		t.index.Clear(false)
	}
	s.evict()
	s.measure()
}

// unsavedBytes bounds what stageTable adds to a batch.
func (t *table) unsavedBytes(prefix int) (size int) {
	for _, e := range t.unsaved {
		if e.value != nil || e.onDisk {
			size += prefix + len(e.key) + len(e.value) + 11
		}
	}
	return size
}

// stageTable sorts first, since Pebble takes keys in order several times as fast.
func (s *Shard) stageTable(batch *pebble.Batch, t *table) error {
	writes := make([]*entry, 0, len(t.unsaved))
	for _, e := range t.unsaved {
		if e.value != nil || e.onDisk {
			writes = append(writes, e)
		}
		e.unsaved, e.saving, e.onDisk = false, true, e.value != nil
	}
	t.saving = len(t.unsaved)
	slices.SortFunc(writes, func(a, b *entry) int { return bytes.Compare(a.key, b.key) })
	for _, e := range writes {
		if err := s.stage(batch, e.key, e.value); err != nil {
			return err
		}
	}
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
	defer s.closeReader()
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
