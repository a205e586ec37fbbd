package match

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// What follows a group's key in state. The key alone names its head and its timer.
const (
	tagAttempts = 'a'
	tagRow      = 'r' // and the row's order
	tagTaken    = 't' // and the record's number
)

// A few rows lie in the head itself, which spares most groups any scan.
const (
	inlineRows  = 8
	inlineBytes = 2 << 10
)

const (
	never     = math.MaxInt64
	timeBytes = 8
)

type queued struct{ order, row []byte }

// queue is the rows of one group that the watermark has yet to pass, with the group's head: the timer, the counter,
// the first spilled order, and the inline rows. Rows are either all inline or all spilled into entries of their own.
type queue struct {
	state step.State
	key   []byte

	timer   int64  // never, where the group has no state
	counter uint64 // numbers rows and taken records
	first   []byte // the least order among spilled rows, so that a scan meets no deleted key; empty where none is
	inline  []queued

	head, scratch, prefix, from []byte
}

func (q *queue) open(key []byte) error {
	q.key = append(q.key[:0], key...)
	q.head = append(q.head[:0], q.state.Get(key)...)
	q.timer = never
	q.counter = 0
	q.first = q.first[:0]
	q.inline = q.inline[:0]
	if len(q.head) == 0 {
		return nil
	}
	in := codec.Read(q.head)
	in.Version(version)
	sound := true
	q.timer = in.Varint()
	q.counter = in.Uvarint()
	q.first = append(q.first, in.Bytes()...)
	for sound && in.More() {
		q.inline = append(q.inline, queued{in.Bytes(), in.Bytes()})
		sound = len(q.inline[len(q.inline)-1].order) >= timeBytes
	}
	if !sound || len(q.first) > 0 && (len(q.first) < timeBytes || len(q.inline) > 0) {
		return codec.ErrBroken
	}
	return in.Err()
}

// close moves the timer, and stores the head or frees it.
func (q *queue) close(timer int64) {
	if timer != q.timer && q.timer != never {
		q.state.ClearTimer(q.timer, q.key)
	}
	if timer == never {
		q.state.Delete(q.key)
		return
	}
	if timer != q.timer {
		q.state.SetTimer(timer, q.key)
	}
	head := binary.AppendUvarint(binary.AppendVarint(append(q.scratch[:0], version), timer), q.counter)
	head = codec.AppendBytes(head, q.first)
	for _, e := range q.inline {
		head = codec.AppendBytes(codec.AppendBytes(head, e.order), e.row)
	}
	q.scratch = head
	q.state.Put(q.key, head)
}

func (q *queue) keyOf(tag byte, rest []byte) []byte {
	q.scratch = append(append(append(q.scratch[:0], q.key...), tag), rest...)
	return q.scratch
}

func (q *queue) number() uint64 {
	q.counter++
	return q.counter
}

// add keeps order and row until close.
func (q *queue) add(order, row []byte) {
	at, _ := slices.BinarySearchFunc(q.inline, order, func(e queued, order []byte) int { return bytes.Compare(e.order, order) })
	q.inline = slices.Insert(q.inline, at, queued{order, row})
	if len(q.first) == 0 && len(q.inline) <= inlineRows && len(q.head)+len(row) <= inlineBytes {
		return
	}
	for _, e := range q.inline {
		q.state.Put(q.keyOf(tagRow, e.order), e.row)
	}
	if least := q.inline[0].order; len(q.first) == 0 || bytes.Compare(least, q.first) < 0 {
		q.first = append(q.first[:0], least...)
	}
	q.inline = q.inline[:0]
}

// due returns the watermark that passes the first row.
func (q *queue) due() int64 {
	switch {
	case len(q.inline) > 0:
		return record.ReadTime(q.inline[0].order) + 1
	case len(q.first) > 0:
		return record.ReadTime(q.first) + 1
	}
	return never
}

// drain removes the rows before a watermark, in order, until take declines one.
func (q *queue) drain(watermark int64, take func(row []byte) bool) (err error) {
	taken := 0
	for taken < len(q.inline) && record.ReadTime(q.inline[taken].order) < watermark && take(q.inline[taken].row) {
		taken++
	}
	q.inline = slices.Delete(q.inline, 0, taken)
	if len(q.first) == 0 || q.due() > watermark {
		return nil
	}
	q.prefix = append(append(q.prefix[:0], q.key...), tagRow)
	q.from = append(q.from[:0], q.first...)
	q.first = q.first[:0]
	q.state.Scan(q.prefix, q.from, func(key, row []byte) bool {
		switch order := key[len(q.prefix):]; {
		case len(order) < timeBytes:
			err = codec.ErrBroken
		case record.ReadTime(order) < watermark && take(row):
			q.state.Delete(key)
			return true
		default:
			q.first = append(q.first, order...)
		}
		return false
	})
	return err
}
