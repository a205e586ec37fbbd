package stored

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/steps"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// results spells all that the sinks and dead letters hold, sorted. Of the updates of a key, only the last is promised,
// and a key that ends in a tombstone need not have had a row at all.
func (b *broker) results() (all []string) {
	now := fixture{Topics: b.dump()}
	last := map[string]string{}
	for _, topic := range []string{"results", "updates", "tables", name + ".dead-letters"} {
		now.edit(topic, func(p *partition) {
			for _, m := range p.Records {
				delete(m.Headers, "weir-error") // its wording may change
				switch line := fmt.Sprintf("%s %s %s %v", topic, m.Key, m.Value, m.Headers); {
				case topic != "updates" && topic != "tables":
					all = append(all, line)
				case m.Value == nil:
					delete(last, topic+string(m.Key))
				default:
					last[topic+string(m.Key)] = line
				}
			}
		})
	}
	return slices.Sorted(slices.Values(slices.AppendSeq(all, maps.Values(last))))
}

// uninterrupted returns the results of one run over all of a fixture's input.
func uninterrupted(t *testing.T, folder string) []string {
	f := readFixture(t, folder)
	plan := f.plan(t)
	f.Topics = slices.DeleteFunc(f.Topics, func(topic *topic) bool {
		return !slices.ContainsFunc(graph.Sealed(*plan).Open().Sources, func(s *graph.Source) bool { return s.Topic == topic.Name })
	})
	f.edit("*", func(p *partition) { p.Committed = nil })
	b := load(t, f)
	b.send(f.Rest)
	check(t, b.finish(plan))
	return b.results()
}

func TestStoppedJobsGoOn(t *testing.T) {
	t.Parallel()
	for _, folder := range must(filepath.Glob("testdata/v[0-9]*"))(t) {
		want := uninterrupted(t, folder)
		if len(want) < 200 {
			t.Fatalf("%s gives only %d results", folder, len(want))
		}
		for _, from := range []string{"state directory", "changelogs"} {
			t.Run(filepath.Base(folder)+" from "+from, func(t *testing.T) {
				f := readFixture(t, folder)
				dir := ""
				if from == "state directory" {
					dir = f.stateDir(t)
					f.edit("*.changelog", func(p *partition) { // so that a restore cannot stand in for the directory
						for _, m := range p.allButLast() {
							m.Key = []byte("must not be replayed")
						}
					})
				}
				b := load(t, f)
				b.config.StateDir = dir
				b.send(f.Rest)
				check(t, b.finish(f.plan(t)))
				if got := b.results(); !slices.Equal(got, want) {
					t.Errorf("%d results, and an uninterrupted run has %d\nonly here:\n%s\nonly there:\n%s", len(got), len(want), without(got, want), without(want, got))
				}
			})
		}
	}
}

func without(lines, others []string) string {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	return strings.Join(lines[:min(len(lines), 5)], "\n")
}

// Two releases can meet in a group, so they must read each other's claims and agree on the job. Only the version at the
// end of the plan's digest may differ, unless this weir adds steps to the job.
func TestSubscriptionsAndAssignmentsAgree(t *testing.T) {
	t.Parallel()
	for _, folder := range must(filepath.Glob("testdata/v[0-9]*"))(t) {
		f := readFixture(t, folder)
		b := load(t, f)
		b.config.StateDir = f.stateDir(t)
		b.config.ShutdownTimeout = 0
		claim, grant, stop := b.serve(f.plan(t))
		stop()
		then := must(group.ReadSubscription(f.Claim))(t)
		now := must(group.ReadSubscription(claim))(t)
		granted := must(group.ReadAssignment(f.Grant))(t)
		regranted := must(group.ReadAssignment(grant))(t)
		if folder != current && len(now.Segments) > len(then.Segments) {
			lost := slices.DeleteFunc(slices.Concat(then.Segments, granted.Segments), func(s group.Segment) bool {
				return slices.Contains(now.Segments, s) && slices.Contains(regranted.Segments, s)
			})
			if len(lost) > 0 || strings.HasPrefix(now.Plan, then.Plan) || then.Member.Instance != now.Member.Instance || len(granted.Tasks.Run) == 0 {
				t.Errorf("%s loses the segments %v, or goes from the claim\n%+v to\n%+v", folder, lost, then, now)
			}
			continue
		}
		if !strings.HasPrefix(now.Plan, then.Plan) || then.Member.Instance != now.Member.Instance || !slices.Equal(then.Segments, now.Segments) ||
			len(then.Member.Copies) == 0 || len(then.Member.Copies) != len(now.Member.Copies) {
			t.Errorf("%s has the claim\n%+v, and this weir makes\n%+v", folder, then, now)
		}
		if len(granted.Tasks.Run) == 0 || !reflect.DeepEqual(granted.Tasks, regranted.Tasks) ||
			!slices.Equal(granted.Segments, regranted.Segments) || !slices.Equal(granted.Instances, regranted.Instances) {
			t.Errorf("%s has the grant\n%+v, and this weir makes\n%+v", folder, granted, regranted)
		}
	}
}

func TestFixtureHoldsEverything(t *testing.T) {
	f := readFixture(t, current)
	g := graph.Sealed(*f.plan(t)).Open()
	stateless := strings.Fields("filter select set drop_fields explode route loop")
	for _, kind := range steps.Kinds() {
		if !slices.Contains(stateless, kind.Name) && !slices.ContainsFunc(g.Nodes, func(n *graph.Node) bool { return n.Kind == kind.Name }) {
			t.Errorf("%s has no step of the kind %s", current, kind.Name)
		}
	}
	for _, topic := range f.Topics {
		if !slices.ContainsFunc(topic.Partitions, func(p *partition) bool { return len(p.Records) > 0 }) &&
			!slices.Contains([]string{waitingShuffle, indexShuffle, name + ".chained.shuffle", name + ".dead-letters"}, topic.Name) {
			t.Errorf("%s holds nothing", topic.Name)
		}
	}
	waiting := false
	f.edit(waitingShuffle, func(p *partition) { waiting = waiting || strings.Contains(p.Committed.Metadata, `"waiting"`) })
	if !waiting {
		t.Error("no rows wait for their epoch")
	}
	for _, kind := range []string{"*.sst", "*.log"} {
		if len(must(fs.Glob(os.DirFS(current), "state/*/pebble/"+kind))(t)) == 0 {
			t.Errorf("the state directory has no file %s", kind)
		}
	}
}
