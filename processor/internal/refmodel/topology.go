package refmodel

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

type kind struct {
	name   string
	weight int
	make   func(g *generator, in stream) *step // nil where the kind does not suit the stream
}

var kinds = []kind{
	{"filter", 1, makeFilter},
	{"select", 1, makeSelect},
	{"set", 2, makeSet},
	{"drop_fields", 1, makeDropFields},
	{"explode", 1, makeExplode},
	{"route", 1, makeRoute},
	{"loop", 2, makeLoop},
	{"lookup", 3, makeLookup},
	{"aggregate", 12, makeAggregate},
	{"dedupe", 4, makeDedupe},
	{"top", 3, makeTop},
	{"join", 3, makeJoin},
	{"match", 5, makeMatch},
	{"use", 5, makeUse},
}

const jobName = "refmodel"

// job is a topology, with its steps in an order in which they can be evaluated.
type job struct {
	sources    []*source
	tables     []*table
	steps      []*step
	sinks      []sink
	shards     int
	skipErrors bool
	scope      scope
}

type step struct {
	// A kind fills in these. run takes all of the step's input, and returns all rows of each output.
	yaml     string
	outputs  []stream
	run      func(in []row, fail failer) [][]row
	features []string // what the step shows to work, if it gives rows
	label    string   // what its dead letters are counted under, if not its kind
	shuffles bool     // it sends whole rows to other tasks

	emptyRow *row // what it gives without input, if anything

	// A kind with a second input has these in place of run.
	with *stream
	pair func(from, with []row, fail failer) []row

	id, kind string
	from     []string
	behind   bool // a shuffle may lie before it
}

type failer func(r row, reason string)

type sink struct {
	topic       string
	from        stream
	key         *expr
	timestamped bool
	changes     bool // a step of that kind lies before it
}

type generator struct {
	*rand.Rand
	bulky  bool           // the input has enough long keys to overflow the smallest cache
	scale  int64          // multiplies every duration
	origin int64          // where event time starts
	zone   *time.Location // set where the input spans days
	tables []*table

	// These are of the step that is being made.
	id      string
	from    stream   // the first that it names
	streams []stream // all that it may read
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func each[T, U any](all []T, f func(T) U) []U {
	out := make([]U, len(all))
	for i, v := range all {
		out[i] = f(v)
	}
	return out
}

func commas(all []string) string { return strings.Join(all, ", ") }

const mostSteps = 8

// graceInSteps reports whether the file gives its source no grace, and gives that to each timed step. The results are the same,
// unless records that have passed a timed step merge with others that have not: the next step then adds its grace for both.
func (j *job) graceInSteps() bool {
	passesRecords := func(s *step) bool { return s.timed() && (s.kind == "dedupe" || s.kind == "use") }
	merges := func(s *step) bool { return len(s.from) > 1 || s.with != nil }
	mixes := slices.ContainsFunc(j.steps, passesRecords) && slices.ContainsFunc(j.steps, merges)
	return j.scope == 0 && len(j.sources) == 1 && j.shards%2 == 0 && !mixes
}

func (s *step) timed() bool {
	switch s.kind {
	case "aggregate":
		return strings.Contains(s.yaml, "window: ")
	case "use":
		return strings.Contains(s.yaml, "by: ")
	}
	return slices.Contains([]string{"dedupe", "top", "join", "match"}, s.kind)
}

func (g *generator) job() *job {
	j := &job{shards: pick(g, 1, 2, 3, 4, 7), skipErrors: g.oneIn(12)}
	var streams []stream
	g.tables = nil
	for _, name := range pick(g, []string{"west"}, []string{"west", "east"}) { // not in the order that breaks ties
		s := g.source(name)
		j.sources, streams = append(j.sources, s), append(streams, s.stream())
	}
	if j.graceInSteps() { // where a step merges results with the source's records, the delays add up
		streams[0].lag = mostSteps * j.sources[0].grace
	}
	taken := map[string]bool{}
	for n := 2 + g.IntN(mostSteps-1); len(j.steps) < n; {
		g.id = fmt.Sprint(pick(g, "a", "m", "z"), len(j.steps))
		if s := g.step(streams); s != nil {
			j.steps = append(j.steps, s)
			streams = append(streams, s.outputs...)
			for _, name := range s.from {
				taken[name] = true
			}
			if s.with != nil {
				taken[s.with.name()] = true
			}
		}
	}
	for _, s := range streams {
		if !taken[s.name()] && s.branch != "to2" || g.oneIn(4) { // a route's third branch mostly goes unread
			j.sinks = append(j.sinks, g.sink(fmt.Sprint("out", len(j.sinks)), s))
		}
	}
	j.tables = g.tables
	return j
}

func (g *generator) step(streams []stream) *step {
	streams = slices.DeleteFunc(slices.Clone(streams), func(s stream) bool { return s.updating })
	in := streams[len(streams)-1]
	if g.oneIn(3) {
		in = pick(g, streams...)
	}
	g.from = in
	g.streams = streams
	from := []string{in.name()}
	features := []string(nil)
	if other := pick(g, streams...); g.oneIn(3) && other.name() != in.name() {
		in, from = in.merge(other), append(from, other.name())
		if in.repeats {
			features = append(features, "diamond")
		}
		if slices.Contains(in.roots, "west") && slices.Contains(in.roots, "east") {
			features = append(features, "merged sources")
		}
	}
	var lots []int
	for i, kind := range kinds {
		if !unwanted(kind.name) {
			lots = append(lots, slices.Repeat([]int{i}, kind.weight)...)
		}
	}
	kind := kinds[pick(g, lots...)]
	in.branch = ""
	s := kind.make(g, in)
	if s != nil {
		s.id, s.kind, s.from, s.features = g.id, kind.name, from, slices.Concat(s.features, features, []string{kind.name})
		s.label = cmp.Or(s.label, s.kind)
		s.behind = in.shuffled || s.with != nil && s.with.shuffled
		if in.shuffled {
			s.features = append(s.features, s.label+" behind a shuffle")
		}
		for i := range s.outputs {
			s.outputs[i].id = s.id
		}
	}
	return s
}

// sink keys records by values that have one spelling. Updates keep their key, and so their order.
func (g *generator) sink(topic string, from stream) sink {
	s := sink{topic: topic, from: from, timestamped: g.oneIn(2)}
	if from.updating || g.oneIn(2) {
		return s
	}
	key := g.value(from, text, 0)
	if first := key; g.oneIn(2) {
		key = expr{"[" + first.text + ", $offset]", func(r row) (any, error) {
			offset, _ := offsetExpr.eval(r)
			v, err := first.eval(r)
			return []any{v, offset}, err
		}}
	}
	s.key = &key
	return s
}

func (j *job) yaml() string {
	lines := []string{"name: " + jobName, fmt.Sprint("shards: ", j.shards)}
	if j.skipErrors {
		lines = append(lines, "on_error: skip")
	}
	lines = append(lines, "sources:")
	for _, s := range j.sources {
		stated := *s
		if j.graceInSteps() {
			stated.grace = 0
		}
		lines = append(lines, stated.yaml())
	}
	lines = append(append(lines, each(j.tables, (*table).yaml)...), "steps:")
	for _, s := range j.steps {
		lines = append(lines, fmt.Sprintf("  - id: %s\n    from: [%s]\n    %s: %s", s.id, commas(s.from), s.kind, s.yaml))
		if j.graceInSteps() && s.timed() {
			lines = append(lines, fmt.Sprintf("    grace: %dms", j.sources[0].grace))
		}
	}
	for _, s := range j.sinks {
		if s.changes {
			lines = append(lines, fmt.Sprintf("  - {id: %s, from: %s, changes: {}}", s.changesID(), s.from.name()))
		}
	}
	lines = append(lines, "sinks:")
	for _, s := range j.sinks {
		options := []string{"topic: " + s.topic, "from: " + s.from.name()}
		if s.changes {
			options[1] = "from: " + s.changesID()
		}
		if s.key != nil {
			options = append(options, "key: "+s.key.yaml())
		}
		if s.timestamped {
			options = append(options, "timestamp: $time")
		}
		lines = append(lines, "  - {"+commas(options)+"}")
	}
	return strings.Join(lines, "\n") + "\n"
}
