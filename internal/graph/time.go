package graph

import (
	"time"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
)

// EventTime is how a source's records get their event time, and how its partitions' watermarks move.
type EventTime struct {
	Time      *expr.Expr // nil for the Kafka timestamp
	TimeUnit  record.TimeUnit
	Zone      *time.Location // of times that have none; nil for UTC
	MaxFuture time.Duration

	// Grace is the source's own, which is the default unless GraceStated. LeastGrace is that of its watermarks, and is
	// shorter where a step asks for less: see Segment.Delays.
	Grace, LeastGrace time.Duration
	GraceStated       bool

	// A partition is idle once nothing has been read from it for IdleAfter, which is zero for never, and nothing has
	// been written to it for ProducerWait.
	IdleAfter, ProducerWait time.Duration
	Advance                 bool // when_idle: advance
}

// WithSmallTimes returns g as it runs on trial data, where a time below 10^7 needs no unit and counts milliseconds.
func (g *Graph) WithSmallTimes() *Graph {
	trial := *g
	trial.SmallTimes = true
	return &trial
}

// Downstream returns the steps that the output of n reaches without crossing a shuffle, and the shuffled steps at which it ends.
func (n *Node) Downstream() map[*Node]bool {
	reached := map[*Node]bool{}
	var visit func(*Node)
	visit = func(from *Node) {
		for _, e := range from.Readers() {
			if e.Node == nil || reached[e.Node] {
				continue
			}
			reached[e.Node] = true
			if !e.Node.Shuffled {
				visit(e.Node)
			}
		}
	}
	visit(n)
	return reached
}
