package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// eventTopology is a fixed topology over an endless source of events. A random one may filter most of its input away.
// In these every event leaves a trace, so that any loss or repetition shows.
type eventTopology struct {
	steps string
	sinks []sink
}

// sink is a topic that is named after its step.
type sink struct {
	name string
	// want returns the lines that the sink must come to, in any order.
	want func([]event) []string
	// fold turns updates into the lines that they come to, and may refuse their order. Without it, each value is a line.
	fold func(values []string) ([]string, error)
}

var (
	runningTotals = eventTopology{`
  - {id: copies, from: events, select: [id]}
  - {id: totals, from: events, aggregate: {by: k, fields: {n: count(), total: sum(id)}}}
`, []sink{{name: "copies", want: copies}, {name: "totals", want: totals, fold: latestTotals}}}

	chainedWindows = eventTopology{`
  - {id: tumbling, from: events, aggregate: {by: k, window: {tumbling: 10s}, fields: {n: count(), total: sum(id)}}}
  - {id: windows, from: tumbling, select: [k, n, total]}
  - {id: chained, from: tumbling, aggregate: {by: n, window: {tumbling: 30s}, fields: {all: sum(total)}}}
  - {id: chains, from: chained, select: [n, all]}
`, []sink{{name: "windows", want: windows}, {name: "chains", want: chains}}}

	distinctTags = eventTopology{`
  - {id: copies, from: events, select: [id]}
  - {id: once, from: events, dedupe: {by: tag, within: 1h}}
  - {id: tags, from: once, select: [tag]}
  - {id: hopping, from: events, aggregate: {by: tag, window: {hopping: 30s, every: 10s}, fields: {n: count(), total: sum(id)}}}
  - {id: hops, from: hopping, select: {k: tag, n: n, total: total}}
`, []sink{{name: "copies", want: copies}, {name: "tags", want: tags}, {name: "hops", want: hops}}}
)

func eventJob(t eventTopology) func(*world) (job, error) { return paddedEventJob(t, 0) }

// paddedEventJob gives each event a field of so many bytes.
func paddedEventJob(t eventTopology, padding int) func(*world) (job, error) {
	const partitions = 2
	const head = "name: sim\nshards: 2\nsources:\n  events: {time: t, grace: 2s, idle_after: never}\nsteps:%ssinks:\n"
	return func(w *world) (job, error) {
		j := job{file: fmt.Appendf(nil, head, t.steps), partitions: map[string]int32{"events": partitions}, large: padding > 0}
		for _, s := range t.sinks {
			j.file = fmt.Appendf(j.file, "  - {topic: %s, from: %[1]s}\n", s.name)
			j.outputs = append(j.outputs, s.name)
		}
		var events []event
		j.next = func(bool) (records []*kgo.Record) {
			for range 1 + w.dice.IntN(12) {
				e := newEvent(w.dice, int64(len(events)))
				events = append(events, e)
				value := fmt.Appendf(nil, `{"id":%d,"k":%d,"tag":%d,"t":%d,"padding":"%*s"}`, e.id, e.key, e.tag, e.time, padding, "")
				records = append(records, &kgo.Record{Topic: "events", Partition: w.dice.Int32N(partitions), Value: value})
			}
			return records
		}
		j.check = func(committed []*kgo.Record) (err error) {
			for _, s := range t.sinks {
				err = errors.Join(err, s.check(committed, events))
			}
			return err
		}
		return j, nil
	}
}

func (s sink) check(committed []*kgo.Record, events []event) (err error) {
	var lines []string
	for _, r := range committed {
		if r.Topic == s.name {
			lines = append(lines, string(r.Value))
		}
	}
	if s.fold != nil {
		lines, err = s.fold(lines)
	}
	if err != nil {
		return err
	}
	return compare(s.name, lines, s.want(events))
}

type event struct{ id, key, tag, time int64 }

// newEvent is out of order by less than the grace, so no event is late and the job has one right result.
func newEvent(dice *rand.Rand, id int64) event {
	const origin = 900_000_000_000
	return event{id: id, key: dice.Int64N(12), tag: dice.Int64N(id + 1), time: origin + 150*id + dice.Int64N(1500)}
}

func copies(events []event) (lines []string) {
	for _, e := range events {
		lines = append(lines, fmt.Sprintf(`{"id":%d}`, e.id))
	}
	return lines
}

func tags(events []event) (lines []string) {
	for _, e := range events {
		lines = append(lines, fmt.Sprintf(`{"tag":%d}`, e.tag))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func totals(events []event) []string  { return spell(aggregate(events, false)) }
func windows(events []event) []string { return spell(aggregate(events, true)) }

func hops(events []event) []string {
	var shifted []event
	for _, e := range events {
		for back := range int64(3) {
			shifted = append(shifted, event{id: e.id, key: e.tag, time: e.time - back*10_000})
		}
	}
	return windows(shifted)
}

func chains(events []event) (lines []string) {
	all := map[window]int64{}
	for group, sum := range aggregate(events, true) {
		all[window{key: sum.count, number: group.number / 3}] += sum.total
	}
	for group, total := range all {
		lines = append(lines, fmt.Sprintf(`{"n":%d,"all":%d}`, group.key, total))
	}
	return lines
}

type (
	window struct{ key, number int64 }
	sums   struct{ count, total int64 }
)

func aggregate(events []event, windowed bool) map[window]sums {
	groups := map[window]sums{}
	for _, e := range events {
		group := window{key: e.key}
		if windowed {
			group.number = e.time / 10_000
		}
		groups[group] = sums{count: groups[group].count + 1, total: groups[group].total + e.id}
	}
	return groups
}

func spell(groups map[window]sums) (lines []string) {
	for group, sum := range groups {
		lines = append(lines, fmt.Sprintf(`{"k":%d,"n":%d,"total":%d}`, group.key, sum.count, sum.total))
	}
	return lines
}

// latestTotals keeps the last update of each key, and checks that each counts more than the one before.
func latestTotals(values []string) ([]string, error) {
	latest := map[int64]string{}
	counts := map[int64]int64{}
	for _, value := range values {
		var update struct{ K, N int64 }
		if err := json.Unmarshal([]byte(value), &update); err != nil {
			return nil, err
		}
		if update.N <= counts[update.K] {
			return nil, fmt.Errorf("totals has %s after %s", value, latest[update.K])
		}
		counts[update.K] = update.N
		latest[update.K] = value
	}
	return slices.Collect(maps.Values(latest)), nil
}

func compare(sink string, got, want []string) error {
	const shown = 10
	surplus := map[string]int{}
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	var differences []string
	for _, line := range slices.Sorted(maps.Keys(surplus)) {
		if surplus[line] != 0 {
			differences = append(differences, fmt.Sprintf("%+d %s", surplus[line], line))
		}
	}
	if len(differences) == 0 {
		return nil
	}
	return fmt.Errorf("%s differs from the model in %d lines:\n%s", sink, len(differences), strings.Join(differences[:min(len(differences), shown)], "\n"))
}
