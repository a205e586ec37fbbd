package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	firstShards      = 2
	sourcePartitions = 2
	source           = "events"
)

// jobs are the steps of each topology, and the sinks that they write. Each sink has a function in model.
var jobs = []struct {
	steps string
	sinks []string
}{
	{`
  - {id: copies, from: events, select: [id]}
  - {id: totals, from: events, aggregate: {by: k, fields: {n: count(), total: sum(id)}}}
`, []string{"copies", "totals"}},
	{`
  - {id: tumbling, from: events, aggregate: {by: k, window: {tumbling: 10s}, fields: {n: count(), total: sum(id)}}}
  - {id: windows, from: tumbling, select: [k, n, total]}
  - {id: chained, from: tumbling, aggregate: {by: n, window: {tumbling: 30s}, fields: {all: sum(total)}}}
  - {id: chains, from: chained, select: [n, all]}
`, []string{"windows", "chains"}},
	{`
  - {id: copies, from: events, select: [id]}
  - {id: once, from: events, dedupe: {by: tag, within: 1h}}
  - {id: tags, from: once, select: [tag]}
`, []string{"copies", "tags"}},
}

func topologyFile(steps string, sinks []string) []byte {
	file := fmt.Appendf(nil, "name: sim\nshards: %d\nsources:\n  %s: {time: t, grace: 2s, idle_after: never}\nsteps:%ssinks:\n", firstShards, source, steps)
	for _, sink := range sinks {
		file = fmt.Appendf(file, "  - {topic: %s, from: %[1]s}\n", sink)
	}
	return file
}

type event struct {
	ID   int64 `json:"id"`
	Key  int64 `json:"k"`
	Tag  int64 `json:"tag"`
	Time int64 `json:"t"`
}

// newEvent is out of order by less than the grace, so no event is late and the job has one right result.
func newEvent(dice *rand.Rand, id int64) event {
	const origin = 900_000_000_000 // before the virtual clock's start
	return event{ID: id, Key: dice.Int64N(12), Tag: dice.Int64N(id + 1), Time: origin + 150*id + dice.Int64N(1500)}
}

// model returns what a sink must hold in the end, in any order. It uses nothing of weir.
func model(sink string, events []event) (lines []string) {
	switch sink {
	case "copies":
		for _, e := range events {
			lines = append(lines, fmt.Sprintf(`{"id":%d}`, e.ID))
		}
	case "tags":
		for _, e := range events {
			lines = append(lines, fmt.Sprintf(`{"tag":%d}`, e.Tag))
		}
		slices.Sort(lines)
		lines = slices.Compact(lines)
	case "totals", "windows":
		for group, sum := range aggregate(events, sink == "windows") {
			lines = append(lines, fmt.Sprintf(`{"k":%d,"n":%d,"total":%d}`, group.key, sum.count, sum.total))
		}
	case "chains":
		totals := map[window]int64{}
		for group, sum := range aggregate(events, true) {
			totals[window{key: sum.count, number: group.number / 3}] += sum.total
		}
		for group, total := range totals {
			lines = append(lines, fmt.Sprintf(`{"n":%d,"all":%d}`, group.key, total))
		}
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
		group := window{key: e.Key}
		if windowed {
			group.number = e.Time / 10_000
		}
		groups[group] = sums{count: groups[group].count + 1, total: groups[group].total + e.ID}
	}
	return groups
}

// results returns a sink's lines. Of the running totals it keeps the last of each key, and checks that each update counts
// more than the one before.
func results(sink string, records []*kgo.Record) (lines []string, err error) {
	latest := map[int64]string{}
	counts := map[int64]int64{}
	for _, r := range records {
		if sink != "totals" {
			lines = append(lines, string(r.Value))
			continue
		}
		var update struct{ K, N int64 }
		if err := json.Unmarshal(r.Value, &update); err != nil {
			return nil, err
		}
		if update.N <= counts[update.K] {
			return nil, fmt.Errorf("totals has %s after %s", r.Value, latest[update.K])
		}
		counts[update.K] = update.N
		latest[update.K] = string(r.Value)
	}
	return slices.AppendSeq(lines, maps.Values(latest)), nil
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
