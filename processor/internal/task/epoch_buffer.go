package task

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// bufferPrefix is that of the blocks that wait for their epoch, in the state of a segment's first step.
var bufferPrefix = []byte{0xff, 0xff, 'b'}

const (
	bufferVersion = 1
	// bufferMemory is the size of the blocks in memory past which they are put in state.
	bufferMemory = 2 << 20
	// applyBytes is about how much a turn applies.
	applyBytes = 1 << 20
	// rowsPerCheck is the number of rows between two looks at whether the turn is over.
	rowsPerCheck = 32
)

// blockKey puts blocks in the order in which they are applied: by epoch, then those that a reshard has forwarded, and
// then by offset. So a retraction never overtakes its insertion.
type blockKey [24]byte

func keyOfBlock(b shuffle.EpochBlock, offset int64) (key blockKey) {
	binary.BigEndian.PutUint64(key[:], uint64(b.Epoch))
	binary.BigEndian.PutUint64(key[8:], ^uint64(b.Forwarded))
	binary.BigEndian.PutUint64(key[16:], uint64(offset))
	return key
}

func (k blockKey) epoch() int64 { return int64(binary.BigEndian.Uint64(k[:])) }

func (k blockKey) inState() []byte { return slices.Concat(bufferPrefix, k[:]) }

// waitingBlock has nil rows while they are in state.
type waitingBlock struct {
	key  blockKey
	rows []byte
}

// epochBuffer holds a shard's rows until their epoch is complete, and then applies them. Most are applied in the batch
// that reads them, and never reach state.
type epochBuffer struct {
	shard  *shard
	epochs *Epochs
	blocks []waitingBlock // in the order of their keys
	memory int
	buffer *step.Buffer

	// The input's watermark must not pass rows that wait. passed is the one that has not, and next follows it once the
	// epoch after is closed.
	passed, next int64
	after        int64
}

func newEpochBuffer(s *shard) (b *epochBuffer, err error) {
	b = &epochBuffer{shard: s, epochs: &s.task.Epochs, buffer: s.task.newBuffer(), passed: s.task.position.Passed}
	s.head.Scan(bufferPrefix, nil, func(key, _ []byte) bool {
		if len(key) != len(bufferPrefix)+len(blockKey{}) {
			err = codec.ErrBroken
			return false
		}
		b.blocks = append(b.blocks, waitingBlock{key: blockKey(key[len(bufferPrefix):])})
		return true
	})
	return b, err
}

// add takes a block at an offset of the shuffle. One of an epoch that is closed joins the next. It can come only from a
// new partition, whose task was not yet waited for.
func (b *epochBuffer) add(block shuffle.EpochBlock, offset int64) {
	if invariant.Enabled {
		b.epochs.checkInput(block.Epoch)
	}
	at := b.epochs.at
	block.Epoch = max(block.Epoch, at.Closed+1)
	key := keyOfBlock(block, offset)
	place, _ := b.find(key)
	b.blocks = slices.Insert(b.blocks, place, waitingBlock{key, bytes.Clone(block.Rows)})
	b.memory += len(block.Rows)
	b.epochs.want(block.Epoch)
	if b.buffer.Full(b.memory) || b.memory > bufferMemory {
		b.save()
		b.buffer.Shrink() // saved blocks leave no memory behind
	}
}

func (b *epochBuffer) find(key blockKey) (place int, found bool) {
	return slices.BinarySearchFunc(b.blocks, key, func(w waitingBlock, key blockKey) int { return bytes.Compare(w.key[:], key[:]) })
}

// save puts in state the blocks that are in memory.
func (b *epochBuffer) save() {
	b.epochs.at.Waiting = len(b.blocks)
	for i := len(b.blocks) - 1; i >= 0 && b.memory > 0; i-- {
		if w := &b.blocks[i]; w.rows != nil {
			b.shard.head.Put(w.key.inState(), append([]byte{bufferVersion}, w.rows...))
			b.setRows(w, nil)
		}
	}
}

func (b *epochBuffer) setRows(w *waitingBlock, rows []byte) {
	b.memory += len(rows) - len(w.rows)
	w.rows = rows
}

// load brings a block's rows to memory.
func (b *epochBuffer) load(w *waitingBlock) error {
	if w.rows != nil {
		return nil
	}
	key := w.key.inState()
	in := codec.Read(b.shard.head.Get(key))
	in.Version(bufferVersion)
	b.setRows(w, bytes.Clone(in.Rest()))
	b.shard.head.Delete(key)
	return in.Err()
}

// complete returns the epoch up to which the shard has every row. While it moves, that is the one that all agree on.
func (b *epochBuffer) complete() int64 {
	at := b.epochs.at
	t := b.shard.task
	if mv := t.Resharding.handover(); mv != nil {
		agreed, _ := mv.Reached()
		return max(at.Closed, at.Open, agreed.Epoch)
	}
	return max(at.Closed, at.Open, b.shard.progress(t.context).Epochs.Closed)
}

// ready reports whether there are rows to apply.
func (b *epochBuffer) ready() bool {
	return len(b.blocks) > 0 && b.blocks[0].key.epoch() <= b.complete()
}

// apply takes the steps through the epochs that are complete, and reports whether the turn was too short for that.
func (b *epochBuffer) apply() (unfinished bool) {
	t := b.shard.task
	e := b.epochs
	complete := b.complete()
	for left := applyBytes; e.at.Closed < complete; {
		if t.Firing() { // what the last row has begun comes before the next
			e.pass(false, false)
		}
		if t.Firing() || t.failed.Load() || left <= 0 {
			return true
		}
		if len(b.blocks) > 0 && b.blocks[0].key.epoch() <= e.at.Open {
			left = b.applyFirst(left)
			continue
		}
		e.pass(true, false)
		if t.Firing() {
			return true
		}
		e.at.Open = 0
		e.at.Closed = complete
		if len(b.blocks) > 0 && b.blocks[0].key.epoch() <= complete {
			e.at.Open = b.blocks[0].key.epoch()
			e.at.Closed = e.at.Open - 1
		}
		e.open()
	}
	return false
}

// applyFirst applies rows of the first block, and returns what is left of the turn's bytes.
func (b *epochBuffer) applyFirst(left int) int {
	t := b.shard.task
	first := &b.blocks[0]
	err := b.load(first)
	in := codec.Read(first.rows)
	for n := 1; err == nil && in.More() && left > 0 && !t.Firing(); n++ {
		row := shuffle.ReadRow(&in)
		err = in.Err()
		if err == nil {
			err = b.shard.receiveInEpoch(row)
		}
		left -= len(row.Key) + len(row.Data)
		if n%rowsPerCheck == 0 && (t.OverBudget() || t.first.turnOver()) {
			left = 0
		}
	}
	t.first.fail(b.shard.head.damage(err))
	b.setRows(first, in.Rest())
	if len(first.rows) == 0 {
		first.rows = nil
		b.blocks = b.blocks[1:]
	}
	return left
}

// hold returns the progress that the steps may go on to, given that of the input.
func (b *epochBuffer) hold(input watermark.Progress) watermark.Progress {
	at := b.epochs.at
	if len(b.blocks) == 0 && at.Open == 0 {
		b.passed = input.Watermark
		b.after = 0
		return input
	}
	if b.after != 0 && at.Closed >= b.after && at.Open == 0 {
		b.passed = b.next
		b.after = 0
	}
	if b.after == 0 {
		b.next = input.Watermark
		b.after = at.Latest
	}
	return watermark.Progress{Watermark: b.passed, Epochs: input.Epochs}
}
