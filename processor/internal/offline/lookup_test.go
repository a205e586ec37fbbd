package offline

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/steps/lookup"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

// lookupJob runs a file with the sources "in" and "rows", and keeps what its sinks would hold after compaction.
type lookupJob struct {
	*testing.T
	engine      *Engine
	sinks       map[string]map[string]string
	tombstones  int
	deadLetters []string
	timestamp   int64
}

// eachLookup runs a scenario with both kinds of table in place of KIND, each with and without the optimiser.
func eachLookup(t *testing.T, text string, scenario func(*lookupJob), operators ...operator.Definition) {
	for _, kind := range []string{"true", "global"} {
		for _, plain := range []bool{false, true} {
			t.Run(fmt.Sprintf("table %s, no-optimize %v", kind, plain), func(t *testing.T) {
				plan, err := topology.Parse("app.yaml", []byte("name: app\n"+strings.ReplaceAll(text, "KIND", kind)), operators...)
				check(t, err)
				j := &lookupJob{T: t, sinks: map[string]map[string]string{}}
				j.engine, err = Open(graph.Sealed(*plan).Open(), Options{
					Partitions: map[string]int32{"rows": 2}, NoOptimize: plain, Output: j.output, Clock: time.UnixMilli(1 << 40),
				})
				check(t, err)
				scenario(j)
				check(t, j.engine.Close())
			})
		}
	}
}

func (j *lookupJob) output(topic string, _ int32, m *record.Message) {
	if j.sinks[topic] == nil {
		j.sinks[topic] = map[string]string{}
	}
	switch {
	case topic == "app.dead-letters":
		reason := slices.IndexFunc(m.Headers, func(h record.Header) bool { return h.Name == "weir-reason" })
		j.deadLetters = append(j.deadLetters, string(m.Headers[reason].Value))
	case m.Value == nil:
		j.tombstones++
		delete(j.sinks[topic], string(m.Key))
	default:
		j.sinks[topic][string(m.Key)] = string(m.Value)
	}
}

// feed takes an empty key for none, and an empty value for a tombstone.
func (j *lookupJob) feed(source string, partition int32, key, value string) {
	j.Helper()
	j.timestamp++
	m := &record.Message{Timestamp: j.timestamp}
	if key != "" {
		m.Key = []byte(key)
	}
	if value != "" {
		m.Value = []byte(value)
	}
	check(j.T, j.engine.Input(source).Feed(partition, m))
}

func (j *lookupJob) want(topic string, want map[string]string) {
	j.Helper()
	check(j.T, j.engine.EndBatch())
	if !maps.Equal(j.sinks[topic], want) {
		j.Fatalf("%s has\n%v, want\n%v", topic, j.sinks[topic], want)
	}
}

// wantFound looks up each key, and compares the v of its row.
func (j *lookupJob) wantFound(values map[string]string) {
	j.Helper()
	delete(j.sinks, "out")
	want := map[string]string{}
	for key, v := range values {
		j.feed("in", 0, key, `{"k":`+key+`}`)
		want[key] = `{"v":` + v + `}`
	}
	j.want("out", want)
}

// entries counts those of all steps, without the tasks' own.
func (j *lookupJob) entries() (count int) {
	for _, gr := range j.engine.groups {
		for _, r := range gr.runners {
			for _, shard := range r.shards {
				shard.Scan(nil, nil, func(key, _ []byte) bool {
					if key[0] != 0xff {
						count++
					}
					return true
				})
			}
		}
	}
	return count
}

func (j *lookupJob) wantNoState() {
	j.Helper()
	if left := j.entries(); left > 0 {
		j.Errorf("%d entries are left in state", left)
	}
}

func eventsLookingUp(options string) string {
	return `sources: {in: {}, rows: {table: KIND, ` + options + `}}
steps: [{id: found, lookup: {table: rows, key: k, as: row}}, {select: {v: row.v}}]
sinks: [{topic: out}]`
}

func TestALookupFindsTheNewestLiveRowWithItsKey(t *testing.T) {
	const ids, badges = 8, 4
	eachLookup(t, eventsLookingUp("key: badge"), func(j *lookupJob) {
		random := rand.New(rand.NewPCG(1, 2))
		live := map[int][2]int{} // badge and version, by Kafka key
		for version := 1; version <= 150; version++ {
			id, badge := random.IntN(ids), random.IntN(badges)
			value := ""
			delete(live, id)
			switch random.IntN(8) {
			case 0, 1:
			case 2:
				value = `{"badge":null}`
			default:
				value = fmt.Sprintf(`{"badge":%d,"v":%d}`, badge, version)
				live[id] = [2]int{badge, version}
			}
			j.feed("rows", int32(id%2), strconv.Itoa(id), value)
			var newest [badges]int
			for _, row := range live {
				newest[row[0]] = max(newest[row[0]], row[1])
			}
			want := map[string]string{}
			for badge, v := range newest {
				want[strconv.Itoa(badge)] = strconv.Itoa(v)
				if v == 0 {
					want[strconv.Itoa(badge)] = "null"
				}
			}
			j.wantFound(want)
		}
		for id := range ids {
			j.feed("rows", int32(id%2), strconv.Itoa(id), "")
		}
		j.wantFound(map[string]string{"0": "null"})
		j.wantNoState()
	})
}

func changeEvent(op string, lsn int, rest string) string {
	return fmt.Sprintf(`{"op":%q,"source":{"table":"t","lsn":%d,"ts_ms":1},%s}`, op, lsn, rest)
}

func TestADeleteNeedsOnlyThePrimaryKeyOfItsRow(t *testing.T) {
	eachLookup(t, eventsLookingUp("unwrap: debezium, key: badge"), func(j *lookupJob) {
		j.feed("rows", 0, `{"id":1}`, changeEvent("c", 1, `"after":{"id":1,"badge":0,"v":1}`))
		j.feed("rows", 0, `{"id":2}`, changeEvent("c", 2, `"after":{"id":2,"badge":1,"v":2}`))
		j.feed("rows", 0, `{"id":2}`, changeEvent("d", 3, `"before":{"id":2,"badge":0,"v":0}`))
		j.feed("rows", 0, `{"id":2}`, "")
		j.wantFound(map[string]string{"0": "1", "1": "null"})
	})
}

func TestALookupSeesTheStoredValueOfAnUnchangedColumn(t *testing.T) {
	const placeholder = `"__debezium_unavailable_value"`
	eachLookup(t, eventsLookingUp("unwrap: debezium, key: badge + 0"), func(j *lookupJob) {
		j.feed("rows", 0, `{"id":1}`, changeEvent("c", 1, `"after":{"id":1,"badge":5,"v":"long"}`))
		j.feed("rows", 0, `{"id":1}`, changeEvent("u", 2, `"after":{"id":1,"badge":6,"v":`+placeholder+`}`))
		j.feed("rows", 0, `{"id":1}`, changeEvent("u", 3, `"after":{"id":1,"badge":`+placeholder+`,"v":`+placeholder+`}`))
		j.feed("rows", 0, `{"id":2}`, changeEvent("u", 4, `"after":{"id":2,"badge":7,"v":`+placeholder+`}`))
		j.wantFound(map[string]string{"5": "null", "6": `"long"`, "7": "null"})
		if len(j.engine.setup.Globals) == 0 && len(j.deadLetters) != 1 {
			j.Errorf("the dead letters are %q, want one for the row that was never stored", j.deadLetters)
		}
	})
}

func TestATruncateRemovesTheOlderRowsOfEveryPartitionFromALookup(t *testing.T) {
	eachLookup(t, eventsLookingUp("unwrap: debezium"), func(j *lookupJob) {
		insert := func(partition int32, id, lsn int) {
			j.feed("rows", partition, fmt.Sprintf(`{"id":%d}`, id), changeEvent("c", lsn, fmt.Sprintf(`"after":{"v":%d}`, lsn)))
		}
		insert(0, 1, 10)
		insert(1, 2, 11)
		insert(1, 3, 30)
		j.feed("rows", 0, "", changeEvent("t", 20, `"after":null`))
		insert(1, 4, 12)
		insert(0, 5, 31)
		j.wantFound(map[string]string{"1": "null", "2": "null", "3": "30", "4": "null", "5": "31"})
		if len(j.deadLetters) > 0 {
			j.Errorf("the dead letters are %q", j.deadLetters)
		}
	})
}

func TestARowThatIsTooLargeLeavesNoOldRowAnswering(t *testing.T) {
	large := `{"id":1,"v":"` + strings.Repeat("x", lookup.MaxRowBytes) + `"}`
	for _, options := range []string{"topic: rows", "key: id"} {
		eachLookup(t, eventsLookingUp(options), func(j *lookupJob) {
			j.feed("rows", 0, "1", `{"id":1,"v":1}`)
			j.feed("rows", 0, "1", large)
			j.wantFound(map[string]string{"1": "null"})
			if !slices.Equal(j.deadLetters, []string{"too_large"}) {
				j.Errorf("with %s the dead letters are %q", options, j.deadLetters)
			}
		})
	}
}

func TestAnUnreadableUpdateLeavesNoOldRowAnswering(t *testing.T) {
	for options, row := range map[string]string{
		"topic: rows":      `{"id":1,"v":1}`,
		"key: id":          `{"id":1,"v":1}`,
		"unwrap: debezium": changeEvent("c", 1, `"after":{"id":1,"v":1}`),
	} {
		eachLookup(t, eventsLookingUp(options), func(j *lookupJob) {
			j.feed("rows", 0, "1", row)
			j.wantFound(map[string]string{"1": "1"})
			j.feed("rows", 0, "1", "{broken")
			j.wantFound(map[string]string{"1": "null"})
			if !slices.Equal(j.deadLetters, []string{"decode"}) {
				j.Errorf("with %s the dead letters are %q", options, j.deadLetters)
			}
		})
	}
}

// The total is right only if each retraction has what its insertion found, and not what the table has by then.
func TestARowKeepsWhatItFoundAtItsLastChange(t *testing.T) {
	const orders, shops = 6, 3
	for _, missing := range []string{"keep", "drop", "dead_letter"} {
		eachLookup(t, `sources: {in: {table: true}, rows: {table: KIND}}
steps:
  - {id: found, from: in, lookup: {table: rows, key: k, as: row, missing: `+missing+`}}
  - {id: shown, select: {v: row.v}}
  - {id: total, aggregate: {by: {all: '"all"'}, fields: {v: "sum(v ?? 0)"}}}
sinks: [{topic: out, from: shown}, {topic: total, from: total}]`, func(j *lookupJob) {
			random := rand.New(rand.NewPCG(3, 4))
			table, found := map[string]int{}, map[string]int{}
			misses := 0
			for version := 1; version <= 120; version++ {
				order := strconv.Itoa(random.IntN(orders))
				shop := []string{"0", "1", "2", "null"}[random.IntN(shops+1)]
				switch action := random.IntN(6); {
				case action == 0 && shop != "null":
					j.feed("rows", 0, shop, "")
					delete(table, shop)
				case action <= 2 && shop != "null":
					j.feed("rows", 0, shop, fmt.Sprintf(`{"v":%d}`, version))
					table[shop] = version
				case action == 3:
					j.feed("in", 0, order, "")
					delete(found, order)
				default:
					j.feed("in", 0, order, `{"k":`+shop+`}`)
					found[order] = table[shop]
					if table[shop] == 0 && missing != "keep" {
						delete(found, order)
						misses++
					}
				}
				if version%3 == 0 {
					j.wantShownAndTotal(found)
				}
			}
			if missing == "dead_letter" && len(j.deadLetters) != misses {
				j.Errorf("there are %d dead letters for %d rows that found nothing", len(j.deadLetters), misses)
			}
			for key := range orders {
				j.feed("in", 0, strconv.Itoa(key), "")
				j.feed("rows", 0, strconv.Itoa(key), "")
			}
			j.wantShownAndTotal(nil)
			j.wantNoState()
		})
	}
}

// wantShownAndTotal takes zero for null.
func (j *lookupJob) wantShownAndTotal(found map[string]int) {
	j.Helper()
	shown, total := map[string]string{}, map[string]string{}
	sum := 0
	for order, v := range found {
		shown[order] = strings.Replace(fmt.Sprintf(`{"v":%d}`, v), ":0}", ":null}", 1)
		sum += v
		total["all"] = fmt.Sprintf(`{"all":"all","v":%d}`, sum)
	}
	j.want("out", shown)
	j.want("total", total)
}

func TestAnOperatorThatAnswersDifferentlyIsTakenBackExactly(t *testing.T) {
	counter := operator.Define("counter", func(struct{}) (operator.Operator, error) {
		calls := 0
		return operator.Func(func(c operator.Context, r operator.Record) error {
			calls++
			copies, _ := r.Int("copies")
			for range copies {
				r.Set("call", calls)
				c.Emit(r)
			}
			return nil
		}), nil
	})
	for _, step := range []string{"{from: in, use: counter}", "{from: in, loop: {while: call == null, steps: [{use: counter}]}}"} {
		eachLookup(t, `sources: {in: {table: true}}
steps: [`+step+`, {id: shown, select: [call]}, {id: calls, aggregate: {by: call, fields: {n: count()}}}]
sinks: [{topic: out, from: shown}, {topic: calls, from: calls}]`, func(j *lookupJob) {
			j.feed("in", 0, "a", `{"copies":2}`)
			j.want("out", map[string]string{"a": `{"call":1}`, `["a",1]`: `{"call":1}`})
			j.feed("in", 0, "a", `{"copies":0}`)
			j.feed("in", 0, "a", `{"copies":1}`)
			j.want("out", map[string]string{"a": `{"call":3}`})
			j.want("calls", map[string]string{"3": `{"call":3,"n":1}`})
			j.feed("in", 0, "a", "")
			j.want("calls", nil)
			j.wantNoState()
		}, counter)
	}
}

func TestAnUpdatedRowThatIsLookedUpIsNeverDeletedForAMoment(t *testing.T) {
	eachLookup(t, `sources: {in: {table: true}, rows: {table: KIND}}
steps: [{from: in, explode: {k: keys}}, {id: found, lookup: {table: rows, key: k, as: row}}, {select: {v: row.v}}]
sinks: [{topic: out}]`, func(j *lookupJob) {
		j.feed("rows", 0, "1", `{"v":1}`)
		j.feed("rows", 0, "2", `{"v":2}`)
		j.feed("in", 0, "a", `{"keys":[1,2]}`)
		j.feed("in", 0, "a", `{"keys":[2,1]}`)
		j.want("out", map[string]string{`["a",0]`: `{"v":2}`, `["a",1]`: `{"v":1}`})
		if j.tombstones > 0 {
			j.Errorf("the sink got %d tombstones", j.tombstones)
		}
	})
}

func TestWhatAClosedWindowFoundIsForgotten(t *testing.T) {
	eachLookup(t, `sources: {in: {time: at, time_unit: s, grace: 0s}, rows: {table: KIND}}
steps:
  - {id: counts, aggregate: {by: k, window: {tumbling: 10s}, emit: updates, fields: {n: count()}}}
  - {id: found, lookup: {table: rows, key: k, as: row, missing: drop}}
  - {select: {n: n, v: row.v}}
sinks: [{topic: out}]`, func(j *lookupJob) {
		j.feed("rows", 0, "1", `{"v":1}`)
		var early int
		for window := range 20 {
			for n := 1; n <= 2; n++ {
				j.feed("in", 0, "", fmt.Sprintf(`{"k":1,"at":%d}`, 10*window+n))
				j.want("out", map[string]string{"1": fmt.Sprintf(`{"n":%d,"v":1}`, n)})
			}
			if window == 5 {
				early = j.entries()
			}
		}
		if late := j.entries(); late != early || j.tombstones > 0 {
			j.Errorf("state grew from %d entries to %d, and the sink got %d tombstones", early, late, j.tombstones)
		}
	})
}
