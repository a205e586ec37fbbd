package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/rebalance"
)

const (
	// queryTime is how long a query goes on trying, which covers a handoff, and attemptTime how long it waits for one
	// owner before it looks whether there is a new one.
	queryTime   = 5 * time.Second
	attemptTime = 2500 * time.Millisecond
	retryPause  = 50 * time.Millisecond
	// maxQueries bounds those that an instance gathers at once, and those that wait for its loop.
	maxQueries = 256
)

// desk takes the instance's state queries, on the goroutines of those who ask. It touches nothing that the loop owns:
// it finds owners in a copy of the grant, and leaves the reading to the loop, in query_loop.go.
type desk struct {
	graph    *graph.Graph
	instance string
	routes   atomic.Pointer[routes] // nil before the first grant
	seats    chan struct{}
	inbox    chan *inquiry
	nudge    func()
	closed   <-chan struct{}

	// The loop's own.
	waiting  []*inquiry
	credit   time.Duration
	credited time.Time
}

// routes is where state is, as far as the instance has heard. It never changes.
type routes struct {
	grant    group.Grant
	graph    *graph.Graph
	sharding reshard.Sharding
}

func (in *instance) openDesk() {
	in.desk = &desk{
		graph: in.graph, instance: in.dir.Instance, nudge: in.nudge, closed: in.background.Done(),
		seats: make(chan struct{}, maxQueries), inbox: make(chan *inquiry, maxQueries),
	}
	in.board.State.Offer(in.desk)
}

// reroute is called whenever tasks or slots have moved.
func (in *instance) reroute() {
	in.desk.routes.Store(&routes{in.grant.Grant, in.graph, in.setup.Sharding})
}

// tasksOf returns the partitions of a segment that may hold a slot. Under keyed_by that is up to the topic's producers.
func (r *routes) tasksOf(segment *graph.Segment, slot uint16) (tasks []int32) {
	if segment.Head != nil {
		topic := r.graph.InputTopic(segment)
		if move, moving := r.sharding.Move(topic); moving {
			from, to := move.Ends(slot)
			return []int32{from, to}
		}
		return []int32{shuffle.Owner(slot, r.sharding.Count(topic))}
	}
	for n := range r.grant.Directory.Owners[segment.Name] {
		tasks = append(tasks, int32(n))
	}
	return tasks
}

// subject is a query that makes sense for the topology.
type subject struct {
	live.Query
	routes   *routes // nil before the first grant
	segment  *graph.Segment
	node     *graph.Node
	readings []step.Reading
}

func (d *desk) resolve(q live.Query) (*subject, error) {
	var known []string
	g, routes := d.graph, d.routes.Load()
	if routes != nil {
		g = routes.graph // only this one has the segments and key encodings that the manifest gives
	}
	for _, segment := range g.Segments {
		for _, node := range segment.Stores {
			if _, ok := node.Step.(step.Queryable); !ok {
				continue
			}
			if known = append(known, node.ID); node.ID != q.Step {
				continue
			}
			readings, err := step.Readings(node.Traits, g.Stored(node).TypedKeys, q.Key)
			if err != nil {
				return nil, live.Refuse(live.Malformed, "cannot query the step %s: %v", q.Step, err)
			}
			return &subject{q, routes, segment, node, readings}, nil
		}
	}
	return nil, live.Refuse(live.Absent, "no step %.100q has state; those that do: %s", q.Step, cmp.Or(strings.Join(known, ", "), "none"))
}

// Query implements live.Keeper.
func (d *desk) Query(ctx context.Context, q live.Query, forward live.Forward) (live.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTime)
	defer cancel()
	select {
	case d.seats <- struct{}{}:
		defer func() { <-d.seats }()
	case <-ctx.Done():
		return live.Answer{}, d.busy()
	}
	var err error
	for pause := retryPause / 8; ; pause = min(2*pause, retryPause) {
		s, refusal := d.resolve(q) // anew, since the routes may have changed
		if refusal != nil {
			return live.Answer{}, refusal
		}
		finds, failure := d.gather(ctx, s, forward)
		if failure == nil {
			return s.merge(finds)
		}
		if refusal, ok := errors.AsType[*live.Refusal](failure); ok && refusal.Cause != live.Unavailable {
			return live.Answer{}, failure
		}
		if err == nil || ctx.Err() == nil { // an attempt that was cut short tells less than the one before
			err = failure
		}
		select {
		case <-time.After(pause):
		case <-d.closed:
			return live.Answer{}, d.stopping()
		case <-ctx.Done():
			return live.Answer{}, err
		}
	}
}

func (d *desk) busy() error {
	return live.Refuse(live.Unavailable, "instance %s has more state queries than it can answer", d.instance)
}

func (d *desk) joining() error {
	return live.Refuse(live.Unavailable, "instance %s has yet to join its group", d.instance)
}

func (d *desk) stopping() error {
	return live.Refuse(live.Unavailable, "instance %s is stopping", d.instance)
}

// delivery is a part, and where it goes.
type delivery struct {
	live.Part
	instance, address string
}

// divide returns one part for each instance that may have some of the answer.
func (d *desk) divide(s *subject) (parts []delivery, err error) {
	r := s.routes
	if r == nil {
		return nil, d.joining()
	}
	var tasks []int32
	for _, reading := range s.readings {
		tasks = append(tasks, r.tasksOf(s.segment, shuffle.Slot(reading.Key))...)
	}
	slices.Sort(tasks)
	for _, n := range slices.Compact(tasks) {
		id := rebalance.Task{Segment: s.segment.Name, Partition: n}
		instance, address, ok := r.grant.Owner(id)
		if !ok {
			return nil, live.Refuse(live.Unavailable, "task %v is between two owners", id)
		}
		at := slices.IndexFunc(parts, func(p delivery) bool { return p.instance == instance })
		if at < 0 {
			at, parts = len(parts), append(parts, delivery{live.Part{Query: s.Query, Owner: d.nameOf(instance)}, instance, address})
		}
		parts[at].Tasks = append(parts[at].Tasks, n)
	}
	return parts, nil
}

func (d *desk) nameOf(instance string) string { return d.graph.Name + "/" + instance }

// gather makes one attempt. All parts go out together, since each may have to wait for a commit.
func (d *desk) gather(ctx context.Context, s *subject, forward live.Forward) ([]live.Find, error) {
	parts, err := d.divide(s)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	var all sync.WaitGroup
	replies, errs := make([][]live.Find, len(parts)), make([]error, len(parts))
	for i, p := range parts {
		all.Go(func() { replies[i], errs[i] = d.deliver(ctx, p, forward) })
	}
	all.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	finds := slices.Concat(replies...)
	for _, reading := range s.readings {
		if slot := shuffle.Slot(reading.Key); !slices.ContainsFunc(finds, func(f live.Find) bool { return f.Slot == slot }) {
			return nil, live.Refuse(live.Unavailable, "no task of %s has answered for slot %d, which may be moving", s.segment.Name, slot)
		}
	}
	return finds, nil
}

func (d *desk) deliver(ctx context.Context, p delivery, forward live.Forward) ([]live.Find, error) {
	switch {
	case p.instance == d.instance:
		return d.Read(ctx, p.Part)
	case p.address == "":
		return nil, live.Refuse(live.Unreachable,
			"the key falls to instance %s, which advertises no address; run it with --http, not off, and if need be --advertise", p.instance)
	}
	finds, err := forward(ctx, p.address, p.Part)
	if err != nil {
		return nil, fmt.Errorf("asking instance %s at %s: %w", p.instance, p.address, err)
	}
	return finds, nil
}

// merge returns the rows of the exact readings, or else those of the others.
func (s *subject) merge(finds []live.Find) (live.Answer, error) {
	slices.SortStableFunc(finds, func(a, b live.Find) int { return cmp.Compare(a.Slot, b.Slot) }) // whoever owns them
	for _, exact := range []bool{true, false} {
		var all step.Answer
		for _, f := range finds {
			if f.Exact == exact {
				addFind(&all, f.Rows, f.Truncated)
			}
		}
		if len(all.Rows) > 0 || all.Truncated {
			return live.Answer{Rows: all.Rows, Truncated: all.Truncated, Single: s.node.Step.(step.Queryable).Single()}, nil
		}
	}
	if s.Key == nil && len(s.node.Traits.Key) > 0 {
		return live.Answer{}, live.Refuse(live.Absent, "the step %s holds nothing for the null group; name another with ?key=", s.Step)
	}
	return live.Answer{}, live.Refuse(live.Absent, "the step %s holds nothing under the key %.200q", s.Step, s.Key)
}

func addFind(to *step.Answer, rows [][]byte, truncated bool) {
	for _, row := range rows {
		to.Add(row)
	}
	to.Truncated = to.Truncated || truncated
}
