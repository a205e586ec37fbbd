package processor_test

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// looking returns a file that sets each record's v from a table, which has some options, after further steps.
func looking(table, before string) string {
	return `
shards: 3
sources:
  in: {topic: NAME.in}
  rows: {topic: NAME.rows, ` + table + `}
steps:
` + before + `
  - {id: found, lookup: {table: rows, key: k, as: row}}
  - select: {k: k, v: row.v}
sinks:
  - topic: NAME.out
`
}

func eachTable(t *testing.T, scenario func(t *testing.T, table string)) {
	t.Parallel()
	for _, kind := range []string{"true", "global"} {
		t.Run(kind, func(t *testing.T) { scenario(t, "table: "+kind) })
	}
}

func eachShardedTable(t *testing.T, scenario func(t *testing.T, table string)) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) { scenario(t, "table: true") })
	t.Run("with an index", func(t *testing.T) { scenario(t, "table: true, key: lower($key)") })
}

var keptForEver = map[string]*string{"retention.ms": new("-1")}

// row returns a row of the table, or with an empty value its tombstone.
func (j *job) row(partition int32, key, value string) *kgo.Record {
	r := &kgo.Record{Topic: j.topic("rows"), Partition: partition, Key: []byte(key)}
	if value != "" {
		r.Value = []byte(value)
	}
	return r
}

func (j *job) values() (all []string) {
	for _, r := range j.read("out") {
		all = append(all, string(r.Value))
	}
	return all
}

func (j *job) wantSortedValues(want ...string) {
	j.Helper()
	if got := slices.Sorted(slices.Values(j.values())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		j.Fatalf("the sink has %q, want %q", got, want)
	}
}

func TestTheFirstRecordFindsTheLastRow(t *testing.T) {
	eachTable(t, func(t *testing.T, table string) {
		j := newJob(t, 1, looking(table, ""))
		j.config.Memory = 4 << 20 // less than the table
		j.create("rows", 1, keptForEver)
		var rows []*kgo.Record
		for i := range 100_001 {
			rows = append(rows, j.row(0, fmt.Sprint(i), fmt.Sprintf(`{"v":%d}`, i)))
		}
		j.produce(j.client, rows...)
		j.send(0, `{"k":100000}`, `{"k":0}`)
		in := j.start()
		j.await("both results", func() bool { return len(j.values()) == 2 })
		in.stop()
		j.wantSortedValues(`{"k":100000,"v":100000}`, `{"k":0,"v":0}`)
	})
}

func TestPartitionersNeedNotAgree(t *testing.T) {
	j := newJob(t, 4, looking("table: true", ""))
	j.create("rows", 3, keptForEver)
	var want []string
	for i := range 40 {
		key := fmt.Sprint("key-", i)
		j.produce(j.client, j.row(int32(i%3), key, fmt.Sprintf(`{"v":%d}`, i)))
		j.send(int32(crc32.ChecksumIEEE([]byte(key))%4), fmt.Sprintf(`{"k":%q}`, key))
		want = append(want, fmt.Sprintf(`{"k":%q,"v":%d}`, key, i))
	}
	j.drain()
	j.wantSortedValues(want...)
	j.wantLogged("found no row", 0)
}

func TestATableOutlivesItsInstanceAndItsWrongRowsAreToldOnce(t *testing.T) {
	eachTable(t, func(t *testing.T, table string) {
		j := newJob(t, 1, looking(table+", key: id", ""))
		j.create("rows", 2, keptForEver)
		j.produce(j.client, j.row(0, "a", `{"id":"a","v":1}`), j.row(0, "x", `{broken`), j.row(1, "b", `{"id":"b","v":2}`), j.row(0, "", `{"v":0}`))
		j.drain()
		j.produce(j.client, j.row(1, "b", ""), j.row(1, "never", ""))
		j.send(0, `{"k":"a"}`, `{"k":"b"}`)
		j.moveElsewhere()
		j.drain()
		j.wantSortedValues(`{"k":"a","v":1}`, `{"k":"b","v":null}`)
		j.wantLetters("decode {broken", `eval {"v":0}`)
	})
}

func TestATableIsFollowedWhileItIsRead(t *testing.T) {
	eachTable(t, func(t *testing.T, table string) {
		j := newJob(t, 1, looking(table, ""))
		j.create("rows", 1, keptForEver)
		in := j.start()
		j.send(0, `{"k":"a"}`)
		j.awaitCommit()
		j.produce(j.client, j.row(0, "a", `{"v":1}`))
		j.await("the new row to be found", func() bool {
			j.send(0, `{"k":"a"}`)
			return slices.Contains(j.values(), `{"k":"a","v":1}`)
		})
		in.stop()
	})
}

func TestTheFirstRecordFindsTheLastRowOfATableWithAnIndex(t *testing.T) {
	j := newJob(t, 1, looking("table: true, key: badge", ""))
	j.create("rows", 1, keptForEver)
	var rows []*kgo.Record
	for i := range 5001 {
		rows = append(rows, j.row(0, fmt.Sprint(i%1000), fmt.Sprintf(`{"badge":%d,"v":%[1]d}`, i)))
	}
	j.produce(j.client, rows...)
	j.send(0, `{"k":5000}`, `{"k":4000}`)
	in := j.start()
	j.await("both results", func() bool { return len(j.values()) == 2 })
	in.stop()
	j.wantSortedValues(`{"k":5000,"v":5000}`, `{"k":4000,"v":null}`)
}

func TestTwoTablesCanLookEachOtherUp(t *testing.T) {
	j := newJob(t, 1, `
sources:
  in: {topic: NAME.in, table: true, key: id}
  rows: {topic: NAME.rows, table: true, key: id}
steps:
  - {id: one, from: in, lookup: {table: rows, key: k, as: row}}
  - {id: two, from: rows, lookup: {table: in, key: k, as: row}}
  - {from: [one, two], select: {v: row.v}}
sinks:
  - topic: NAME.out
`)
	j.create("rows", 1, keptForEver)
	j.produce(j.client, j.row(0, "a", `{"id":1,"k":2,"v":1}`), &kgo.Record{Topic: j.topic("in"), Key: []byte("b"), Value: []byte(`{"id":2,"k":1,"v":2}`)})
	j.drain()
	j.wantSortedValues(`{"v":1}`, `{"v":2}`)
}

func TestALookupThatIsAddedGetsTheWholeTable(t *testing.T) {
	eachShardedTable(t, func(t *testing.T, table string) {
		j := newJob(t, 1, looking(table, ""))
		j.create("rows", 1, keptForEver)
		j.produce(j.client, j.row(0, "a", `{"v":"b"}`), j.row(0, "x", `{broken`), j.row(0, "b", `{"v":"c"}`))
		j.send(0, `{"k":"a"}`)
		j.drain()
		j.edit(looking(table, "  - {id: first, lookup: {table: rows, key: k, as: row}}\n  - set: {k: row.v}"))
		j.send(0, `{"k":"a"}`)
		j.drain()
		j.wantSortedValues(`{"k":"a","v":"b"}`, `{"k":"b","v":"c"}`)
		j.wantLetters("decode {broken")
	})
}

func TestALookupThatFindsNothingShowsAKeyOfEachSide(t *testing.T) {
	eachTable(t, func(t *testing.T, table string) {
		j := newJob(t, 1, looking(table, ""))
		j.create("rows", 1, keptForEver)
		j.produce(j.client, j.row(0, "user-7", `{"v":1}`))
		j.send(0, `{"k":7}`)
		j.drain()
		j.wantLogged("found no row", 1)
		j.wantLogged(`record_key="number of length 1"`, 1)
		j.wantLogged(`table_key="text of length 6"`, 1)
	})
}

// A lookup's shard hands records on with the watermark that they came with, which can be behind what it has passed on.
func TestAClosedWindowStaysClosedBehindALookup(t *testing.T) {
	file := strings.Replace(counting("idle_after: 100ms", windows), "steps:\n",
		"  rows: {topic: NAME.rows, table: true}\nsteps:\n  - {id: found, lookup: {table: rows, key: k, as: row}}\n", 1)
	j := newJob(t, 2, file)
	j.create("rows", 1, keptForEver)
	j.send(0, at("a", 1), at("a", 15))
	in := j.start()
	j.awaitResult("a@0=1")
	j.send(1, at("a", 3))
	j.await("a dead letter", func() bool { return len(j.read(letters)) > 0 })
	in.stop()
	j.wantResults("a@0=1")
	j.wantLetters("late " + at("a", 3))
}

func TestTheLatestRowCountsWhicheverPartitionItIsIn(t *testing.T) {
	eachTable(t, func(t *testing.T, table string) {
		j := newJob(t, 1, looking(table+", key: id", ""))
		j.create("rows", 3, keptForEver)
		var want []string
		for latest := range int32(3) {
			for n := range int32(3) {
				row := j.row((latest+1+n)%3, "", fmt.Sprintf(`{"id":%d,"v":%d}`, latest, n))
				row.Timestamp = time.Now().Truncate(time.Second).Add(time.Duration(n-3) * time.Minute)
				j.produce(j.client, row)
			}
			j.send(0, fmt.Sprintf(`{"k":%d}`, latest))
			want = append(want, fmt.Sprintf(`{"k":%d,"v":2}`, latest))
		}
		j.drain()
		j.wantSortedValues(want...)
	})
}

func TestAnExpiredGroupKeepsItsKeyInASinkThatNamesTheField(t *testing.T) {
	j := newJob(t, 1, counting("", "ttl: 10s")+"    key: k\n")
	j.send(0, at("a", 0), at("b", 20))
	j.drain()
	j.wantResults("a=gone", "b=1")
}

func TestADeletionFindsItsRowByWhatIsKnownOfIt(t *testing.T) {
	for name, c := range map[string]struct{ options, row, key, deletion string }{
		"a change event":   {"unwrap: debezium", `{"op":"c","after":{"a":1,"b":%d,"v":5}}`, "", `{"op":"d","before":{"a":1,"b":2}}`},
		"a key with names": {"key_format: json", `{"a":1,"b":%d,"v":5}`, `{"b":2,"a":1}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			eachTable(t, func(t *testing.T, table string) {
				j := newJob(t, 1, looking(table+", key: [a, b], "+c.options, ""))
				j.create("rows", 1, keptForEver)
				j.produce(j.client, j.row(0, c.key, fmt.Sprintf(c.row, 2)), j.row(0, "0", fmt.Sprintf(c.row, 3)), j.row(0, c.key, c.deletion))
				j.send(0, `{"k":[1,2]}`, `{"k":[1,3]}`)
				j.drain()
				j.wantSortedValues(`{"k":[1,2],"v":null}`, `{"k":[1,3],"v":5}`)
			})
		})
	}
}

// The total is right only if each row's stored results have moved with it, and the index's rows with their slots.
func TestLookupsTakeBackWhatTheyFoundBeforeAReshard(t *testing.T) {
	const keys = 40
	j := newJob(t, 1, `
shards: 2
sources:
  in: {topic: NAME.in, table: true}
  rows: {topic: NAME.rows, table: true, key: badge}
  all: {topic: NAME.all, table: global}
steps:
  - {from: in, lookup: {table: all, key: k, as: everywhere}}
  - {id: found, lookup: {table: rows, key: k, as: row}}
  - {id: total, aggregate: {fields: {global: sum(everywhere.v), sharded: sum(row.v), found: count(row)}}}
sinks:
  - topic: NAME.out
`)
	j.create("rows", 1, keptForEver)
	j.create("all", 1, keptForEver)
	write := func(topic string, value func(key int) string) {
		var records []*kgo.Record
		for key := range keys {
			records = append(records, &kgo.Record{Topic: j.topic(topic), Key: fmt.Append(nil, key), Value: []byte(value(key))})
		}
		j.produce(j.client, records...)
	}
	writeAll := func(v int) { // each round moves half of the badges out of reach
		write("rows", func(key int) string { return fmt.Sprintf(`{"badge":%d,"v":%d}`, key+(v-1)*keys/2, v) })
		write("all", func(int) string { return fmt.Sprintf(`{"v":%d}`, v) })
		write("in", func(key int) string { return fmt.Sprintf(`{"k":%d}`, key) })
	}
	writeAll(1)
	in := j.start()
	j.await("the first total", func() bool { return slices.Contains(j.values(), `{"global":40,"sharded":40,"found":40}`) })
	for _, shards := range []int{4, 3} {
		_, err := j.reshard(shards)
		j.must(err)
	}
	in.stop()
	writeAll(2)
	j.drain()
	if values := j.values(); values[len(values)-1] != `{"global":80,"sharded":40,"found":20}` {
		t.Errorf("the totals are %q", values)
	}
}
