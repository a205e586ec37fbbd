package render

import (
	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
)

// view is the plan as its JSON has it. Lists are empty rather than null.
type view struct {
	Name        string     `json:"name"`
	Shards      int        `json:"shards,omitempty"`
	Parallelism string     `json:"parallelism"`
	Sources     []source   `json:"sources"`
	Steps       []stepView `json:"steps"`
	Subgraphs   []subgraph `json:"subgraphs"`
	Rewrites    []rewrite  `json:"rewrites"`
	Segments    []segment  `json:"segments"`
	Stages      []stage    `json:"stages"`
	Shuffles    []shuffle  `json:"shuffles"`
	Stores      []store    `json:"stores"`
	Sinks       []sink     `json:"sinks"`

	Updating []updatingEdge `json:"updating_edges,omitempty"`
}

// updatingEdge leads to a step or a sink.
type updatingEdge struct {
	From string `json:"from"`
	To   string `json:"to,omitempty"`
	Sink string `json:"sink,omitempty"`
	Mode string `json:"mode"`
}

type source struct {
	Name    string   `json:"name"`
	Topic   string   `json:"topic"`
	Format  string   `json:"format"`
	Table   string   `json:"table,omitempty"`
	Decodes []string `json:"decodes"`
}

type stepView struct {
	ID    string   `json:"id"`
	Kind  string   `json:"kind"`
	From  []string `json:"from"`
	With  string   `json:"with,omitempty"`
	Table string   `json:"table,omitempty"`
	Loop  string   `json:"loop,omitempty"`  // whose body it is in
	Added string   `json:"added,omitempty"` // why the planner has added it

	inserted bool // the file lacks it
	written  stepInputs
}

// stepInputs names what a step reads in the file.
type stepInputs struct {
	from        []string
	with, table string
}

type subgraph struct {
	Kind  graph.SubgraphKind `json:"kind"`
	Steps []string           `json:"steps"`
}

type rewrite struct {
	Kind   string `json:"kind"`
	At     string `json:"at"` // a source or a step
	Reason string `json:"reason"`
}

type segment struct {
	Name   string   `json:"name"`
	Topic  string   `json:"topic"`
	Tables []string `json:"tables"` // that it waits for
	Stores []string `json:"stores"`
	Feeds  []string `json:"feeds"`
	Sinks  []string `json:"sinks"`
	Epochs []string `json:"waits_for_epochs_of,omitempty"`

	stages []stage
}

type stage struct {
	Segment string      `json:"segment"`
	Steps   []string    `json:"steps"`
	Cost    int         `json:"cost"`
	Merges  []merge     `json:"merges"`
	Cut     fuse.Reason `json:"cut,omitempty"` // why the next stage is another

	nodes []*graph.Node
}

// merge is a run of steps, each joined to the one before it for the same reason.
type merge struct {
	Steps  []string    `json:"steps"`
	Reason fuse.Reason `json:"reason"`
}

type shuffle struct {
	Step    string   `json:"step"`
	Topic   string   `json:"topic"`
	Key     []string `json:"key"`
	WithKey []string `json:"with_key,omitempty"` // of a second stream
	Carries cargo    `json:"carries"`
	Fields  []string `json:"fields"`           // empty for whole records
	Reason  string   `json:"reason,omitempty"` // why they are whole
	Table   string   `json:"table,omitempty"`  // whose rows cross it too

	// WithFields is nil where the records of a second stream are whole.
	WithFields []string `json:"with_fields,omitzero"`
}

type store struct {
	Step      string   `json:"step"`
	Changelog string   `json:"changelog"`
	Key       []string `json:"key"`
	Shuffled  bool     `json:"shuffled"`
	Unbounded string   `json:"unbounded,omitempty"` // why it grows without bound
}

type sink struct {
	Topic     string   `json:"topic"`
	From      []string `json:"from"`
	Format    string   `json:"format"`
	Key       string   `json:"key"`
	Compacted bool     `json:"compacted"`

	writtenFrom []string
}
