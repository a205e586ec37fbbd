package statestore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// Checkpoint says how much of a changelog a flushed shard holds.
type Checkpoint struct {
	// Log identifies the changelog, so that one that was deleted and made again is not taken for the same.
	Log [16]byte
	// Offset is that of the first record that the shard lacks.
	Offset int64
	// The stored form has eight more bytes, which once held a time.
	_ int64
}

// Flushed returns the checkpoint of the last Flush, which is zero if there was none.
func (s *Shard) Flushed() Checkpoint { return s.flushed }

// Flush writes every unflushed entry to Pebble, atomically with the checkpoint, and makes room in the cache. All that
// has been written must be committed.
func (s *Shard) Flush(at Checkpoint) error {
	s.awaitFlush()
	s.flushInBackground(at)
	if s.disk.err == nil {
		s.awaitFlush()
	}
	return s.disk.err
}

// FlushShared is Flush for a shard that several goroutines use under a lock, which the caller holds. The others can use the
// shard while the disk is written.
func (s *Shard) FlushShared(at Checkpoint, lock sync.Locker) error {
	s.awaitFlush()
	if write := s.prepareFlush(at); write != nil {
		lock.Unlock()
		write()
		lock.Lock()
		s.awaitFlush()
	}
	return s.disk.err
}

// StartFlush is Flush, but waits for the disk only if the cache is full of what is not yet there. It does nothing while an
// earlier call is still under way.
func (s *Shard) StartFlush(at Checkpoint) error {
	if len(s.flushing) > 0 {
		s.awaitFlush()
	}
	s.cache.evict()
	if s.OverBudget() {
		return s.Flush(at)
	}
	if s.flushing == nil {
		s.flushInBackground(at)
	}
	return s.disk.err
}

func (s *Shard) flushInBackground(at Checkpoint) {
	if write := s.prepareFlush(at); write != nil {
		go write()
	}
}

// prepareFlush copies the unflushed entries into batches, which any goroutine may write. It returns nil if it fails.
func (s *Shard) prepareFlush(at Checkpoint) (write func()) {
	s.disk.fail(s.db.fs.err())
	if cause := s.db.damage.Load(); cause != nil {
		s.disk.fail(fmt.Errorf("%w: %w", ErrDamaged, withoutKeys(*cause)))
	}
	if len(s.cache.entries.changed)+len(s.cache.timers.changed)+len(s.cache.fired.unlogged) > 0 {
		s.disk.fail(errors.New("flushing state that has uncommitted changes"))
	}
	s.disk.closeReader()
	if s.disk.err != nil {
		return nil
	}
	staged := &pieces{db: s.db, bytes: s.cache.entries.stagedBytes(len(s.disk.prefix)) + s.cache.timers.stagedBytes(len(s.disk.prefix))}
	fired := &s.cache.fired
	encoded, err := binary.Append(nil, binary.BigEndian, at)
	s.disk.fail(errors.Join(err, s.disk.stage(staged.next(), []byte{checkpointTag}, encoded),
		s.disk.stageTable(staged, &s.cache.entries, fired), s.disk.stageFired(staged.next(), fired), s.disk.stageTable(staged, &s.cache.timers, fired)))
	*fired = firedRange{flushing: fired.end}
	if s.disk.err != nil {
		return nil
	}
	flushing := make(chan error, 1)
	s.flushed = at
	s.flushing = flushing
	return func() {
		err := s.db.commit(staged.batches, slices.Concat(s.disk.prefix, []byte{timerTag}))
		s.db.flushes.Add(1)
		flushing <- err
	}
}

// awaitFlush waits for the flush that is under way, if any, and lets go of its entries.
func (s *Shard) awaitFlush() {
	if s.flushing == nil {
		return
	}
	s.disk.fail(<-s.flushing)
	s.flushing = nil
	s.cache.fired.flushing = nil
	for _, t := range []*table{&s.cache.entries, &s.cache.timers} {
		for _, r := range t.flushing {
			e := t.at(r)
			e.mark(flushing, false)
			if e.gone() && !e.is(moved) {
				t.garbage += int64(e.size())
			}
		}
		t.flushing = t.flushing[:0]
		t.order = order{}
	}
	s.cache.evict()
	s.disk.measure()
}

// stagedBytes bounds what stageTable adds to a batch.
func (t *table) stagedBytes(prefix int) (size int) {
	for _, r := range t.unflushed {
		if e := t.at(r); e.is(exists | onDisk) {
			size += prefix + e.size()
		}
	}
	return size
}

// stageTable sorts first, since Pebble takes keys in order several times as fast.
func (d *diskShard) stageTable(staged *pieces, t *table, fired *firedRange) error {
	writes := make([]ranked, 0, len(t.unflushed))
	for _, r := range t.unflushed {
		e := t.at(r)
		if e.is(moved) {
			continue
		}
		if e.is(exists) || e.is(onDisk) && !fired.deletes(e.key()) {
			writes = append(writes, ranked{rankOf(e.key()), r})
		}
		if e.gone() { // it would otherwise count again when the flush ends
			t.garbage -= int64(e.size())
		}
		e[0] = e[0]&^unflushed | flushing
		e.mark(onDisk, e.is(exists))
	}
	t.flushing, t.unflushed = t.unflushed, t.flushing[:0]
	t.dirty = 0
	t.order.flushing = t.order.unflushed
	t.order.unflushed = 0
	for _, w := range t.sort(writes) {
		e := t.at(w.ref)
		if err := d.stage(staged.next(), e.key(), e.value()); err != nil {
			return err
		}
	}
	return nil
}

func (d *diskShard) stageFired(batch *pebble.Batch, fired *firedRange) error {
	if len(fired.end) == 0 {
		return nil
	}
	return batch.DeleteRange(slices.Concat(d.prefix, []byte{timerTag}), slices.Concat(d.prefix, fired.end), nil)
}

func (d *diskShard) stage(batch *pebble.Batch, key, value []byte) error {
	d.diskKey = append(append(d.diskKey[:0], d.prefix...), key...)
	if value == nil {
		return batch.Delete(d.diskKey, nil)
	}
	return batch.Set(d.diskKey, value, nil)
}

func (d *diskShard) readCheckpoint(into *Checkpoint) (found bool, err error) {
	defer d.closeReader()
	encoded := d.read([]byte{checkpointTag})
	if encoded == nil || d.err != nil {
		return false, d.err
	}
	if _, err := binary.Decode(encoded, binary.BigEndian, into); err != nil {
		return false, fmt.Errorf("%w: reading a checkpoint in %s: %w", ErrDamaged, d.db.dir, err)
	}
	d.measure()
	return true, d.err
}

func (d *diskShard) measure() {
	size, err := d.db.pebble.EstimateDiskUsage(d.prefix, successor(bytes.Clone(d.prefix)))
	d.fail(err)
	d.diskBytes = int64(size)
}

// Size estimates the bytes that the shard took on disk when it was last flushed, or takes in the cache if that is more.
func (s *Shard) Size() int64 {
	var cached int64
	for _, t := range []*table{&s.cache.entries, &s.cache.timers} {
		cached += t.filled - t.garbage - headerBytes*int64(t.count)
	}
	return max(s.disk.diskBytes, cached)
}
