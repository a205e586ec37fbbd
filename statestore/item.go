package statestore

// Item is an entry or a timer. A nil Value stands for its deletion.
type Item struct {
	Key, Value []byte
	Timer      bool
	Deadline   int64
}

// ItemOf decodes a record that Changes has handed over. The item aliases it.
func ItemOf(key, value []byte) Item {
	if key[0] != timerTag {
		return Item{Key: key[1:], Value: value}
	}
	item := Item{Value: value, Timer: true}
	item.Deadline, item.Key = splitTimer(key)
	return item
}

// Write sets or deletes an item.
func (s *Shard) Write(item Item) {
	switch {
	case !item.Timer:
		s.Put(item.Key, item.Value)
	case item.Value == nil:
		s.ClearTimer(item.Deadline, item.Key)
	default:
		s.PutTimer(item.Deadline, item.Key, item.Value)
	}
}

// LogDeletion makes sure that Changes hands over the deletion of an item that exists now. It would otherwise leave out
// one that it has never handed over a value for.
func (s *Shard) LogDeletion(item Item) {
	t := &s.cache.entries
	s.key = append(append(s.key[:0], entryTag), item.Key...)
	if item.Timer {
		t = &s.cache.timers
		s.timerKey(item.Deadline, item.Key)
	}
	if _, e := t.find(s.key, hashOf(s.key)); e != nil && e.is(exists) {
		e.mark(inLog, true)
	}
}
