package task

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

const (
	// blockBytes is the size at which a block is written. Its reader cannot stop inside it, to commit or to make room.
	blockBytes = 16 << 10
	// feedBytes is the most that a task gathers for one shuffle, over all shards, before it writes every block.
	feedBytes = 256 << 10
	// blockSlack is how many times their content the blocks may keep as capacity, since each fills in its own time.
	blockSlack = 4
	// slowRows is the most in a block for a Go operator or a loop, which may take any time over each.
	slowRows = 16
)

// shuffleWriter is the writing end of a shuffle.
type shuffleWriter struct {
	at      *binding
	senders []step.Sender // one for each input
	format  shuffle.Format
	fields  shuffle.Fields
	reader  *graph.Segment
	name    string // of the topic
	topic   int
	slots   *shuffle.Distribution
	// inEpochs says that the reader waits for this segment's epochs, and sentInEpoch that a block has been started.
	inEpochs, sentInEpoch bool

	blocks     [][]byte // by shard
	rows       []int    // likewise, and nil where there is no limit
	bytes      int
	buffer     *step.Buffer
	key, trace []byte
	message    record.Message
}

func newShuffleWriter(at *binding, node *graph.Node) *shuffleWriter {
	f := &shuffleWriter{at: at, format: shuffle.FormatOf(node), name: at.Graph.ShuffleTopic(node), buffer: at.newBuffer()}
	f.topic = at.Topics[f.name].Index
	f.reader = at.Graph.Segments[slices.IndexFunc(at.Graph.Segments, func(s *graph.Segment) bool { return s.Head == node })]
	f.inEpochs = slices.Contains(f.reader.WaitsFor, at.segment)
	f.route()
	if at.Optimize {
		f.fields = shuffle.FieldsOf(node)
	}
	return f
}

// route follows the shard count. That changes only for a task that holds no block: once its barrier is committed, or
// before it has had input.
func (f *shuffleWriter) route() {
	if shards, _ := f.at.Sharding.Route(f.name, f.at.Resharding.routed); f.slots == nil || shards != f.slots.Shards {
		if invariant.Enabled {
			invariant.RowsReachTheirShard.Check(f.bytes == 0, "the shard count of %s changes while rows for it are held", f.name)
		}
		f.slots = f.at.distribution(shards)
		f.blocks = make([][]byte, shards)
		if f.reader.Unbounded() {
			f.rows = make([]int, shards)
		}
	}
}

func (s *Setup) distribution(shards int32) *shuffle.Distribution {
	d, ok := s.distributions.Load(shards)
	if !ok {
		d, _ = s.distributions.LoadOrStore(shards, shuffle.Distribute(shards))
	}
	return d.(*shuffle.Distribution)
}

func (f *shuffleWriter) Floor() int64 { return max(f.at.position.Floor, f.at.position.Passed) }

func (f *shuffleWriter) Send(key, row []byte) { f.add(key, row, nil) }

func (f *shuffleWriter) SendTraced(key, row []byte, r *record.Record) {
	f.trace = f.at.describe(r).appendTrace(f.trace[:0])
	f.add(key, row, f.trace)
}

func (f *shuffleWriter) add(key, data, trace []byte) {
	slot := shuffle.Slot(key)
	f.key = append(binary.BigEndian.AppendUint16(f.key[:0], slot), key...)
	shard := f.slots.Shard(slot)
	block := &f.blocks[shard]
	f.bytes -= len(*block)
	*block = f.appendRow(*block, shuffle.Row{Key: f.key, Data: data, Trace: trace})
	if f.rows != nil {
		f.rows[shard]++
	}
	f.bytes += len(*block)
	if f.buffer.Full(blockSlack*f.bytes) || f.bytes >= feedBytes {
		f.writeBlocks()
	} else if len(*block) >= blockBytes || f.rows != nil && f.rows[shard] >= slowRows {
		f.writeBlock(shard)
	}
}

func (f *shuffleWriter) appendRow(block []byte, row shuffle.Row) []byte {
	if len(block) == 0 && f.inEpochs {
		if invariant.Enabled {
			f.at.Epochs.checkOutput()
		}
		block = f.format.StartEpochBlock(block, f.fields, f.at.Epochs.output, 0)
		f.sentInEpoch = true
	}
	return f.format.AppendRow(block, f.fields, row)
}

func (f *shuffleWriter) flush() {
	for _, sender := range f.senders {
		sender.Flush()
	}
	f.writeBlocks()
}

func (f *shuffleWriter) writeBlocks() {
	for shard := range f.slots.Shards {
		f.writeBlock(shard)
	}
	if f.buffer.Shrink() {
		clear(f.blocks)
	}
}

func (f *shuffleWriter) writeBlock(shard int32) {
	block := f.blocks[shard]
	if len(block) == 0 {
		return
	}
	if f.rows != nil {
		f.rows[shard] = 0
	}
	f.message = record.Message{Value: block, Timestamp: f.at.now}
	f.at.write(f.topic, shard, &f.message)
	f.blocks[shard] = block[:0]
	f.bytes = f.bytes - len(block)
	if cap(block) > min(blockSlack*feedBytes, f.buffer.Limit)/len(f.blocks) {
		f.blocks[shard] = nil
	}
}
