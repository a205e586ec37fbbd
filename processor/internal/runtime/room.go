package runtime

import (
	"sync/atomic"

	"github.com/weirstream/weir/internal/graph"
)

// outputRoom says when a batch has as much output as the brokers can take in time. Workers share it during a round.
type outputRoom struct {
	// room is the producer's Room.
	room func() int64
	// expected is the sum of the tasks' deferredOutput.expected, as of the end of their last turns.
	expected atomic.Int64
}

// full reports whether the batch should end, given that the caller expects more bytes than it has yet added.
func (o *outputRoom) full(more int64) bool { return o.room() <= o.expected.Load()+more }

// deferredOutput predicts what a task writes only at the end of its batch: changelog records, updates and combined rows.
// It goes by the task's input, and by the batch before.
type deferredOutput struct {
	measured bool
	ratio    float64 // of that output to the input
	input    int64   // bytes in this batch
}

// expected returns the output for so many bytes of input.
func (d *deferredOutput) expected(segment *graph.Segment, input int64) int64 {
	switch {
	case d.measured:
		return int64(d.ratio * float64(input))
	case len(segment.Stores) > 0 || len(segment.Feeds) > 0:
		return 2 * input // each record may change one entry, and cause one update
	}
	return 0
}

// addTurn takes a turn's input, and returns the output to expect of it. Timers change state as input does, so a turn
// that was full of them counts as some.
func (d *deferredOutput) addTurn(segment *graph.Segment, input int64, fullOfTimers bool) int64 {
	if fullOfTimers {
		input += 64 << 10
	}
	d.input += input
	return d.expected(segment, input)
}

// ended takes what the task did write at the end of its batch.
func (d *deferredOutput) ended(written int64) {
	if d.input > 0 {
		d.measured = true
		d.ratio = float64(written) / float64(d.input)
	}
	d.input = 0
}
