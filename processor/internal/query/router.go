// Package query answers state queries: it routes each to the instances that own its key, and reads committed state there.
package query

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

// Router takes the instance's state queries, on the goroutines of those who ask. It touches nothing that the loop owns:
// it finds owners in a copy of the assignment, and leaves the reading to the loop's Queue.
type Router struct {
	graph     *graph.Graph
	instance  string
	routes    atomic.Pointer[routes] // nil before the first assignment
	semaphore chan struct{}
	inbox     chan *request
	wake      func()
	closed    <-chan struct{}
	now       func() time.Time
}

// NewRouter returns a Router that calls wake when the Queue has work, and refuses queries once closed is.
func NewRouter(g *graph.Graph, instance string, now func() time.Time, wake func(), closed <-chan struct{}) *Router {
	return &Router{
		graph: g, instance: instance, now: now, wake: wake, closed: closed,
		semaphore: make(chan struct{}, maxQueries), inbox: make(chan *request, maxQueries),
	}
}

// Reroute must be called whenever tasks or slots have moved.
func (rt *Router) Reroute(assigned group.Assignment, g *graph.Graph, sharding reshard.Sharding) {
	rt.routes.Store(&routes{assigned, g, sharding})
}

// routes is where state is, as far as the instance has heard. It never changes.
type routes struct {
	assignment group.Assignment
	graph      *graph.Graph
	sharding   reshard.Sharding
}

// tasksOf returns the partitions of a segment that may hold a slot. Under keyed_by that is up to the topic's producers.
func (r *routes) tasksOf(segment *graph.Segment, slot uint16) (tasks []int32) {
	if segment.Head != nil {
		topic := r.graph.InputTopic(segment)
		if move, moving := r.sharding.Move(topic); moving {
			from, to := move.Ends(slot)
			if r.sharding.Copying {
				return []int32{from}
			}
			return []int32{from, to}
		}
		return []int32{shuffle.Owner(slot, r.sharding.Count(topic))}
	}
	for n := range r.assignment.Directory.Owners[segment.Name] {
		tasks = append(tasks, int32(n))
	}
	return tasks
}

// resolved is a query that makes sense for the topology.
type resolved struct {
	live.Query
	routes   *routes // nil before the first assignment
	segment  *graph.Segment
	node     *graph.Node
	readings []step.Reading
}

func (rt *Router) resolve(q live.Query) (*resolved, error) {
	var known []string
	g := rt.graph
	routes := rt.routes.Load()
	if routes != nil {
		g = routes.graph // only this one has the segments and key encodings that the manifest gives
	}
	for _, segment := range g.Segments {
		for _, node := range segment.Stores {
			if _, ok := node.Step.(step.Queryable); !ok {
				continue
			}
			known = append(known, node.ID)
			if node.ID != q.Step {
				continue
			}
			readings, err := step.ReadingsOf(node.Step, g.Stored(node).TypedKeys, q.Key)
			if err != nil {
				return nil, live.Refuse(live.Malformed, "cannot query the step %s: %v", q.Step, err)
			}
			return &resolved{q, routes, segment, node, readings}, nil
		}
	}
	return nil, live.Refuse(live.Absent, "no step %.100q has state; those that do: %s", q.Step, cmp.Or(strings.Join(known, ", "), "none"))
}

// Query implements live.Querier.
func (rt *Router) Query(ctx context.Context, q live.Query, forward live.Forward) (live.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTime)
	defer cancel()
	select {
	case rt.semaphore <- struct{}{}:
		defer func() { <-rt.semaphore }()
	case <-ctx.Done():
		return live.Answer{}, rt.busy()
	}
	var err error
	for pause := retryPause / 8; ; pause = min(2*pause, retryPause) {
		s, refusal := rt.resolve(q) // anew, since the routes may have changed
		if refusal != nil {
			return live.Answer{}, refusal
		}
		finds, failure := rt.gather(ctx, s, forward)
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
		case <-rt.closed:
			return live.Answer{}, rt.stopping()
		case <-ctx.Done():
			return live.Answer{}, err
		}
	}
}

func (rt *Router) busy() error {
	return live.Refuse(live.Unavailable, "instance %s has more state queries than it can answer", rt.instance)
}

func (rt *Router) joining() error {
	return live.Refuse(live.Unavailable, "instance %s has yet to join its group", rt.instance)
}

func (rt *Router) stopping() error {
	return live.Refuse(live.Unavailable, "instance %s is stopping", rt.instance)
}

// delivery is a part, and where it goes.
type delivery struct {
	live.Part
	instance, address string
}

// divide returns one part for each instance that may have some of the answer.
func (rt *Router) divide(s *resolved) (parts []delivery, err error) {
	r := s.routes
	if r == nil {
		return nil, rt.joining()
	}
	var tasks []int32
	for _, reading := range s.readings {
		tasks = append(tasks, r.tasksOf(s.segment, shuffle.Slot(reading.Key))...)
	}
	slices.Sort(tasks)
	for _, n := range slices.Compact(tasks) {
		id := rebalance.Task{Segment: s.segment.Name, Partition: n}
		instance, address, ok := r.assignment.Owner(id)
		if !ok {
			return nil, live.Refuse(live.Unavailable, "task %v is between two owners", id)
		}
		at := slices.IndexFunc(parts, func(p delivery) bool { return p.instance == instance })
		if at < 0 {
			at = len(parts)
			parts = append(parts, delivery{live.Part{Query: s.Query, Owner: rt.nameOf(instance)}, instance, address})
		}
		parts[at].Tasks = append(parts[at].Tasks, n)
	}
	return parts, nil
}

func (rt *Router) nameOf(instance string) string { return rt.graph.Name + "/" + instance }

// gather makes one attempt. All parts go out together, since each may have to wait for a commit.
func (rt *Router) gather(ctx context.Context, s *resolved, forward live.Forward) ([]live.Find, error) {
	parts, err := rt.divide(s)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	var all sync.WaitGroup
	replies := make([][]live.Find, len(parts))
	errs := make([]error, len(parts))
	for i, p := range parts {
		all.Go(func() { replies[i], errs[i] = rt.deliver(ctx, p, forward) })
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

func (rt *Router) deliver(ctx context.Context, p delivery, forward live.Forward) ([]live.Find, error) {
	switch {
	case p.instance == rt.instance:
		return rt.Read(ctx, p.Part)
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
func (s *resolved) merge(finds []live.Find) (live.Answer, error) {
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
