// Package graph is a checked topology, cut into segments. The planner builds it and the processor runs it. It
// imports step, expr, format and record, and knows nothing of YAML or Kafka clients.
package graph

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// Graph is a whole topology. It never changes once it is planned.
type Graph struct {
	Name    string
	Shards  int // zero where the file leaves it to the first start
	OnError OnError
	Fields  *record.Fields
	Secrets *expr.Secrets
	// TextDigest is the SHA-256 of the file.
	TextDigest [32]byte
	// Warnings says what in the file is valid but probably a mistake, each as file:line:column: message.
	Warnings []string

	Sources  []*Source
	Nodes    []*Node // every node stands after all that it reads
	Sinks    []*Sink
	Segments []*Segment // every segment stands after all that feed it
	// Subgraphs holds each of Nodes once, and is in the order of their first nodes.
	Subgraphs []Subgraph
	// Needs returns the fields that may be read at the end of an edge, or after it.
	Needs func(Edge) []*record.Field
	// Recheck returns what would be wrong with the file if sources, by name, were known to have these schemas. It runs
	// the checks again, and does not read the file.
	Recheck func(written map[string]format.Schema) error
	// Replan returns a copy of a graph in which steps share a shuffle only if they agree in Stored.TypedKeys, given by id.
	Replan func(g *Graph, typedKeys map[string]bool) *Graph

	Tests []Test
	// SmallTimes is set by WithSmallTimes.
	SmallTimes bool
	// Rebuild is what a cluster has recorded, and so is zero in a graph that lacks its stored names.
	Rebuild Rebuild

	stored  map[*Node]Stored // see StoredName
	unkeyed []string         // see WithUnkeyed
}

// OnError is what becomes of a record that cannot be processed.
type OnError uint8

// The values of on_error.
const (
	DeadLetter OnError = iota
	Skip
	Stop
)

// Source is a topic that is read. No two sources read one topic.
type Source struct {
	Name, Topic string
	format.Incoming
	// AsEvents says that each record is taken for an event of its own, even if it updates a row or compaction may remove it.
	AsEvents bool
	// Partial accepts that steps compute their results from a table that lacks some rows.
	Partial bool
	Start   Start

	EventTime

	Table Table
	// Key is that by which lookups find a row, and identifies a row without a Kafka key. It is nil for $key.
	Key *expr.Expr
	// LookedUp says that a lookup names the source as its table.
	LookedUp bool

	KeyedBy []*expr.Expr
	// RareFields lists the names and paths that are spelled right although a sample of the records may lack them.
	RareFields []string
	// Reads lists the fields of this source's records that some expression may read. Only these are decoded.
	Reads   []*record.Field
	Readers []Edge
}

// Updates reports whether the steps and sinks that read the source get an updating stream.
func (s *Source) Updates() bool { return (s.Debezium || s.Table != Stream) && !s.AsEvents }

// KeyInValue reports whether a table's key is read from its rows, so that a tombstone has only its Kafka key to go by.
func (s *Source) KeyInValue() bool { return s.Key != nil && (len(s.Key.Fields()) > 0 || s.Key.Whole()) }

// Framed reports whether its keys or its values name their schemas by a registry's ids.
func (s *Source) Framed() bool { return s.Values.Framed() || s.Keys.Framed() }

// Table says whether a source is a table, and where its rows are kept.
type Table uint8

// The values of table.
const (
	Stream  Table = iota
	Sharded       // by each lookup that reads it, in its own state
	Global        // by every instance; the source's tasks only report the rows that are wrong
)

// Start is where a partition is read from while the group has no offset for it: a time in epoch milliseconds, or
// one of the constants.
type Start int64

// The ends of a partition, numbered as in Kafka's protocol.
const (
	Latest   Start = -1
	Earliest Start = -2
)

// Node is a step and its place in the graph.
type Node struct {
	ID     string // as written, or made up from the kind and position where a stateless step has none
	Kind   string
	Step   step.Step
	Traits step.Traits
	// Text is a canonical spelling of all in the file that decides what the step makes of a row. It may hold secrets, such
	// as an operator's parameters, so only its digest is stored.
	Text string
	// RevealedDefinition is Traits.Definition with its secrets written out. See expr.Secrets.Revealed.
	RevealedDefinition string
	// Was is the id that a keyed step had before a rename, if the file says so, and StateVersion its state_version.
	Was          string
	StateVersion int
	// Grace is the step's own, or nil.
	Grace *time.Duration
	// Outputs has the readers of each branch, or a single list where there are no branches.
	Outputs [][]Edge
	Modes   step.Modes
	// Added says why the planner has added the step, and is empty for one that the file has. With StateAdded, the file has
	// the step, and the planner has added only its state.
	Added      string
	StateAdded bool
	// Blame, unless it is empty, is the source, step or sink of the file that the step's dead letters name, since the
	// planner has made up its ID.
	Blame string
	// Shuffled says that the step is keyed and its input is not yet partitioned by the key, so it heads a segment.
	Shuffled bool
	// Reads lists the fields that the step, or anything after it, may read.
	Reads []*record.Field
	// Projection, unless it is nil, lists the only fields that need cross the step's shuffle.
	Projection []*record.Field
	// Packing and WithPacking say what the step leaves out of the retractable rows that it stores.
	Packing, WithPacking step.Packing
	// WhyWhole says why whole records cross the step's shuffle. It is empty where fields or partial results do.
	WhyWhole string
	// PushedFilters lists the filters after the step that can also be applied before its shuffle.
	PushedFilters []*expr.Expr
	// Subgraph is its index in Graph.Subgraphs.
	Subgraph int
}

// InFile reports whether the file has the step.
func (n *Node) InFile() bool { return n.Added == "" || n.StateAdded }

// TakesRetractions reports whether an input of the step has them. The rows of a table that it looks up do not count.
func (n *Node) TakesRetractions() bool {
	return n.Modes.In == step.Retractions || n.Modes.With == step.Retractions && !n.Traits.With.Table
}

// ProjectedNames returns the names of Projection, sorted. It is nil where that is.
func (n *Node) ProjectedNames() []string {
	if n.Projection == nil {
		return nil
	}
	names := make([]string, len(n.Projection))
	for i, f := range n.Projection {
		names[i] = f.Name
	}
	slices.Sort(names)
	return names
}

// Readers returns the edges of all branches.
func (n *Node) Readers() []Edge { return slices.Concat(n.Outputs...) }

// Edge leads to a Node or to a Sink.
type Edge struct {
	Node *Node
	Sink *Sink
	// Merge is the edge's position, from 1, in the reader's list of several inputs, and zero for an only input.
	Merge int
	// With says that it is the Node's second input.
	With bool
}

// ToLookup reports whether the edge takes a table's rows to a lookup.
func (e Edge) ToLookup() bool { return e.With && e.Node.Traits.With.Table }

// Sink is a topic that is written. Several sinks may write one topic.
type Sink struct {
	ID             string // what a dead letter names as its step: the topic
	Topic          string
	Values, Keys   format.Output
	Key, Timestamp *expr.Expr // nil for the default
	Headers        []Header
	// KeyParts has the expressions of a Key that is written as a list, or else just Key.
	KeyParts []*expr.Expr
	// KeyIdentifies says that Key has one value for all updates of a row.
	KeyIdentifies bool
	// Mode is that of its input.
	Mode step.Mode
	// Compact says that each record of the topic replaces the one before it with the same key, so a topic that weir
	// creates is compacted.
	Compact bool
}

// Outputs returns Values and Keys.
func (s *Sink) Outputs() []format.Output { return []format.Output{s.Values, s.Keys} }

// Header is a header that a sink sets.
type Header struct {
	Name  string
	Value *expr.Expr
}

// Segment is the part of the graph between shuffles: all that is reached from a source, or from a shuffled step,
// without another shuffle. A stateless step that merges several segments runs in each of them.
type Segment struct {
	Name   string  // of its Source or its Head
	Source *Source // nil where it has a Head
	Head   *Node

	Nodes    []*Node    // in the order of Graph.Nodes, Head included
	Stores   []*Node    // those of Nodes that are keyed
	Feeds    []*Node    // the shuffled steps that it sends to
	Upstream []*Segment // those that send to Head
	Tables   []*Source  // the sharded tables that must be loaded before it sends to a lookup
	// Timed says that a step in this segment, or anywhere downstream of it, needs watermarks.
	Timed bool
	// WaitsFor lists those of Upstream whose rows wait, before Head, until their epoch is complete. Where it is empty,
	// rows are applied as they come.
	WaitsFor []*Segment
	// Awaited says that the segment is in the WaitsFor of another.
	Awaited bool
	// Delays has the milliseconds by which each of Feeds, and each of Nodes but Head, holds back the watermarks that
	// reach it from this segment, to have a longer grace than they were made with.
	Delays map[*Node]int64
}

// Waits reports whether the segment applies its rows an epoch at a time.
func (s *Segment) Waits() bool { return len(s.WaitsFor) > 0 }

// Unbounded reports whether one record may take the segment any time, in a Go operator or a loop.
func (s *Segment) Unbounded() bool {
	return slices.ContainsFunc(s.Nodes, func(n *Node) bool { return n.Traits.Opaque || len(n.Traits.Body) > 0 })
}

// Span returns about how much event time, in milliseconds, the segment's steps hold state for. It is zero where none
// of their state follows the watermark.
func (s *Segment) Span() (span int64) {
	for _, n := range s.Stores {
		span += n.Traits.Span + n.Traits.Lag
	}
	return span
}

// DeadLetterTopic returns the topic of the topology's dead letters.
func (g *Graph) DeadLetterTopic() string { return g.Name + ".dead-letters" }

// MetaTopic returns the topic that records what the topology has stored.
func (g *Graph) MetaTopic() string { return g.Name + ".meta" }

// InputTopic returns the topic that a segment's tasks read, one partition each.
func (g *Graph) InputTopic(s *Segment) string {
	if s.Source != nil {
		return s.Source.Topic
	}
	return g.ShuffleTopic(s.Head)
}

// Sealed hides a Graph inside an exported type: topology.Plan is defined as one, so that weir's packages can open
// a plan and a user's cannot.
type Sealed struct{ graph *Graph }

// Seal hides g.
func Seal(g *Graph) Sealed { return Sealed{g} }

// Open returns what Seal hid.
func (s Sealed) Open() *Graph { return s.graph }
