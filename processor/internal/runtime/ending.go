package runtime

import (
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/driver"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// ending is the driver.Transaction of one batch: it writes what follows the tasks' own output.
type ending struct {
	*committer
	originalsDeadline time.Time
}

func (e ending) ReadOriginals(topic string, partition int32, offsets []int64, visit func(*record.Message)) error {
	return e.originals.readBy(e.originalsDeadline, topic, partition, offsets, visit)
}

// Send gives each shard one message with the news of all the tasks that feed it.
func (e ending) Send(progress driver.Progress) {
	for _, segment := range e.graph.Segments {
		if partitions := progress.Barriers[segment]; partitions != nil {
			e.sendBarriers(segment, partitions)
		}
	}
	for _, segment := range e.graph.Segments {
		if news := progress.Watermarks[segment.Head]; news != nil {
			e.broadcast(segment.Head, shuffle.FormatOf(segment.Head).Watermarks(news))
		}
	}
}

func (e ending) sendBarriers(segment *graph.Segment, partitions []int32) {
	for _, node := range segment.Feeds {
		if move, moving := e.setup.Sharding.Move(e.graph.ShuffleTopic(node)); moving {
			barrier := reshard.Message{Kind: reshard.Barrier, Move: move, Segment: e.graph.InputTopic(segment), Tasks: partitions}
			e.broadcast(node, barrier.Append(shuffle.FormatOf(node).StartMove(nil)))
		}
	}
}

func (e ending) broadcast(node *graph.Node, message []byte) {
	name := e.graph.ShuffleTopic(node)
	topic := e.setup.Topics[name].Index
	m := &record.Message{Value: message, Timestamp: e.edge.Now().UnixMilli()}
	for shard := range e.setup.Sharding.Width(name) {
		e.outputs.pool.workers[0].writer.Write(topic, shard, m)
	}
}
