package step

// TableSender is the Sender of a sharded table's rows. It lets a task read its partition of the table again, and so
// delete the rows whose tombstones compaction has removed unread:
//
//  1. Mark has the receivers mark every row that came from the partition. A marked row is still found.
//  2. The task reads the partition from its start. Each row that is still there loses its mark.
//  3. Sweep has the receivers delete the rows that are still marked.
//
// These methods are called between turns. They take effect in order with the rows, and by the next Flush at the latest.
type TableSender interface {
	// Mark leaves out the rows before offset from, which retention has removed from the log.
	Mark(partition int32, from int64)
	Sweep(partition int32)
	// ConfirmBelow says that the receivers have had every row before an offset. Such a row then only loses its mark,
	// so that an old version does not show again.
	ConfirmBelow(offset int64)
}

// SlotShuffle is the Shuffle that a TableSender is given.
type SlotShuffle interface {
	// SendToEverySlot sends a row once for each slot, under a key that is only that slot.
	SendToEverySlot(row []byte)
}

// RowsSender is the Sender of the step that stores a source's rows. It needs no marks, since each row notes the last
// record.Capture.Pass that has found it.
type RowsSender interface {
	// SweepRows has the receivers delete the rows from a partition, at offset from or later, that a pass has not found.
	// It is called between turns, like the methods of a TableSender.
	SweepRows(partition int32, from int64, pass uint32)
}
