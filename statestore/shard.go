package statestore

// The first byte of a key, in Pebble and in the changelog alike: the format's version, then the kind of key.
const (
	checkpointTag = 0x10
	entryTag      = 0x11
	timerTag      = 0x12
)

// Shard is the state of one step on one shard: entries and timers, in a cache over Pebble.
//
// A write passes through three states. It is changed, and in the cache only, until Changes hands it to a
// transaction. It is then unflushed until Flush, which the caller may call only while all changes are committed, writes
// it to Pebble together with the changelog offset that covers it. Only once that write, which goes on beside further
// work, has ended may it be evicted. So Pebble always holds exactly the state as of one committed offset, and the way
// back from a crash or an abort is the same: close the shard, open it again, and replay the changelog from Flushed.
//
// Writing through to Pebble and undoing on abort was rejected: it costs microseconds for each write, and most
// entries are written many times, or made and deleted, between two flushes.
//
// A failed read is remembered and answers as if nothing were there. Check Err before committing.
type Shard struct {
	db    *DB
	cache cache
	disk  diskShard

	flushed  Checkpoint
	flushing chan error // of the flush that is under way
	logged   Logged

	// Scratch.
	key, first []byte
}

// Shard opens a shard, which is empty if it has never been flushed. It must not be open already.
func (db *DB) Shard(id ID) (*Shard, error) {
	if err := db.fs.err(); err != nil {
		return nil, err
	}
	s := &Shard{db: db, disk: diskShard{db: db, prefix: id.prefix()}}
	s.cache = cache{db: db, disk: &s.disk, spill: spill{db: db}}
	found, err := s.disk.readCheckpoint(&s.flushed)
	if err != nil {
		return nil, err
	}
	s.cache.entries = table{complete: !found, total: &db.cached}
	s.cache.timers = table{complete: !found, total: &db.cached}
	if db.dir != "" {
		s.cache.entries.spill = &s.cache.spill
		s.cache.timers.spill = &s.cache.spill
	}
	db.shards.Add(1)
	if found {
		s.cache.preload()
	}
	if s.disk.err != nil {
		s.Close()
		return nil, s.disk.err
	}
	return s, nil
}

// Close forgets all that is not flushed.
func (s *Shard) Close() {
	if s.flushing != nil {
		s.disk.fail(<-s.flushing)
	}
	s.disk.closeReader()
	s.db.cached.Add(-s.cache.bytes())
	s.cache.spill.close()
	s.cache.setWeight(0)
	s.db.shards.Add(-1)
}

// Err returns the shard's first failure to read or to flush, or else the database's failure to write. After either, the
// shard can only be closed.
func (s *Shard) Err() error {
	if s.disk.err != nil {
		return s.disk.err
	}
	return s.db.fs.err()
}

// Get returns the value of key, or nil. The value is valid until the key is next written.
func (s *Shard) Get(key []byte) []byte {
	s.key = append(append(s.key[:0], entryTag), key...)
	return s.cache.get(&s.cache.entries, s.key)
}

// Put sets key to a copy of value, which must not be nil. A key has less than 16 MiB.
func (s *Shard) Put(key, value []byte) {
	s.key = append(append(s.key[:0], entryTag), key...)
	s.cache.entries.change(s.key, value)
	s.cache.tidy(&s.cache.entries)
}

// Delete removes key.
func (s *Shard) Delete(key []byte) { s.Put(key, nil) }

// Changes hands over every write since the last call, as changelog records with a nil value for a deletion. They are
// valid until visit returns.
func (s *Shard) Changes(visit func(key, value []byte)) {
	var lastKey, lastValue []byte
	log := func(key, value []byte) {
		visit(key, value)
		s.logged.Records++
		lastKey = key
		lastValue = value
	}
	s.cache.logFired(log) // first, since any of them may have been set again
	for _, t := range []*table{&s.cache.entries, &s.cache.timers} {
		for _, r := range t.changed {
			e := t.at(r)
			if e.is(exists | inLog) { // else it has moved, or came and went unseen
				log(e.key(), e.value())
				e.mark(inLog, e.is(exists))
				if e.gone() {
					t.garbage += int64(e.size())
				}
			}
			e.mark(changed, false)
		}
		t.changed = t.changed[:0]
	}
	if lastKey != nil {
		s.logged.LastChecksum = Checksum(lastKey, lastValue)
		s.logged.LastDeleted = lastValue == nil
	}
	s.db.meter.take(&s.cache.counts)
	s.disk.closeReader() // it pins memory and files, so it does not outlive a batch
}

// apply takes in a committed changelog record.
func (s *Shard) apply(key, value []byte) error {
	if err := checkKey(key); err != nil {
		return err
	}
	t := &s.cache.entries
	if key[0] == timerTag {
		t = &s.cache.timers
		s.cache.due = timerPage{}
	}
	if _, e := t.write(key, value); e != nil {
		was := e.gone()
		e.mark(inLog, value != nil)
		if e.gone() && !was {
			t.garbage += int64(e.size())
		}
	}
	return nil
}

func (t *table) change(key, value []byte) entry {
	r, e := t.write(key, value)
	if e != nil && !e.is(changed) {
		e[0] |= changed
		t.changed = append(t.changed, r)
	}
	return e
}
