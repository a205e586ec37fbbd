package task

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/internal/step"
)

const (
	// keptLetters is how many dead letters a Meter keeps. A stage notes only the first batchLetters of each batch, so
	// that a flood of them costs nothing more for each.
	keptLetters  = 50
	batchLetters = 10
	// clipBytes is what is kept of a dead letter's key, and of its value.
	clipBytes = 512
)

// passes counts the records that went over an edge in this batch. Only the stage that the edge starts in writes it,
// and the padding keeps those writes off the cache lines that the next stage reads.
type passes struct {
	_ [56]byte
	n int64
	_ [56]byte
}

// Meter sums what the tasks of an instance have committed. It is for the goroutine that calls Committed.
//
// A task counts in plain integers of its own, which Seal sets aside and Committed adds here. One whose batch is aborted is thrown away,
// and its counts with it.
type Meter struct {
	graph       *graph.Graph
	nodes       []live.Node
	edges       []live.Edge
	places      map[string]int // in nodes, by ID; a step inside a loop has the loop's
	routes      map[*graph.Edge]route
	deadLetters []live.DeadLetter // only ever appended to, since snapshots share it
	read        int64
}

// route is an edge's place in a Meter, and those of its ends.
type route struct {
	edge, from, to int
	// first says that it stands for its branch, all of whose readers get the same records.
	first bool
}

func sinkID(topic string) string { return live.Sink + ":" + topic }

// NewMeter returns the Meter for all tasks of a graph.
func NewMeter(g *graph.Graph) *Meter {
	m := &Meter{graph: g, places: map[string]int{}, routes: map[*graph.Edge]route{}, deadLetters: []live.DeadLetter{}}
	for _, s := range g.Sources {
		m.add(live.Node{ID: s.Name, Kind: live.Source, Topic: s.Topic})
	}
	for _, n := range g.Nodes {
		m.add(live.Node{ID: n.ID, Kind: n.Kind, Added: n.Added})
		for _, inner := range n.Traits.Inners() {
			m.places[inner.ID] = m.places[n.ID]
		}
	}
	for _, s := range g.Sinks {
		m.add(live.Node{ID: sinkID(s.Topic), Kind: live.Sink, Topic: s.Topic})
	}
	for _, segment := range g.Segments {
		if segment.Source != nil {
			m.connect(segment, segment.Source.Name, "", segment.Source.Updates(), segment.Source.Readers)
		}
		for _, n := range segment.Nodes {
			m.nodes[m.places[n.ID]].Stateful = slices.Contains(segment.Stores, n)
			for i, readers := range n.Outputs {
				branch := ""
				if i < len(n.Traits.Branches) {
					branch = n.Traits.Branches[i]
				}
				m.connect(segment, n.ID, branch, n.Modes.Out != step.AppendOnly, readers)
			}
		}
	}
	return m
}

func (m *Meter) add(n live.Node) {
	if _, known := m.places[n.ID]; !known {
		n.Segments = []string{}
		m.places[n.ID] = len(m.nodes)
		m.nodes = append(m.nodes, n)
	}
}

// connect notes that a source or step runs in a segment, as do the sinks among its readers.
func (m *Meter) connect(segment *graph.Segment, from, branch string, updating bool, readers []graph.Edge) {
	m.runsIn(from, segment)
	for i, e := range readers {
		edge := live.Edge{From: from, Branch: branch, Updating: updating}
		if e.Sink != nil {
			edge.To = sinkID(e.Sink.Topic)
			m.runsIn(edge.To, segment)
		} else {
			edge.To = e.Node.ID
			edge.Shuffle = e.Node.Shuffled
		}
		if _, known := m.routes[&readers[i]]; !known {
			m.routes[&readers[i]] = route{len(m.edges), m.places[from], m.places[edge.To], i == 0}
			m.edges = append(m.edges, edge)
		}
	}
}

func (m *Meter) runsIn(id string, segment *graph.Segment) {
	if n := &m.nodes[m.places[id]]; !slices.Contains(n.Segments, segment.Name) {
		n.Segments = append(n.Segments, segment.Name)
	}
}

// count adds what a task has counted in a batch that is committed.
func (m *Meter) count(t *Task, batch *sealedBatch) {
	if source := t.segment.Source; source != nil {
		m.nodes[m.places[source.Name]].In += batch.read
		m.read += batch.read
	}
	for i, n := range batch.passes {
		r := m.routes[t.edges[i].planned]
		m.edges[r.edge].Records += n
		m.nodes[r.to].In += n
		if r.first {
			m.nodes[r.from].Out += n
		}
	}
	for i, n := range batch.sent {
		sink := slices.IndexFunc(m.graph.Sinks, func(s *graph.Sink) bool { return t.Topics[s.Topic].Index == t.tombstoneBuffers[i].topic })
		m.nodes[m.places[sinkID(m.graph.Sinks[sink].Topic)]].Out += n
	}
	for _, c := range batch.tally {
		m.drop(c)
	}
	m.deadLetters = append(m.deadLetters, batch.deadLetters...)
	m.deadLetters = m.deadLetters[max(len(m.deadLetters)-keptLetters, 0):]
}

func (m *Meter) drop(c count) {
	if c.sink {
		c.step = sinkID(c.step)
	}
	place, known := m.places[c.step]
	if !known || c.n == 0 {
		return
	}
	n := &m.nodes[place]
	counts := &n.Dead
	if c.what == tombstones || m.graph.OnError == graph.Skip {
		counts = &n.Skipped
	}
	if *counts == nil {
		*counts = map[string]int64{}
	}
	(*counts)[c.what] += c.n
}

// Read returns the number of records that have been read from sources.
func (m *Meter) Read() int64 { return m.read }

// DeadLetters returns the latest dead letters, which must not be changed.
func (m *Meter) DeadLetters() []live.DeadLetter { return slices.Clip(m.deadLetters) }

// Graph returns the nodes and edges with their counts so far.
func (m *Meter) Graph() live.Graph {
	g := live.Graph{Nodes: slices.Clone(m.nodes), Edges: append([]live.Edge{}, m.edges...)}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		n.Dead = maps.Clone(n.Dead)
		n.Skipped = maps.Clone(n.Skipped)
	}
	return g
}

// noteDeadLetter keeps the start of a dead letter, to be shown once it is committed.
func (s *stage) noteDeadLetter(l *deadLetter, f fault, message string) {
	if s.Meter == nil || len(s.deadLetters) >= batchLetters {
		return
	}
	s.deadLetters = append(s.deadLetters, live.DeadLetter{
		AtMS: s.now, Step: f.step, Reason: string(f.reason), Error: clip(message, maxErrorBytes),
		Topic: strings.Clone(l.topic), Partition: l.partition, Offset: l.Offset,
		Key: clip(l.Key, clipBytes), Value: clip(l.Value, clipBytes), Clipped: max(len(l.Key), len(l.Value)) > clipBytes,
	})
}

// clip returns a copy of the start of a text, as valid UTF-8.
func clip[T string | []byte](text T, most int) string {
	return strings.Clone(strings.ToValidUTF8(string(text[:min(len(text), most)]), "\uFFFD"))
}
