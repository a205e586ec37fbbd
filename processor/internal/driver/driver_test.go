package driver_test

import (
	"errors"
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
type journal struct {
	calls   []string
	refusal error
}

func (*journal) Place(int, []byte, int32) int32 { return 0 }

func (j *journal) Write(int, int32, *record.Message) { j.calls = append(j.calls, "rows") }

func (*journal) ReadOriginals(string, int32, []int64, func(*record.Message)) error { return nil }

func (j *journal) Send(progress driver.Progress) {
	for node, news := range progress.Watermarks {
		j.calls = append(j.calls, fmt.Sprintf("%d watermarks for %s", len(news), node.ID))
	}
}

func (j *journal) Commit() error {
	j.calls = append(j.calls, "commit")
	return j.refusal
}

func (j *journal) Committed(index int, _ bool) {
	j.calls = append(j.calls, fmt.Sprint("committed ", index))
}

// fedTasks returns two source tasks that have each had a turn with one record.
func fedTasks(t *testing.T, out task.Writer) (tasks []*task.Task) {
	plan, err := topology.Parse("job.yaml", []byte(counting))
	if err != nil {
		t.Fatal(err)
	}
	g := graph.Sealed(*plan).Open()
	source := g.Segments[0]
	setup := &task.Setup{
		Graph: g, Sharding: reshard.Sharding{Shards: 1}, Optimize: true, Warnings: task.NewWarnings(g, slog.New(slog.DiscardHandler)),
		Topics: map[string]task.Topic{g.ShuffleTopic(source.Feeds[0]): {MaxBytes: 1 << 20, Before: math.MaxInt32, After: math.MaxInt32}},
	}
	for partition := range int32(2) {
		next, err := task.New(setup, source, partition, nil, task.Unstarted)
		if err != nil {
			t.Fatal(err)
		}
		err = driver.Turn(next, out, now, func() error { return next.Process(&record.Message{Value: []byte(`{"k":"a","t":1700000000000}`)}) })
		if err != nil {
			t.Fatal(err)
		}
		tasks = append(tasks, next)
	}
	return tasks
}

func TestWatermarksFollowRowsAndTasksHearOnlyOfASuccess(t *testing.T) {
	sent := []string{"rows", "rows", "2 watermarks for counts", "commit"}
	for refusal, want := range map[error][]string{
		nil:                  slices.Concat(sent, []string{"committed 0", "committed 1"}),
		errors.New("fenced"): sent,
	} {
		j := &journal{refusal: refusal}
		tasks := fedTasks(t, j)
		for _, next := range tasks {
			if err := driver.LastTurn(next, j, now, func() (int64, error) { return 1, nil }); err != nil {
				t.Fatal(err)
			}
		}
		if err := driver.Commit(tasks, j, j); !errors.Is(err, refusal) || !slices.Equal(j.calls, want) {
			t.Errorf("Commit gave %v after %q, want %v after %q", err, j.calls, refusal, want)
		}
	}
}

func TestACommitWithoutALastTurnIsAViolation(t *testing.T) {
	j := &journal{}
	tasks := fedTasks(t, j)
	defer func() {
		violation, _ := recover().(invariant.Violation)
		if (violation.Rule == invariant.BatchIsWhole) != invariant.Enabled {
			t.Errorf("Commit gave %v, and invariant.Enabled is %v", violation, invariant.Enabled)
		}
	}()
	if err := driver.Commit(tasks, j, j); err != nil {
		t.Fatal(err)
	}
}
