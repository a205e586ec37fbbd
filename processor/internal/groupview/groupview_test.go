package groupview

import (
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/scale"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/processor/internal/watermark"
)

func at(topic string, n int32) group.Partition { return group.Partition{Topic: topic, Number: n} }

func commit(offset int64, p task.Position) Commit { return Commit{offset, OffsetMetadata{Position: p}} }

func TestRunEndsWhenEveryTaskHasEndedIt(t *testing.T) {
	segments := []group.Segment{{Topic: "in", Tasks: 2}}
	view := View{at("in", 0): commit(0, task.Position{Ended: 7})}
	if view.RunEnded(segments, 7) {
		t.Error("it ended although a task has no commit")
	}
	view[at("in", 1)] = commit(0, task.Position{Ended: 7})
	if !view.RunEnded(segments, 7) || view.RunEnded(segments, 9) {
		t.Error("want run 7 to have ended, and no other")
	}
}

func TestFloorWaitsForEveryShard(t *testing.T) {
	view := View{at("s", 0): commit(10, task.Position{Watermark: 500}), at("s", 1): commit(20, task.Position{Watermark: 300})}
	if floor, found := view.Floor(map[group.Partition]int64{at("s", 0): 10, at("s", 1): 15}); !found || floor != 500 {
		t.Errorf("got %d, %v; want 500", floor, found)
	}
	for _, offsets := range []map[group.Partition]int64{{at("s", 0): 10, at("s", 1): 21}, {at("s", 2): 0}} {
		if _, found := view.Floor(offsets); found {
			t.Errorf("found a floor before %v were committed", offsets)
		}
	}
}

func TestEachPhaseOfAMoveWaitsForShardsThatRetire(t *testing.T) {
	copying := reshard.Sharding{Shards: 2, Epoch: 1}.Begin(1, []string{"s"})
	copied := task.Position{Finished: 2, Moving: task.Moving{Epoch: 3, Phase: reshard.Copied}}
	for name, c := range map[string]struct {
		sharding     reshard.Sharding
		behind, done task.Position
	}{
		"still copying":      {copying, task.Position{Finished: 2, Moving: task.Moving{Epoch: 3, Phase: reshard.Copying}}, copied},
		"copied in the past": {copying, task.Position{Finished: 2, Moving: task.Moving{Epoch: 1, Phase: reshard.Copied}}, copied},
		"handing over":       {copying.Next(), copied, task.Position{Finished: 3}},
	} {
		view := View{at("s", 0): commit(0, c.done), at("s", 1): commit(0, c.behind)}
		if view.ShardingDone(c.sharding) {
			t.Errorf("%s: it is done without the second shard", name)
		}
		view[at("s", 1)] = view[at("s", 0)]
		if !view.ShardingDone(c.sharding) {
			t.Errorf("%s: it is not done with both", name)
		}
	}
}

func TestTableLeft(t *testing.T) {
	for name, c := range map[string]struct {
		commit  Commit
		run     *group.Run
		lookups uint32
		want    int64
	}{
		"partly read":       {commit: commit(60, task.Position{}), want: 40},
		"past the end":      {commit: commit(120, task.Position{}), want: 0},
		"a run ends sooner": {commit: commit(60, task.Position{}), run: &group.Run{Ends: map[string][]int64{"t": {70}}}, want: 10},
		"a new lookup":      {commit: commit(100, task.Position{}), lookups: 1, want: 100},
		"a later sharding":  {commit: commit(100, task.Position{Epoch: 1}), want: 100},
		"deletes are due":   {commit: commit(100, task.Position{Table: task.TableRead{SweepDue: true}}), want: 1},
	} {
		if got := (View{at("t", 0): c.commit}).TableLeft("t", []int64{100}, c.run, c.lookups, 0); got != c.want {
			t.Errorf("%s: %d offsets are left, want %d", name, got, c.want)
		}
	}
}

func TestSkewPressure(t *testing.T) {
	segments := []group.Segment{{Name: "views", Topic: "in", Tasks: 1}, {Name: "counts", Topic: "s", Tasks: 2}}
	for name, c := range map[string]struct {
		shard OffsetMetadata
		want  bool
	}{
		"within the budget": {OffsetMetadata{Bytes: 50}, false},
		"over it together":  {OffsetMetadata{Bytes: 51}, true},
		"behind":            {OffsetMetadata{Behind: true}, true},
	} {
		source := OffsetMetadata{Position: task.Position{Watermark: 9}, Behind: true}
		view := View{at("in", 0): {0, source}, at("s", 0): {0, c.shard}, at("s", 1): {0, c.shard}}
		readings, pressure := view.Skew(segments, map[string]bool{"views": true}, "counts", 100)
		if pressure != c.want || !slices.Equal(readings, []watermark.Reading{{Watermark: 9, Behind: true}}) {
			t.Errorf("%s: got %v and pressure %v", name, readings, pressure)
		}
	}
}

func TestLoadLeavesOutRetiredPartitions(t *testing.T) {
	view := View{
		at("s", 0): {5, OffsetMetadata{CPU: CPUTime{Since: 1, Micros: 2000, Workers: 2}}},
		at("s", 1): {6, OffsetMetadata{CPU: CPUTime{Since: 1, Workers: 8}}},
	}
	reading := scale.Reading{Segments: make([]scale.Segment, 1)}
	view.AddLoad(&reading, []group.Segment{{Topic: "s", Tasks: 2}}, map[string][]int64{"s": {10, 11, 12}})
	want := []scale.Task{{Since: 1, Busy: 2 * time.Millisecond, Offset: 5, End: 10}, {Since: 1, Offset: 6, End: 11}}
	if reading.Workers != 2 || !slices.Equal(reading.Segments[0].Tasks, want) {
		t.Errorf("got %+v, want 2 workers and %+v", reading, want)
	}
}

func TestMetadataKeepsItsStoredKeys(t *testing.T) {
	got, err := ParseMetadata(at("in", 0), `{"version":1,"pace":{"interval_ms":5},"effort":{"busy_us":7}}`)
	if err != nil || got.Batching.IntervalMS != 5 || got.CPU.Micros != 7 || got.Floor != task.UnknownFloor {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, foreign := range []string{`{"version":2}`, "another program's"} {
		if _, err := ParseMetadata(at("in", 0), foreign); err == nil {
			t.Errorf("%s was accepted", foreign)
		}
	}
}
