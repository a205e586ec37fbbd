package task

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/compaction"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// TableRead is how far a task has come in reading a partition of a sharded table. step.TableSender describes how one
// is read again.
type TableRead struct {
	compaction.Pass
	// MarkDue says that the lookups' rows from offset Start on have yet to be marked, and SweepDue that they are marked.
	MarkDue  bool  `json:"mark_due,omitempty"`
	SweepDue bool  `json:"sweep_due,omitempty"`
	Start    int64 `json:"start,omitempty"`
	// Sent is the offset below which the lookups have had every row before.
	Sent int64 `json:"sent,omitempty"`
}

// ReadAgain changes the position of a table's task that goes back from offset to the partition's start. newLookup says
// that some lookup has had none of the rows.
func (p *Position) ReadAgain(offset, start int64, newLookup bool, now time.Time) {
	sent := max(p.Table.Sent, offset)
	if newLookup {
		sent = 0
	}
	p.Reread = max(p.Reread, offset)
	p.Deleted = 0
	p.Table = TableRead{Pass: compaction.FirstPass(now), MarkDue: true, Start: start, Sent: sent}
}

// TableReader keeps the TableRead of a sharded table's task, and has the lookups mark and sweep their rows.
type TableReader struct {
	partition int32
	position  *Position
	senders   []step.TableSender // one for each lookup
	rows      step.RowsSender    // nil unless the source's rows are stored
}

// tableReader finds the senders that a source's own records go to.
func (b *builder) tableReader() TableReader {
	r := TableReader{partition: b.partition, position: &b.position}
	if b.segment.Source == nil {
		return r
	}
	for _, e := range b.segment.Source.Readers {
		var sender step.Sender
		if at := slices.Index(b.segment.Feeds, e.Node); at >= 0 {
			senders := b.shuffleWriters[at].senders
			sender = senders[len(senders)-1] // a table is its lookup's second input
		} else if at := slices.Index(b.segment.Stores, e.Node); at >= 0 {
			sender = b.stores[at].sender
		}
		if rows, ok := sender.(step.RowsSender); ok {
			r.rows = rows
		} else if table, ok := sender.(step.TableSender); ok && e.ToLookup() {
			r.senders = append(r.senders, table)
		}
	}
	return r
}

// AdmitRows is called before each turn in which a sharded table's task has input. gap says that offsets are missing
// from that input. If it returns false, the task may have missed a tombstone, and must read its partition again.
func (r *TableReader) AdmitRows(gap bool, now time.Time) bool {
	read := &r.position.Table
	if !read.Read(gap, now) {
		return false
	}
	for _, sender := range r.senders {
		sender.ConfirmBelow(read.Sent)
		if read.MarkDue {
			sender.Mark(r.partition, read.Start)
		}
	}
	read.SweepDue = read.SweepDue || read.MarkDue
	read.MarkDue = false
	return true
}

// CaughtUp tells a sharded table's task that it has read its partition up to offset, which is the end. It comes
// before EndBatch.
func (r *TableReader) CaughtUp(offset int64) {
	read := &r.position.Table
	read.CaughtUp()
	if !read.SweepDue || offset < r.position.Reread {
		return
	}
	for _, sender := range r.senders {
		sender.Sweep(r.partition)
	}
	if at := r.position.Rows; r.rows != nil && at.Had > 0 {
		r.rows.SweepRows(r.partition, read.Start, at.Pass)
	}
	*read = TableRead{}
}

// SendToEverySlot implements step.SlotShuffle. Each row ends a block, so that its reader can commit between two slots.
func (f *shuffleWriter) SendToEverySlot(row []byte) {
	for slot := range uint16(shuffle.Slots) {
		f.key = binary.BigEndian.AppendUint16(f.key[:0], slot)
		shard := f.slots.Shard(slot)
		f.bytes -= len(f.blocks[shard])
		f.blocks[shard] = f.appendRow(f.blocks[shard], shuffle.Row{Key: f.key, Data: row})
		f.bytes += len(f.blocks[shard])
		f.writeBlock(shard)
	}
}

// SendToEverySlot implements step.SlotShuffle for a step that needs no shuffle.
func (s *store) SendToEverySlot(row []byte) {
	for slot := range uint16(shuffle.Slots) {
		s.key = binary.BigEndian.AppendUint16(s.key[:0], slot)
		s.at.fail(s.damage(s.receiver.Receive(s.key, row)))
	}
}
