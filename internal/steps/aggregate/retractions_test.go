package aggregate_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
)

// table runs an aggregate that emits retractions, and keeps the rows that stand.
type table struct {
	*steptest.Harness
	rows    map[string]string // the JSON of each, by its packed bytes
	emitted int

	sender step.Sender
	// The next record gets these.
	change record.Change
	offset int64
}

// tableStep gives a table the step's sender, and the table's change and offset to each record.
type tableStep struct {
	step.Queryable
	table *table
}

func (s tableStep) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	env.FirstTask = true
	s.table.sender = s.Queryable.Sender(env, shuffle)
	return s
}

func (s tableStep) Record(r *record.Record) {
	r.Change = s.table.change
	r.Offset = s.table.offset
	s.table.sender.Record(r)
}

func (s tableStep) Flush() { s.table.sender.Flush() }

func startTable(t testing.TB, options string, in step.Mode) *table {
	j := &table{Harness: start(t, options), rows: map[string]string{}}
	adapted := j.Node.Step.(step.Adaptive).WithModes(step.Modes{In: in, Out: step.Retractions})
	j.Node.Step = tableStep{adapted.(step.Queryable), j}
	j.Format = j.take
	j.Restart(nil)
	return j
}

func (j *table) take(r *record.Record) string {
	packed := string(r.Pack(nil))
	json := string(r.AppendJSON(nil))
	j.emitted++
	if _, stands := j.rows[packed]; stands != r.Change.Retract {
		j.Errorf("%+v of %s at %d, where these stand: %s", r.Change, json, r.Time, j.standing())
	}
	if r.Change.Retract {
		delete(j.rows, packed)
		return "-" + json
	}
	j.rows[packed] = json
	return "+" + json
}

func (j *table) standing() []string { return slices.Sorted(maps.Values(j.rows)) }

// crash ends a batch in the middle of an epoch, and starts the operators again.
func (j *table) crash() {
	j.Helper()
	before := j.emitted
	j.sender.Flush()
	if err := j.Receiver.Flush(); err != nil || j.emitted != before {
		j.Fatalf("a flush has emitted %d records, with the error %v", j.emitted-before, err)
	}
	j.Restart(nil)
}

// wantReplay checks that a replay of the state gives the very rows that stand.
func (j *table) wantReplay() {
	j.Helper()
	var keys [][]byte
	j.Scan(nil, nil, func(key, _ []byte) bool {
		keys = append(keys, slices.Clone(key))
		return true
	})
	stood := j.rows
	j.rows = map[string]string{}
	replayer := j.Receiver.(interface {
		Replay(key, value, from []byte) ([]byte, error)
	})
	for _, key := range append(keys, nil) {
		if _, err := replayer.Replay(key, j.Get(key), nil); err != nil {
			j.Fatal(err)
		}
	}
	j.Out = nil
	if !maps.Equal(j.rows, stood) {
		j.Fatalf("a replay gives %s for %s", j.standing(), slices.Sorted(maps.Values(stood)))
	}
}

func TestRetractionsLeaveTheRowsThatUpsertsDo(t *testing.T) {
	for _, options := range []string{
		"", "ttl: 12ms,", "window: {tumbling: 7ms}, emit: updates,", "window: {hopping: 23ms, every: 3ms}, emit: updates,",
	} {
		for seed := range uint64(3) {
			compareWithUpserts(t, options+" by: k, fields: "+everyFunction, seed)
		}
	}
}

func compareWithUpserts(t *testing.T, options string, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 5))
	j := startTable(t, options, step.AppendOnly)
	upserts := start(t, options)
	latest := map[string]string{}
	upserts.Format = func(r *record.Record) string {
		json := string(r.AppendJSON(nil))
		row, _, _ := strings.Cut(json, `"r"`)
		if !upserts.Node.Traits.Windowed {
			row = string(r.RawKey)
		}
		latest[row] = json
		if r.Tombstone {
			delete(latest, row)
		}
		return ""
	}
	for now := range int64(200) {
		time := now - random.Int64N(10)
		value := fmt.Sprintf(`{"k":%d,"v":%d}`, random.IntN(5), random.IntN(12))
		j.offset = now
		j.Carried = j.Watermark()
		upserts.Carried = j.Carried
		j.Add(time, value)
		upserts.Add(time, value)
		switch random.IntN(12) {
		case 0:
			j.crash()
			upserts.EndBatch(record.NoTime)
		case 1:
			j.EndBatch(now - 5)
			upserts.EndBatch(now - 5)
			if want := slices.Sorted(maps.Values(latest)); !slices.Equal(j.standing(), want) || j.Entries() != upserts.Entries() {
				t.Fatalf("%s, seed %d: %d entries for %d\n got %s\nwant %s", options, seed, j.Entries(), upserts.Entries(), j.standing(), want)
			}
			if !j.Node.Traits.Windowed {
				j.wantReplay()
			}
		}
	}
	j.EndBatch(1000)
	if j.Node.Traits.Timed {
		j.WantNothingKept()
	}
}

func TestAGroupThatExpiresShowsItsLastResult(t *testing.T) {
	j := startTable(t, "ttl: 10ms, fields: {n: count()}", step.AppendOnly)
	j.Add(0, "{}")
	j.Want(0, `+{"n":1}`)
	j.Add(1, "{}")
	j.Want(11, `-{"n":1} +{"n":2} -{"n":2}`)
	j.WantNothingKept()
}

func TestAResultThatFailsIsRetracted(t *testing.T) {
	for _, in := range []step.Mode{step.AppendOnly, step.Retractions} {
		j := startTable(t, "fields: {r: 6 / sum(v)}", in)
		j.Add(0, `{"v":2}`)
		j.Want(0, `+{"r":3.0}`)
		j.Add(1, `{"v":-2}`)
		if got := j.EndBatch(0); !strings.HasPrefix(got, `-{"r":3.0} eval: r: `) {
			t.Errorf("%v: got %s", in, got)
		}
		j.Add(2, `{"v":3}`)
		j.Want(0, `+{"r":2.0}`)
	}
}
