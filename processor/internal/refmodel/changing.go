package refmodel

import (
	"fmt"
	"slices"
)

// changingKinds make the steps of a job over changing tables.
var changingKinds = []kind{
	{"filter", 2, makeFilter},
	{"select", 1, makeSelect},
	{"set", 2, makeSet},
	{"drop_fields", 1, makeDropFields},
	{"explode", 1, makeExplode},
	{"route", 2, makeRoute},
	{"lookup", 2, makeStillLookup},
	{"aggregate", 7, makeLiveAggregate},
	{"join", 8, makeLiveJoin},
	{"top", 3, makeLiveTop},
}

const mostChangingSteps = 7

// changingJob returns a job without windows, whose first source is a table.
func (g *generator) changingJob(size scope) *job {
	j := &job{shards: pick(g, 1, 2, 3, 4), scope: size, skipErrors: g.oneIn(12)}
	if size == oneShard {
		j.shards = 1
	}
	g.tables = nil
	g.streams = nil
	for i, name := range pick(g, []string{"west"}, []string{"west", "east"}, []string{"west", "east"}) {
		s := &source{name: name, partitions: pick(g, 1, 2, 3), changes: i == 0 || g.oneIn(2)}
		j.sources = append(j.sources, s)
		if j.scope == oneShard {
			s.partitions = 1
		}
		g.streams = append(g.streams, stream{
			id: name, fields: []string{"k", "s", "u", "a", "b", "xs"}, roots: []string{name},
			updating: s.changes, unknownKey: !s.changes, lasting: !s.changes,
		})
	}
	for n := 1 + g.IntN(mostChangingSteps); len(j.steps) < n; {
		g.addChangingStep(j)
	}
	for _, s := range g.streams {
		read := slices.ContainsFunc(j.steps, func(reader *step) bool {
			return slices.Contains(reader.from, s.name()) || reader.with != nil && reader.with.name() == s.name()
		})
		if !read || g.oneIn(4) {
			j.sinks = append(j.sinks, g.changingSink(fmt.Sprint("out", len(j.sinks)), s))
		}
	}
	j.tables = g.tables
	return j
}

// addChangingStep adds a step, unless the kind that it draws does not suit the input.
func (g *generator) addChangingStep(j *job) {
	var lots []kind
	for _, k := range changingKinds {
		if !unwanted(k.name) {
			lots = append(lots, slices.Repeat([]kind{k}, k.weight)...)
		}
	}
	chosen := pick(g, lots...)
	in := g.streams[len(g.streams)-1]
	if g.oneIn(3) {
		in = pick(g, g.streams...)
	}
	from := []string{in.name()}
	// Events among rows have no key that a sink could go by, so only an aggregate takes both.
	if other := pick(g, g.streams...); g.oneIn(4) && other.name() != in.name() && (other.updating == in.updating || chosen.name == "aggregate") {
		in = in.merge(other)
		from = append(from, other.name())
	}
	if chosen.name == "top" && (in.opaque || in.repeats) {
		in = g.addStep(j, kind{name: "select", make: makeScalars}, in, from)
		from = []string{in.name()}
	}
	g.addStep(j, chosen, in, from)
}

// addStep returns the step's first output.
func (g *generator) addStep(j *job, kind kind, in stream, from []string) stream {
	g.id = fmt.Sprint("step", len(j.steps))
	in.branch = ""
	s := kind.make(g, in)
	if s == nil {
		return stream{}
	}
	s.id = g.id
	s.kind = kind.name
	s.label = kind.name
	s.from = from
	s.features = append(s.features, fmt.Sprintf("%s of %s", kind.name, in.nature()))
	if len(from) > 1 {
		s.features = append(s.features, "merge of "+in.nature())
	}
	for i := range s.outputs {
		out := &s.outputs[i]
		out.id = s.id
		out.unknownKey = out.unknownKey || kind.name == "explode"
	}
	j.steps = append(j.steps, s)
	g.streams = append(g.streams, s.outputs...)
	return s.outputs[0]
}

func (s stream) nature() string {
	switch {
	case !s.updating:
		return "events"
	case s.opaque:
		return "results"
	}
	return "rows"
}

// changingSink keys rows by text, which has one spelling. No row gets a null key, which a compacted topic would refuse.
func (g *generator) changingSink(topic string, from stream) sink {
	s := sink{topic: topic, from: from}
	switch {
	case !from.updating:
	case g.oneIn(6) && !unwanted("changes"):
		s.changes = true
	case g.oneIn(2) && (!from.merged || !from.unknownKey): // or it is open which rows share a key
	case g.oneIn(3):
		first := g.atom(from, text)
		second := g.atom(from, text)
		s.key = &expr{"[" + first.text + ", " + second.text + "]", func(r row) (any, error) { return evalAll([]expr{first, second}, r) }}
	default:
		s.key = new(binary(g.atom(from, text), "??", literal("none")))
	}
	return s
}

// lasting returns the steps and sinks that may keep state once every row of the sources is deleted.
func (j *job) lasting() (ids []string) {
	for _, s := range j.steps {
		if s.outputs[0].lasting || s.kind == "lookup" {
			ids = append(ids, s.id)
		}
	}
	for _, s := range j.sinks {
		if s.from.lasting {
			ids = append(ids, "sink."+s.topic, s.changesID())
		}
	}
	return ids
}

// changesID is that of the step `changes`, for a sink that has one.
func (s sink) changesID() string { return s.topic + "_changes" }
