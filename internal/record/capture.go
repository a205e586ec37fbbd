package record

import (
	"cmp"
	"time"
)

// Op is what a message of an updating source does.
type Op uint8

// The operations. Shuffles hold these numbers, so they never change.
const (
	// Written is a row or a tombstone of a topic that holds no change events.
	Written Op = iota
	Snapshot
	Created
	Updated
	Deleted
	// Truncated deletes all older rows of a table.
	Truncated
	// Unreadable is a change of which only the key is known. The row that it replaces is outdated.
	Unreadable
)

// Capture is what an updating source knows of a message beside its row. It is not packed.
type Capture struct {
	// Log, Millis and Table are those of a Position.
	Log    uint64
	Millis int64
	Table  uint32
	// Pass counts the times that the partition has been read again.
	Pass uint32
	Op   Op
	// Again says that the stored rows have had the message before, and Silent that the sinks have.
	Again, Silent bool
	// OwnKey says that the message has no Kafka key, and that $key is the source's `key`.
	OwnKey bool
}

// Position says where a change stands among those of its source. Offsets alone cannot order two partitions.
type Position struct {
	// Log is the place in the database's log, or zero. Millis is when the change was made, or else its Kafka timestamp.
	Log    uint64
	Millis int64
	// Table is a hash of the table's name, since one topic can hold several.
	Table     uint32
	Partition int32
	Offset    int64
}

// Position returns that of a record from an updating source.
func (m *Meta) Position() Position {
	return Position{Log: m.Capture.Log, Millis: m.Capture.Millis, Table: m.Capture.Table, Partition: m.Partition, Offset: m.Offset}
}

// sameLog is the longest time between two changes whose places in the log are compared. A database that is restored or
// moved starts a new log, and a truncate from the old one must not hide all that follows.
const sameLog = int64(time.Hour / time.Millisecond)

func (p Position) compare(q Position) int {
	if p.Log != 0 && q.Log != 0 && max(p.Millis, q.Millis)-sameLog <= min(p.Millis, q.Millis) {
		return cmp.Compare(p.Log, q.Log)
	}
	return cmp.Compare(p.Millis, q.Millis)
}

// TruncatedBy reports whether the change at p came before a truncate of its table. A snapshot has the place of the
// first change after it, so a tie goes to the truncate unless their partition says otherwise.
func (p Position) TruncatedBy(truncate Position) bool {
	order := p.compare(truncate)
	return p.Table == truncate.Table && (order < 0 || order == 0 && (p.Partition != truncate.Partition || p.Offset <= truncate.Offset))
}

// Replaces reports whether a change that has just been read takes the place of the stored one of its key.
//
// Within a partition it always does. The database's log cannot decide there: a transaction that was open during a
// snapshot has earlier places than the snapshot's rows, and yet comes after them.
func (p Position) Replaces(stored Position) bool {
	return p.Partition == stored.Partition ||
		cmp.Or(p.compare(stored), cmp.Compare(p.Offset, stored.Offset), cmp.Compare(p.Partition, stored.Partition)) > 0
}
