package task

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// feedBytes is how much a task gathers for one shuffle, over all shards, before it writes the blocks.
const feedBytes = 256 << 10

// FormatOf returns the format of the shuffle that feeds a step.
func FormatOf(node *graph.Node) shuffle.Format {
	return shuffle.FormatOf(node.Kind, node.Traits.Definition)
}

// feed is the writing end of a shuffle.
type feed struct {
	task   *Task
	sender step.Sender
	format shuffle.Format
	topic  int

	blocks     [][]byte // by shard
	bytes      int
	key, trace []byte
}

func newFeed(t *Task, node *graph.Node) *feed {
	return &feed{task: t, format: FormatOf(node), topic: t.Topics[t.Graph.ShuffleTopic(node)].Index, blocks: make([][]byte, t.Slots.Shards)}
}

func (f *feed) Floor() int64 { return f.task.position.Floor }

func (f *feed) Send(key, row []byte) { f.add(key, row, nil) }

func (f *feed) SendTraced(key, row []byte, r *record.Record) {
	f.trace = f.task.describe(r).appendTrace(f.trace[:0])
	f.add(key, row, f.trace)
}

func (f *feed) add(key, data, trace []byte) {
	slot := shuffle.Slot(key)
	f.key = append(binary.BigEndian.AppendUint16(f.key[:0], slot), key...)
	block := &f.blocks[f.task.Slots.Shard(slot)]
	f.bytes -= len(*block)
	*block = f.format.AppendRow(*block, shuffle.Row{Key: f.key, Data: data, Trace: trace})
	if f.bytes += len(*block); f.bytes >= feedBytes {
		f.writeBlocks()
	}
}

func (f *feed) flush() {
	f.sender.Flush()
	f.writeBlocks()
}

func (f *feed) writeBlocks() {
	m := &record.Message{Timestamp: f.task.now}
	for shard, block := range f.blocks {
		if len(block) > 0 {
			m.Value = block
			f.task.write(f.topic, int32(shard), m)
		}
		if f.blocks[shard] = block[:0]; cap(block) > 4*feedBytes/len(f.blocks) {
			f.blocks[shard] = nil
		}
	}
	f.bytes = 0
}
