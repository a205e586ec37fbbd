package record

// Change says what a record of an updating stream does to its row. It is zero for an event. It holds within one task,
// and is not packed.
type Change struct {
	// Number is the same for all records that stem from one update, and differs from that of the update before.
	Number uint64
	// Insert says that the row is known to be new, so that there is nothing to delete where it does not go.
	Insert bool
	// Filtered marks a tombstone that a step sent in place of a row. The row may never have got that far, so nothing
	// of it but what identifies it may be written.
	Filtered bool
}

// IsUpdate reports whether the record replaces or deletes a row.
func (m *Meta) IsUpdate() bool { return m.Change.Number != 0 }
