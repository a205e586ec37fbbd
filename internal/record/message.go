package record

// Message is a record as a topic holds it. A nil Key is no key, and a nil Value is a tombstone.
type Message struct {
	Key, Value []byte
	Headers    []Header
	Timestamp  int64 // epoch milliseconds
	Offset     int64 // of one that was read
}

// Size bounds the bytes that m takes in a topic, even in a batch of its own.
func (m *Message) Size() int {
	const batchOverhead, headerOverhead = 100, 10
	size := batchOverhead + len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += headerOverhead + len(h.Name) + len(h.Value)
	}
	return size
}
