package processor_test

import (
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	compacted       = map[string]*string{"cleanup.policy": new("compact")}
	eagerCompaction = []string{"delete.retention.ms=0", "segment.ms=100", "min.cleanable.dirty.ratio=0"}
)

// newCompactingJob also returns what makes the cluster in memory compact its logs. Kafka does so by itself.
func newCompactingJob(t *testing.T, file string) (j *job, compact func()) {
	if os.Getenv("WEIR_TEST_BROKERS") != "" {
		return newJob(t, 1, file), func() {}
	}
	j, fake := newFakeJob(t, 1, file)
	return j, fake.Compact
}

// awaitTombstonesGone calls step until compaction has left no tombstone in a topic. On Kafka, step must write to the
// topic, since the cleaner spares the newest segment.
func (j *job) awaitTombstonesGone(short string, step func()) {
	j.Helper()
	j.await("compaction to remove the tombstones", func() bool {
		step()
		return !slices.ContainsFunc(j.read(short), func(r *kgo.Record) bool { return r.Value == nil })
	})
}

func TestACopyThatMissedATombstoneIsNotUsed(t *testing.T) {
	j, compact := newCompactingJob(t, "shards: 1"+counting("", windows)[len("\nshards: 2"):])
	old := j.config.StateDir
	j.send(0, at("a", 1))
	j.drain()

	j.configure(changelog, eagerCompaction...)
	j.moveElsewhere()
	in := j.start()
	j.send(0, at("b", 20))
	j.awaitResult("a@0=1")
	j.awaitTombstonesGone(changelog, func() {
		j.send(0, at("b", 20))
		j.awaitCommit()
		j.awaitSettled("counts/0")
		compact()
	})
	in.stop()
	j.configure(changelog, "delete.retention.ms=86400000")

	j.config.StateDir = old
	j.finish()
	results := j.results()
	if len(results) != 2 || results[0] != "a@0=1" {
		t.Errorf("the results are %q, want one window of a and one of b", results)
	}
}

// deleteUnseen deletes the table's row a and changes b, and returns once compaction has removed the tombstone.
func (j *job) deleteUnseen(compact func()) {
	j.configure("rows", eagerCompaction...)
	j.produce(j.client, j.row(0, "a", ""), j.row(0, "b", `{"v":"new"}`))
	j.awaitTombstonesGone("rows", func() {
		j.produce(j.client, j.row(0, "filler", `{}`))
		compact()
	})
	j.configure("rows", "delete.retention.ms=86400000")
}

func (j *job) createTable() {
	j.create("rows", 2, compacted)
	j.produce(j.client, j.row(0, "kept", `{"v":1}`), j.row(0, "a", `{"v":2}`), j.row(0, "b", `{"v":3}`), j.row(0, "x", `{broken`), j.row(1, "other", `{"v":4}`))
}

func (j *job) wantTableWithoutTheDeletedRow() {
	j.Helper()
	before := len(j.values())
	j.send(0, `{"k":"a"}`, `{"k":"b"}`, `{"k":"kept"}`, `{"k":"other"}`)
	j.drain()
	values := j.values()
	for _, want := range []string{`{"k":"a","v":null}`, `{"k":"b","v":"new"}`, `{"k":"kept","v":1}`, `{"k":"other","v":4}`} {
		if !slices.Contains(values, want) || len(values) != before+4 {
			j.Fatalf("the sink has %q, want four more records than %d, with %s", values, before, want)
		}
	}
	j.wantLetters("decode {broken")
}

func TestATableLosesARowThatWasDeletedDuringALongStop(t *testing.T) {
	t.Parallel()
	for _, table := range []string{"table: true", "table: true, key: lower($key)", "table: global", "table: global, key: lower($key)"} {
		t.Run(table, func(t *testing.T) {
			j, compact := newCompactingJob(t, looking(table, ""))
			j.createTable()
			j.drain()
			j.deleteUnseen(compact)
			j.wantTableWithoutTheDeletedRow()
		})
	}
}

func TestATableLosesARowThatWasDeletedWhileItsInstanceWasCutOff(t *testing.T) {
	eachTable(t, func(t *testing.T, table string) {
		j, fake := newFakeJob(t, 1, looking(table, ""))
		j.createTable()
		in := j.start()
		j.send(0, `{"k":"a"}`)
		j.await("the first result", func() bool { return len(j.values()) == 1 })

		var cutOff, noticed atomic.Bool
		cutOff.Store(true)
		fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			fetch := request.(*kmsg.FetchRequest)
			if !cutOff.Load() || fetch.MaxWaitMillis == readWait {
				return nil, nil, false
			}
			fake.KeepControl()
			noticed.Store(true)
			response := fetch.ResponseKind().(*kmsg.FetchResponse)
			response.ErrorCode = kerr.ReplicaNotAvailable.Code
			return response, nil, true
		})
		j.await("the instance to be cut off", noticed.Load)
		j.deleteUnseen(fake.Compact)
		cutOff.Store(false)

		j.await("the row to be gone", func() bool {
			j.send(0, `{"k":"a"}`)
			return slices.Contains(j.values(), `{"k":"a","v":null}`)
		})
		j.awaitCommit()
		in.stop()
		j.wantTableWithoutTheDeletedRow()
	})
}

// readWait is the MaxWaitMillis of job.read's fetches, and of none of weir's.
const readWait = 20
