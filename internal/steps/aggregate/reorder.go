package aggregate

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
)

// never is the deadline of a timer that is not set.
const never = math.MaxInt64

// How much one scan copies out of a reorder buffer, since nothing else can scan meanwhile.
const (
	fetchRows  = 128
	fetchBytes = 64 << 10
)

// reorderBuffer holds a group's rows until the watermark has passed them, and hands them over in event-time order. A row is an
// entry under a name that starts with its time. The group's own key has its head and its one timer.
type reorderBuffer struct {
	*store
	head *entry
	standing
	next []byte // the name of the first row that waits

	row           row
	tail, fetched []byte
	batch         codec.Reader // of fetched: rows, each followed by the name of the next if there is one
}

// standing is the numbers in the tail of a head.
type standing struct {
	due     int64 // the timer's deadline
	waiting int64
	serial  int64 // of the last row that came
	// The rest is for the window operator. Rows that have left the reorder buffer are numbered, and those from front
	// until back still count.
	front, middle, back, flipped int64
}

func (s *standing) numbers() [7]*int64 {
	return [...]*int64{&s.due, &s.waiting, &s.serial, &s.front, &s.middle, &s.back, &s.flipped}
}

func newReorderBuffer(s *store) *reorderBuffer {
	return &reorderBuffer{store: s, head: s.newEntry(), row: row{accumulators: make([]accumulator, len(s.calls))}}
}

func (l *reorderBuffer) loadHead(group []byte) {
	l.standing = standing{due: never}
	l.batch = codec.Reader{}
	if !l.load(l.head, group) {
		return
	}
	in := codec.Read(l.head.tail)
	for _, n := range l.numbers() {
		*n = in.Varint()
	}
	l.fail(in.Err())
	l.setNext(in.Rest())
	if l.middle == l.back {
		l.completeHead()
	}
}

// completeHead is for a head that holds the merge of no rows. It then lacks none, whatever calls it was stored with.
func (l *reorderBuffer) completeHead() {
	for i := range l.head.accumulators {
		l.head.accumulators[i].has &^= incomplete
	}
}

// wake loads the head of a reorder buffer whose timer has fired. That is not counted as work, or a large head would leave room
// for none.
func (l *reorderBuffer) wake(group []byte) {
	l.loadHead(group)
	l.due = never
	l.work = 0
}

func (l *reorderBuffer) setNext(name []byte) {
	l.next = append(l.next[:0], name...)
	if l.waiting > 0 && len(name) < timeBytes {
		l.fail(codec.ErrBroken)
		l.waiting = 0
	}
}

// saveHead has the timer fire when the next row is due, or by a deadline of the window operator's. It deletes a head that has
// nothing to remember.
func (l *reorderBuffer) saveHead(group []byte, deadline int64) {
	if l.waiting > 0 {
		deadline = min(deadline, l.nextTime()+1)
	}
	if deadline != l.due {
		if l.due != never {
			l.state.ClearTimer(l.due, group)
		}
		l.due = deadline
		if deadline != never {
			l.state.SetTimer(deadline, group)
		}
	}
	if l.waiting == 0 && l.front == l.back {
		l.state.Delete(group)
		return
	}
	l.tail = l.tail[:0]
	for _, n := range l.numbers() {
		l.tail = binary.AppendVarint(l.tail, *n)
	}
	l.tail = append(l.tail, l.next...)
	l.head.tail = l.tail
	l.save(l.head, group)
}

// nextTime returns the time of the first row that waits, or never.
func (l *reorderBuffer) nextTime() int64 {
	if l.waiting <= 0 {
		return never
	}
	return record.ReadTime(l.next)
}

func (l *reorderBuffer) rowAt(group, name []byte) []byte {
	l.key = append(append(append(l.key[:0], group...), pendingTag), name...)
	return l.key
}

func (l *reorderBuffer) add(group []byte, r *row) bool {
	if r.first < l.state.Watermark() {
		return false
	}
	l.loadHead(group)
	name := r.order
	if len(name) == 0 { // the order of rows with one time does not matter
		l.serial++
		l.item = record.AppendTime(record.AppendTime(l.item[:0], r.first), l.serial)
		name = l.item
	}
	l.value = append(append(l.value[:0], entryVersion), r.whole...)
	l.state.Put(l.rowAt(group, name), l.value)
	l.waiting++
	if l.waiting == 1 || bytes.Compare(name, l.next) < 0 {
		l.setNext(name)
	}
	l.saveHead(group, l.due)
	return true
}

// pop takes the first row out of the reorder buffer, if the watermark has passed it. The row is valid until the next call.
func (l *reorderBuffer) pop(group []byte) (r *row, ok bool) {
	if l.nextTime() >= l.state.Watermark() {
		return nil, false
	}
	if !l.batch.More() {
		l.fetch(group)
	}
	in := l.open(l.batch.Bytes())
	l.fail(in.Err())
	l.fail(l.readRow(in.Rest(), &l.row))
	l.state.Delete(l.rowAt(group, l.next))
	l.waiting--
	l.setNext(l.batch.Bytes())
	return &l.row, l.err == nil
}

func (l *reorderBuffer) fetch(group []byte) {
	l.fetched = l.fetched[:0]
	if l.waiting == 1 {
		l.fetched = codec.AppendBytes(l.fetched, l.state.Get(l.rowAt(group, l.next)))
	} else {
		l.scanDue(l.rowAt(group, nil))
	}
	l.batch = codec.Read(l.fetched)
}

func (l *reorderBuffer) scanDue(prefix []byte) {
	rows := int64(0)
	watermark := l.state.Watermark()
	l.state.Scan(prefix, l.next, func(key, value []byte) bool {
		if name := key[len(prefix):]; rows > 0 {
			l.fetched = codec.AppendBytes(l.fetched, name)
			if rows == fetchRows || len(l.fetched) >= fetchBytes || len(name) < timeBytes || record.ReadTime(name) >= watermark {
				return false
			}
		}
		l.fetched = codec.AppendBytes(l.fetched, value)
		rows = rows + 1
		return rows < l.waiting
	})
}

func (l *reorderBuffer) flush() {}
