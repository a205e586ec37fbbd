package reshard

// Cursor is how far a scan of the slots that a shard loses has come in one store. It goes through the timers, which are
// in the order of time, and then through each slot's entries. The zero Cursor is at the start.
type Cursor struct {
	TimersDone bool  `json:"timers_done,omitempty"`
	Deadline   int64 `json:"deadline,omitempty"`
	// Slots counts those whose entries are done.
	Slots int `json:"slots,omitempty"`
	// Key is that of the next item, or nil at the start of the timers or of a slot.
	Key []byte `json:"key,omitempty"`
}

// Room returns about how many bytes of state the scan may send now.
func (mv *Moving) Room() int64 {
	if mv.Scanned || mv.SentLast {
		return 0
	}
	return mv.flowControl.room(mv.totals())
}

// Chunk returns the StateChunk for items that the scan has found in a store.
func (s *Shard) Chunk(to int32, store string, items []byte) Envelope {
	s.Moving.out(to).Sent += int64(len(items))
	return Envelope{to, Message{Kind: StateChunk, Move: s.Moving.Move, Shard: s.Number, Store: store, Items: items}}
}

// SendsChanges reports whether what a batch changes in the slots that leave must be sent with it.
func (s *Shard) SendsChanges() bool { return s.Moving != nil && !s.Moving.SentLast }

// Changes returns the StateChanges for items that a batch has written to a store.
func (s *Shard) Changes(to int32, store string, items []byte) Envelope {
	return Envelope{to, Message{Kind: StateChanges, Move: s.Moving.Move, Shard: s.Number, Store: store, Items: items}}
}

// copied reports whether the scan has sent all, and the receivers have stored it.
func (mv *Moving) copied() bool {
	sent, acked := mv.totals()
	return len(mv.Out) == 0 || mv.Scanned && acked >= sent
}

// MaySendLast reports whether the slots that leave will change no more, and all their state has been sent.
func (mv *Moving) MaySendLast() bool { return mv.settled && mv.Scanned && !mv.SentLast }

// LastChunks returns the last StateChunk for each receiver.
func (s *Shard) LastChunks() (last []Envelope) {
	s.Moving.SentLast = true
	for _, out := range s.Moving.Out {
		last = append(last, Envelope{out.Shard, Message{Kind: StateChunk, Move: s.Moving.Move, Shard: s.Number, Last: true}})
	}
	return last
}
