package graph

import "github.com/weirstream/weir/internal/record"

// Test is an entry of a file's tests.
type Test struct {
	Name string
	Line int
	// Start is the clock before the first move, in epoch milliseconds.
	Start  int64
	Given  []Given
	Expect []Envelope
	// Compacted says that Expect has only the last record of each key, and none where that is a tombstone.
	Compacted bool
}

// Given is a record, or else a move.
type Given struct {
	Line   int
	Source *Source // nil for a move
	Record Envelope
	// Clock is the time, in epoch milliseconds, once the entry has been given. It never falls.
	Clock int64
	// Close says that the move closes every window.
	Close bool
}

// Envelope is a record as a test describes it. Its Topic is always set, and the rest as far as Has says.
type Envelope struct {
	record.Message
	Line      int
	Topic     string
	Partition int32
	// QuotedKey says that Key was written as text, which for an Avro key tells "7" from 7.
	QuotedKey bool
	// ExactKey says that Key was given as bytes, which are not to be encoded for the topic.
	ExactKey bool
	// Has says what was written. Value is JSON or a tombstone, and Raw is exact bytes.
	Has struct{ Partition, Key, Value, Raw, Timestamp bool }
}
