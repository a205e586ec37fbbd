package driver_test

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/driver"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/topology"
)

const counting = `name: job
sources: {in: {time: t, grace: 0s}}
steps: [{id: counts, aggregate: {by: k, window: {tumbling: 1s}, fields: {n: count()}}}]
sinks: [{topic: out}]`

var now = time.UnixMilli(1800000000000)

// journal is a Writer and a Transaction that notes what it is asked to do.
type journal struct{ calls []string }

func (*journal) Place(int, []byte, int32) int32 { return 0 }

func (j *journal) Write(int, int32, *record.Message) { j.calls = append(j.calls, "rows") }

func (*journal) ReadOriginals(string, int32, []int64, func(*record.Message)) error { return nil }

func (j *journal) Send(progress driver.Progress) {
	for node, news := range progress.Watermarks {
		j.calls = append(j.calls, fmt.Sprintf("%d watermarks for %s", len(news), node.ID))
	}
}

// fedTasks returns two source tasks that have each had a turn with one record.
func fedTasks(t *testing.T, out task.Writer) (tasks []*task.Task) {
	plan, err := topology.Parse("job.yaml", []byte(counting))
	if err != nil {
		t.Fatal(err)
	}
	g := graph.Sealed(*plan).Open()
	source := g.Segments[0]
	topic := task.Topic{MaxBytes: 1 << 20, Before: math.MaxInt32, After: math.MaxInt32}
	setup := &task.Setup{
		Graph: g, Sharding: reshard.Sharding{Shards: 1}, Optimize: true, Warnings: task.NewWarnings(g, slog.New(slog.DiscardHandler)),
		Meter:  task.NewMeter(g),
		Topics: map[string]task.Topic{g.ShuffleTopic(source.Feeds[0]): topic, g.DeadLetterTopic(): topic},
	}
	for partition := range int32(2) {
		next, err := task.New(setup, source, partition, nil, task.Unstarted)
		if err != nil {
			t.Fatal(err)
		}
		feed(t, next, out, `{"k":"a","t":1700000000000}`)
		tasks = append(tasks, next)
	}
	return tasks
}

func feed(t *testing.T, to *task.Task, out task.Writer, value string) {
	if err := driver.Turn(to, out, now, func() error { return to.Process(&record.Message{Value: []byte(value)}) }); err != nil {
		t.Fatal(err)
	}
}

func endBatch(t *testing.T, tasks []*task.Task, j *journal) {
	for _, next := range tasks {
		if err := driver.LastTurn(next, j, now, func() (int64, error) { return 1, nil }); err != nil {
			t.Fatal(err)
		}
	}
	if err := driver.Seal(tasks, j, j); err != nil {
		t.Fatal(err)
	}
}

func TestWatermarksFollowRows(t *testing.T) {
	j := &journal{}
	endBatch(t, fedTasks(t, j), j)
	if want := []string{"rows", "rows", "2 watermarks for counts"}; !slices.Equal(j.calls, want) {
		t.Errorf("the batch has %q, want %q", j.calls, want)
	}
}

func TestACommitCountsOnlyItsOwnBatch(t *testing.T) {
	j := &journal{}
	tasks := fedTasks(t, j)[:1]
	first := tasks[0]
	want := func(when string, read int64, deadLetters int) {
		t.Helper()
		if first.Meter.Read() != read || len(first.Meter.DeadLetters()) != deadLetters {
			t.Errorf("%s, %d records and %d dead letters count, want %d and %d", when, first.Meter.Read(), len(first.Meter.DeadLetters()), read, deadLetters)
		}
	}
	endBatch(t, tasks, j)
	feed(t, first, j, "not JSON")
	want("before a commit", 0, 0)
	first.Committed()
	want("after the first commit", 1, 0)
	endBatch(t, tasks, j)
	first.Committed()
	want("after the second", 2, 1)
}

func TestACommitWithoutALastTurnIsAViolation(t *testing.T) {
	j := &journal{}
	tasks := fedTasks(t, j)
	defer func() {
		violation, _ := recover().(invariant.Violation)
		if (violation.Rule == invariant.BatchIsWhole) != invariant.Enabled {
			t.Errorf("Seal gave %v, and invariant.Enabled is %v", violation, invariant.Enabled)
		}
	}()
	if err := driver.Seal(tasks, j, j); err != nil {
		t.Fatal(err)
	}
}
