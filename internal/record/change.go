package record

// Change says what a record of an updating stream does to its row. It is zero for an event. It holds within one task,
// and is not packed.
//
// A record of an updating stream is one of these:
//
//   - an insertion, which adds a row;
//   - a retraction, which takes back an earlier insertion. It is equal to that in its value and in all the rest of
//     its Meta, so a step that always gives the same output for the same input needs no rule for it;
//   - an upsert, which replaces a row whose earlier value is not known;
//   - a tombstone, which deletes such a row.
type Change struct {
	// Number is the same for all records that stem from one change, and differs from that of the change before.
	Number uint64
	// Time is the event time of the change, or zero if that is not known. A retraction's own time is that of its row.
	Time    int64
	Retract bool
	// Replaces marks an insertion that belongs to the same change as the retraction just before it.
	Replaces bool
	Upsert   bool
	// Filtered marks a tombstone whose row may never have got that far, so that nothing of it but what identifies it
	// may be written.
	Filtered bool
}

// IsUpdate reports whether the record is part of an updating stream.
func (m *Meta) IsUpdate() bool { return m.Change.Number != 0 }

// ChangeTime returns the event time at which the record was inserted or retracted, as far as that is known. It is never
// before the record's own.
func (m *Meta) ChangeTime() int64 {
	if m.Change.Time == 0 {
		return m.Time
	}
	return max(m.Time, m.Change.Time)
}

// Weight is -1 for a retraction, and otherwise 1.
func (c Change) Weight() int64 {
	if c.Retract {
		return -1
	}
	return 1
}
