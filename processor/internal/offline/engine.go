// Package offline runs the tasks of a graph without Kafka, on one goroutine, under a clock that only its caller moves.
// Shuffles are queues in memory, changelogs are dropped, and nothing ever aborts. The same calls always give the same
// output. It imports driver, task, shuffle, statestore and the graph, and of the Kafka client only its partitioner.
package offline

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/driver"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/statestore"
)

const (
	defaultMemory = 96 << 20
	// defaultShards does not follow the partitions: no result depends on it, and progress costs the product of the two.
	defaultShards = 4
)

// Options is how an Engine runs. The zero value will do.
type Options struct {
	// Partitions has the count for each source's topic, which is otherwise 1. Sinks have as many as the widest source.
	Partitions map[string]int32
	// Clock is the time at the start, which is otherwise the epoch.
	Clock time.Time
	// StateDir is a folder for state, in which that of an earlier run is dropped. Empty keeps it in memory.
	StateDir string
	// Memory is the budget for state, in bytes.
	Memory int64
	// NoOptimize is that of processor.Config.
	NoOptimize bool
	// Schemas stands in for the registry. Open registers the sinks' schemas in it, and more may be added between calls.
	Schemas *format.Catalog
	// KeepInput keeps a copy of all that is fed, as a broker would. Without it, a dead letter from behind a shuffle is
	// that of a record which its source has lost.
	KeepInput bool
	// Output is given each record for a sink and each dead letter, which is valid until it returns.
	Output func(topic string, partition int32, m *record.Message)
	Logger *slog.Logger
}

// Engine is a running topology. After any error it can only be closed.
type Engine struct {
	setup  *task.Setup
	db     *statestore.DB
	out    *writer
	groups []*group         // one for each segment, in their order
	tasks  map[string]int32 // by segment

	input  map[inputPosition]*record.Message // nil without Options.KeepInput
	copier record.Freezer

	now     time.Time
	closing uint64 // the run that closes every window, while it does
	runs    uint64
	// table is the one that the open batch has been fed rows of, if lookups read it.
	table *graph.Source
}

// group is the tasks of a segment.
type group struct {
	*graph.Segment
	runners []*runner
}

// Open starts every task of g, with no state.
func Open(g *graph.Graph, o Options) (*Engine, error) {
	log := cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	db, err := statestore.Open(o.StateDir, cmp.Or(o.Memory, defaultMemory), log)
	if err != nil {
		return nil, err
	}
	e := &Engine{db: db, now: time.UnixMilli(max(o.Clock.UnixMilli(), 0)), tasks: map[string]int32{}}
	if o.KeepInput {
		e.input = map[inputPosition]*record.Message{}
	}
	widest := int32(1)
	for _, source := range g.Sources {
		e.tasks[source.Name] = max(o.Partitions[source.Topic], 1)
		widest = max(widest, e.tasks[source.Name])
	}
	e.setup = &task.Setup{
		Graph: g.WithSmallTimes(), Sharding: reshard.Sharding{Shards: cmp.Or(int32(g.Shards), defaultShards)},
		Globals: map[string]*task.Global{}, Optimize: !o.NoOptimize, Warnings: task.NewWarnings(g, log),
	}
	e.out = newWriter(e.setup, widest, o.Output)
	if err := e.start(cmp.Or(o.Schemas, &format.Catalog{})); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Engine) start(schemas *format.Catalog) error {
	g := e.setup.Graph
	e.setup.Schemas = schemas
	if err := e.setup.BindSchemas(schemas); err != nil {
		return err
	}
	for _, source := range g.Sources {
		if source.Table == graph.Global {
			table, err := task.OpenGlobal(e.db, g, source, "", e.setup.Warnings)
			if err != nil {
				return err
			}
			table.Consult(schemas)
			e.setup.Globals[source.Name] = table
		}
	}
	for _, segment := range g.Segments {
		if segment.Head != nil {
			e.tasks[segment.Name] = e.setup.Sharding.Shards
		}
		gr := &group{Segment: segment}
		e.groups = append(e.groups, gr)
		for partition := range e.tasks[segment.Name] {
			r := &runner{engine: e, segment: segment, partition: partition, saved: e.now}
			gr.runners = append(gr.runners, r)
			if err := r.start(); err != nil {
				return err
			}
		}
		if segment.Head != nil {
			e.out.shuffleOf(segment.Head).readers = gr.runners
		}
	}
	return nil
}

// Close logs the counts of records that did not go on, and frees all. An open batch is lost.
func (e *Engine) Close() error {
	e.setup.Warnings.Summarise()
	for _, gr := range e.groups {
		for _, r := range gr.runners {
			for _, shard := range r.shards {
				shard.Close()
			}
		}
	}
	for _, table := range e.setup.Globals {
		table.Close()
	}
	return e.db.Close()
}

// Input is a source's topic.
type Input struct {
	engine *Engine
	*group
	global *task.Global
}

// Input returns the topic of the source with that name, or nil.
func (e *Engine) Input(source string) *Input {
	i := slices.IndexFunc(e.groups, func(gr *group) bool { return gr.Source != nil && gr.Name == source })
	if i < 0 {
		return nil
	}
	return &Input{e, e.groups[i], e.setup.Globals[source]}
}

// Place returns the partition that a producer would choose for a key, which is 0 for none.
func (in *Input) Place(key []byte) int32 { return in.engine.out.place(key, 0, int32(len(in.runners))) }

// maxQueued is how many bytes may wait in the shuffles before Feed ends the batch.
const maxQueued = 16 << 20

// Feed processes m as the next message of a partition, and sets its Offset. m is not kept. The batch ends by itself
// where memory is short, and between a table's rows and all other input, so that each sees all that came before it.
func (in *Input) Feed(partition int32, m *record.Message) error {
	if partition < 0 || int(partition) >= len(in.runners) {
		return fmt.Errorf("feeding %s: it has no partition %d; raise its count in Options.Partitions", in.Source.Topic, partition)
	}
	e := in.engine
	r := in.runners[partition]
	var table *graph.Source
	if in.global != nil || slices.ContainsFunc(in.Source.Readers, graph.Edge.ToLookup) {
		table = in.Source
	}
	if table != e.table || e.out.queued > maxQueued || r.task.Firing() || r.task.OverBudget() {
		if err := e.EndBatch(); err != nil {
			return err
		}
	}
	e.table = table
	m.Offset = r.offset
	r.offset = r.offset + 1
	r.dirty = true
	e.keep(in.Source.Topic, partition, m)
	if in.global != nil {
		if err := in.global.Apply(partition, m); err != nil {
			return err
		}
	}
	return driver.Offer(r.task, e.out, e.now, m)
}

// SetClock ends the batch, moves the clock, and settles what that makes due.
func (e *Engine) SetClock(now time.Time) error {
	if now.Before(e.now) {
		return fmt.Errorf("setting the clock: it cannot go back from %v to %v", e.now.UTC(), now.UTC())
	}
	if err := e.EndBatch(); err != nil {
		return err
	}
	e.now = now
	return e.EndBatch()
}

// CloseWindows ends the batch and closes every open window for good, as the end of a run does. Input may follow.
func (e *Engine) CloseWindows() error {
	e.runs++
	for _, e.closing = range []uint64{e.runs, 0} {
		if err := e.EndBatch(); err != nil {
			return err
		}
	}
	return nil
}

// Waiting returns the ids of the steps in which CloseWindows would find something to close.
func (e *Engine) Waiting() (steps []string) {
	for _, gr := range e.groups {
		for i, node := range gr.Stores {
			if node.Traits.Windowed && slices.ContainsFunc(gr.runners, func(r *runner) bool {
				_, _, ok := r.shards[i].NextTimer()
				return ok
			}) {
				steps = append(steps, node.ID)
			}
		}
	}
	return steps
}
