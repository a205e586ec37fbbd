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
		s.setTimer(item.Deadline, item.Key, item.Value)
	}
}
