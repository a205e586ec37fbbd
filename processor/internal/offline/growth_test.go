package offline

import (
	"flag"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

var (
	larger = flag.Int("larger", 10, "how many times the usual size BenchmarkGrowth's second size is")
	budget = flag.Int64("state-memory", defaultMemory>>20, "BenchmarkGrowth's memory for state, in MiB")
)

const (
	usual    = 10_000            // the size, in milliseconds
	perBatch = 10_000            // records, and 100 ms of the engine's clock
	firstMs  = 1_700_000_000_000 // the event time of the first record; each further one is 1 ms later
	fields   = "fields: {n: count(), most: max(v)}"
)

// load is a step whose state grows with one size. Since a record comes every millisecond, a duration is also a number
// of records.
type load struct {
	name    string
	step    string // with the size as a duration
	waits   bool   // the size is also the grace
	key     func(i int) int
	spacing int // above 1, only one millisecond in so many has a record
}

func hundredKeys(i int) int { return i % 100 }
func ownKey(i int) int      { return i }
func keyPerPair(i int) int  { return i / 2 }

// The sparse loads give each record a group of its own, and so a result in every window that it is part of.
var loads = []load{
	{name: "tumbling", step: "aggregate: {by: k, window: {tumbling: %s}, " + fields + "}", key: hundredKeys},
	{name: "tumbling_sparse", step: "aggregate: {by: k, window: {tumbling: %s}, " + fields + "}", key: ownKey},
	{name: "sliding", step: "aggregate: {by: k, window: {sliding: %s}, " + fields + "}", key: hundredKeys},
	{name: "hopping", step: "aggregate: {by: k, window: {hopping: %s, every: 1s}, " + fields + "}", key: hundredKeys},
	{name: "hopping_sparse", step: "aggregate: {by: k, window: {hopping: %s, every: 1s}, " + fields + "}", key: ownKey, spacing: 100},
	{name: "top", step: "top: {by: k, window: {hopping: %s, every: 1s}, n: 3, highest: v}", key: hundredKeys},
	{name: "top_sparse", step: "top: {by: k, window: {hopping: %s, every: 1s}, n: 3, highest: v}", key: ownKey, spacing: 100},
	{name: "sessions", step: "aggregate: {by: k, window: {session: %s}, " + fields + "}", key: ownKey},
	{name: "timers", step: "use: alarm, by: k, params: {after: %s}", key: ownKey},
	{name: "dedupe", step: "dedupe: {by: k, within: %s}", key: ownKey},
	{name: "join", step: "join: {with: sides.odd, key: k, within: %s, as: other, type: left}, from: sides.even", key: keyPerPair},
	{name: "match", step: "match: {by: k, within: %s, sequence: [{as: a, when: v < 100}, {as: b, when: v >= 500}]}", key: hundredKeys, waits: true},
}

// alarm emits a group a while after its last record.
type alarm struct{ After time.Duration }

func (a alarm) Process(c operator.Context, r operator.Record) error {
	c.SetTimer("alarm", r.Time().Add(a.After))
	return nil
}

func (alarm) Timer(c operator.Context, _ string, r operator.Record) error {
	c.Emit(r)
	return nil
}

// loaded is an engine under a load.
type loaded struct {
	testing.TB
	load
	engine           *Engine
	input            *Input
	message          record.Message
	elapsed          int // milliseconds of event time
	records, results int
}

func (l load) start(t testing.TB, size int, o Options) *loaded {
	r := &loaded{TB: t, load: l}
	length := fmt.Sprint(size, "ms")
	grace := "0s"
	if l.waits {
		grace = length
	}
	before := "filter: k >= 0" // a record with a negative key only moves time
	if l.name == "join" {
		before = "id: sides, route: {even: k >= 0 and t % 2 == 0, odd: k >= 0}"
	}
	file := fmt.Sprintf("{name: app, sources: {in: {time: t, grace: %s, idle_after: never}}, steps: [{%s}, {id: grows, %s}], sinks: [{topic: out}]}",
		grace, before, fmt.Sprintf(l.step, length))
	plan, err := topology.Parse("app.yaml", []byte(file), operator.Define("alarm", func(a alarm) (operator.Operator, error) { return a, nil }))
	r.must(err)
	o.Clock = time.UnixMilli(2 * firstMs)
	o.Output = func(topic string, _ int32, m *record.Message) {
		r.results++
		if topic != "out" {
			t.Fatalf("there is a dead letter: %s, %s", m.Value, m.Headers)
		}
	}
	r.engine, err = Open(graph.Sealed(*plan).Open(), o)
	r.must(err)
	t.Cleanup(func() { r.must(r.engine.Close()) })
	r.input = r.engine.Input("in")
	return r
}

func (r *loaded) must(err error) {
	if err != nil {
		r.Fatal(err)
	}
}

func (r *loaded) send(key int) {
	v := strconv.AppendInt(append(r.message.Value[:0], `{"k":`...), int64(key), 10)
	v = strconv.AppendInt(append(v, `,"t":`...), firstMs+int64(r.elapsed), 10)
	v = strconv.AppendUint(append(v, `,"v":`...), uint64(r.records)*0x9e3779b97f4a7c15>>32%1000, 10)
	r.message.Value = append(v, '}')
	r.must(r.input.Feed(0, &r.message))
}

func (r *loaded) endBatch() { r.must(r.engine.SetClock(r.engine.now.Add(100 * time.Millisecond))) }

// feed sends the records of so many milliseconds.
func (r *loaded) feed(span int) {
	for end := r.elapsed + span; r.elapsed < end; r.elapsed += max(r.spacing, 1) {
		r.send(r.key(r.records))
		r.records++
		if r.records%perBatch == 0 {
			r.endBatch()
		}
	}
	r.endBatch()
}

func (r *loaded) passTime() {
	r.elapsed += 1 << 30
	r.send(-1)
	r.endBatch()
}

// held counts the step's entries, and a timer for each shard that has any. The task's own entries, of which there are
// a few for each shard, start with a slot that no key has.
func (r *loaded) held() (n int) {
	for _, gr := range r.engine.groups {
		for _, runner := range gr.runners {
			for _, shard := range runner.shards {
				shard.Scan(nil, nil, func(key, _ []byte) bool {
					if key[0] != 0xff || key[1] != 0xff {
						n++
					}
					return true
				})
				if _, _, ok := shard.NextTimer(); ok {
					n++
				}
				r.must(shard.Err())
			}
		}
	}
	return n
}

// BenchmarkGrowth times a step that is in its steady state: for each record that comes, an old one expires. A round is
// as long at either size, and holds whole windows, so that work which comes in bursts is counted.
func BenchmarkGrowth(b *testing.B) {
	for _, l := range loads {
		for _, times := range []int{1, *larger} {
			b.Run(fmt.Sprintf("%s/%dx", l.name, times), func(b *testing.B) {
				r := l.start(b, usual*times, Options{StateDir: b.TempDir(), Memory: *budget << 20})
				r.feed(2 * usual * times)
				records := r.records
				results := r.results
				for b.Loop() {
					r.feed(usual * *larger)
				}
				spent := float64(b.Elapsed().Nanoseconds())
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(spent/float64(r.records-records), "ns/record")
				b.ReportMetric(spent/float64(r.results-results), "ns/result")
				b.ReportMetric(float64(r.held()), "held")
				r.passTime()
				b.ReportMetric(float64(r.held()), "left")
			})
		}
	}
}

func TestStateIsFreedAsTimePasses(t *testing.T) {
	for _, l := range loads {
		t.Run(l.name, func(t *testing.T) {
			const size = 2000
			r := l.start(t, size, Options{Memory: 2 << 20})
			r.feed(3*size + size/2)
			early := r.held()
			r.feed(4 * size)
			later := r.held()
			r.passTime()
			if left := r.held(); early == 0 || later > early*3/2 || left != 0 || r.results == 0 {
				t.Errorf("state had %d entries, then %d, and in the end %d; there were %d results", early, later, left, r.results)
			}
		})
	}
}
