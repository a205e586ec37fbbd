package refmodel

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// row is a record between two steps. A watermark of zero is before every time.
type row struct {
	fields    object
	tombstone bool
	key       []byte
	time      int64
	finer     float64  // the part of its time that is less than a millisecond
	watermark int64    // of its partition, just before it was read
	due       int64    // the watermark that brings it out
	from      *message // nil for the result of a group
	result    bool
	update    bool // it is from an updating aggregate
	shuffled  bool
	pruned    bool
	origin    string // its source, or the step whose result it is
	inside    string // where it failed in the body of a loop: what that step adds to the loop's id
	place     []any  // its group, and then its place in each exploded list
}

// asResult is a row that a step gives a new place in event time, and that is never late.
func (r row) asResult(step string, place []any) row {
	r.origin = step
	r.place = place
	r.result = true
	r.shuffled = true
	r.watermark = 0
	return r
}

func byEventTime(a, b row) int {
	c := cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.finer, b.finer), cmp.Compare(a.origin, b.origin))
	if c == 0 && !a.result {
		c = cmp.Or(a.from.partition-b.from.partition, a.from.offset-b.from.offset)
	}
	return cmp.Or(c, slices.CompareFunc(a.place, b.place, order))
}

// outcome is all that a job gives once its windows are closed.
type outcome struct {
	lines []string
	// settled are the lines that must be there even while windows are open.
	settled   []string
	watermark int64 // the least of all partitions
	features  tally
}

func (o *outcome) add(r row, line string, updating bool) {
	o.lines = append(o.lines, line)
	if !updating && r.due <= o.watermark {
		o.settled = append(o.settled, line)
		if r.due > 0 {
			o.features["closed by a watermark"]++
		}
	}
}

// mostRows keeps a trial quick.
const mostRows = 8000

// evaluate runs each step once, over all of its input. It gives up, with nil, on a stream of more than mostRows.
func (j *job) evaluate(input []*message) *outcome {
	o := &outcome{watermark: math.MaxInt64, features: tally{}}
	failAt := func(s *step) failer {
		return func(r row, reason string) {
			if !j.skipErrors {
				o.addLetter(r, s, reason)
			}
		}
	}
	streams := map[string][]row{}
	for _, s := range j.sources {
		for partition := range s.partitions {
			rows, watermark := s.read(input, partition, failAt(&step{id: s.name, label: "source"}))
			streams[s.name] = append(streams[s.name], rows...)
			o.watermark = min(o.watermark, watermark)
		}
	}
	readers := tally{}
	for _, s := range j.steps {
		var in []row
		for _, name := range s.from {
			in = append(in, streams[name]...)
			readers[name] = readers[name] + 1
			if readers[name] > 1 && len(streams[name]) > 0 {
				o.features["fan-out"]++
			}
		}
		for i, rows := range s.apply(in, streams, failAt(s)) {
			streams[s.outputs[i].name()] = rows
			if len(rows) > mostRows {
				return nil
			}
			for _, feature := range s.features {
				o.features[feature] += len(rows)
			}
		}
	}
	for _, s := range j.sinks {
		for _, r := range streams[s.from.name()] {
			o.add(r, s.write(r, o.features).String(), s.from.updating)
		}
	}
	return o
}

// apply returns the rows of each of the step's outputs. streams has those of its second input.
func (s *step) apply(in []row, streams map[string][]row, fail failer) [][]row {
	if s.with != nil {
		return [][]row{s.pair(in, streams[s.with.name()], fail)}
	}
	return s.run(in, fail)
}

func (s *source) read(input []*message, partition int, fail failer) (rows []row, watermark int64) {
	for _, m := range input {
		if m.source != s || m.partition != partition {
			continue
		}
		r := row{fields: m.fields, tombstone: m.value == nil, key: m.key, time: m.timestamp, watermark: watermark, from: m, origin: s.name}
		t, readable := m.fields.get("t").(float64)
		if s.timed && readable {
			r.time = int64(t)
			r.finer = t - float64(r.time)
		}
		switch {
		case r.tombstone && s.timed: // it has no time to move the watermark with
			rows = append(rows, r)
		case !r.tombstone && m.fields == nil:
			fail(r, "decode")
		case s.timed && !readable:
			fail(r, "time")
		case r.time == farFuture:
			fail(r, "future")
		default:
			rows = append(rows, r)
			watermark = max(watermark, r.time-s.grace)
		}
	}
	return rows, watermark
}

func (s sink) keyOf(r row) []byte {
	key := r.key
	if s.key != nil {
		value, _ := s.key.eval(r) // none that can fail is generated
		key = keyOf(value)
	}
	if r.update && key == nil { // no text that is generated spells null
		return []byte("null")
	}
	return key
}

func (s sink) write(r row, features tally) output {
	out := output{topic: s.topic, key: s.keyOf(r), value: formatValue(r.fields)}
	if s.key != nil {
		features["sink key"]++
	}
	if r.tombstone {
		out.value = verbatim(nil)
		features["tombstone"]++
	}
	if s.timestamped {
		out.timestamp = r.time
	}
	out.headers = r.headers()
	return out
}

func (r row) headers() []string {
	if r.from == nil || r.from.header == "" {
		return nil
	}
	return []string{"h=" + r.from.header}
}

const deadLetters = jobName + ".dead-letters"

// addLetter gives a dead letter the message's bytes, or for a step's result the row as the step saw it.
func (o *outcome) addLetter(r row, s *step, reason string) {
	out := output{topic: deadLetters, key: r.key, value: formatValue(r.fields), headers: append(r.headers(), "weir-reason="+reason, "weir-step="+s.id+r.inside)}
	o.features.add(tally{reason + " letter": 1, reason + " letter of " + s.label: 1})
	if m := r.from; m != nil {
		out.headers = append(out.headers, "weir-topic="+m.source.name, fmt.Sprint("weir-partition=", m.partition), fmt.Sprint("weir-offset=", m.offset))
		if !r.result {
			out.value = s.formatDeadLetter(m.value)
		}
		if !r.result && r.shuffled {
			o.features["original from behind a shuffle"]++
		}
	}
	o.add(r, out.String(), false)
}

// formatDeadLetter holds a letter to its very bytes, unless the step may have written them anew.
func (s *step) formatDeadLetter(value []byte) string {
	if !s.behind && !s.shuffles {
		return verbatim(value)
	}
	if fields, err := parseObject(value); err == nil {
		return formatValue(fields)
	}
	return verbatim(value)
}

// output is what is compared of a record that was written.
type output struct {
	topic     string
	key       []byte
	value     string
	headers   []string
	timestamp int64 // zero where it is the time of writing
}

func (o output) String() string {
	return fmt.Sprintf("%s %s key=%s %v time=%d", o.topic, o.value, verbatim(o.key), slices.Sorted(slices.Values(o.headers)), o.timestamp)
}

func verbatim(b []byte) string {
	if b == nil {
		return "none"
	}
	return "`" + string(b) + "`"
}

// tally counts what has happened, by name.
type tally map[string]int

func (t tally) add(other tally) {
	for name, n := range other {
		t[name] += n
	}
}
