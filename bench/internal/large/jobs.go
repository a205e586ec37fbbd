package large

import (
	"fmt"
	"math/bits"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	partitions = 4
	// keyUnit divides every number of keys, so that the cases can take fractions of it.
	keyUnit = 1000
	// Event times, in milliseconds.
	minute = 60_000
	first  = 19_000 * 24 * 60 * minute
)

// benchCase makes a job whose state has so many keys. How much of its input is timed depends only on the base size.
type benchCase struct {
	name string
	// weight divides the number of keys, where each takes several entries.
	weight int
	job    func(keys, base int) job
}

var windowCases = []benchCase{
	{"hopping", 1, func(keys, _ int) job { return hopping(keys, hops, 3*hops) }},
	{"hopping-busy", 1, func(keys, _ int) job { return hopping(keys, 1, 2*hops) }},
}

var growthCases = []benchCase{{"dedupe", 1, dedupe}, {"join", 2, join}, {"table-join", 4, tableJoin}, {"running", 1, running}}

// job is a topology, its input and the results that it must give.
type job struct {
	sources, steps string
	// The first records fill the state, and the others are timed.
	filling, timed int
	// record returns a record, whose topic is only the end of the name. It tells want what must come of it.
	record func(i int, want *results) *kgo.Record
	// results is how many different ones there may be. read is given the numbers in one, and returns which it is.
	results int
	read    func(numbers []int64) (result, value int64)
	// updates says that a result may come with lower values before it has the one that is wanted.
	updates bool
}

func (j job) file() string {
	return "name: ${RUN}\nsources:" + j.sources + "\nsteps:" + j.steps + "\nsinks:\n  - topic: ${RUN}.out\n"
}

const events = `
  in: {topic: "${RUN}.in", time: t, grace: 0s, idle_after: never}`

func event(i, key, time int) *kgo.Record {
	return &kgo.Record{Topic: "in", Partition: int32(i % partitions), Value: fmt.Appendf(nil, `{"i":%d,"k":%d,"t":%d}`, i, key, first+time)}
}

// pick returns a number below n that looks random.
func pick(i, n int) int {
	x := uint64(i) * 0x9e3779b97f4a7c15
	picked, _ := bits.Mul64((x^x>>32)*0xd6e8feb86659fd93, uint64(n))
	return int(picked)
}

func keyAndValue(numbers []int64) (result, value int64) {
	if len(numbers) != 2 {
		return -1, 0
	}
	return numbers[0], numbers[1]
}

// hops is how many windows hold a record.
const hops = 5

// hopping gives each key a record every so many minutes. Then a record without a key in each partition closes all windows.
func hopping(keys, every, minutes int) job {
	perMinute := keys / every
	records := minutes * perMinute
	return job{
		sources: events,
		steps: fmt.Sprintf(`
  - filter: k >= 0
  - {id: counts, aggregate: {by: k, window: {hopping: %dm, every: 1m}, fields: {n: count()}}}`, hops),
		timed: records + partitions,
		record: func(i int, want *results) *kgo.Record {
			if i >= records {
				return event(i, -1, (minutes+hops)*minute)
			}
			key := i % keys
			for window := range hops {
				want.add((i/perMinute+window)*keys+key, 1)
			}
			return event(i, key, i*minute/perMinute)
		},
		results: (minutes + hops) * keys,
		read: func(n []int64) (result, value int64) {
			if len(n) != 4 || n[0] >= int64(keys) || n[1]%minute != 0 || n[2] != n[1]+hops*minute {
				return -1, 0
			}
			return ((n[2]-first)/minute-1)*int64(keys) + n[0], n[3]
		},
	}
}

// dedupe has a record each millisecond, and keeps a key for twice `within`. Every tenth record repeats an earlier one.
func dedupe(keys, base int) job {
	within := keys / 2
	return job{
		sources: events,
		steps: fmt.Sprintf(`
  - {id: once, dedupe: {by: k, within: %dms}}
  - select: {k: k, v: 1}`, within),
		filling: keys, timed: 2 * base, results: keys + 2*base, read: keyAndValue,
		record: func(i int, want *results) *kgo.Record {
			if i%10 == 9 {
				return event(i, i-1-10*pick(i, min(i+1, within)/10), i)
			}
			want.add(i, 1)
			return event(i, i, i)
		},
	}
}

// join has a record each millisecond. An even one has a new key, and an odd one that of an even one which is still kept.
func join(keys, base int) job {
	return job{
		sources: events,
		steps: fmt.Sprintf(`
  - {id: sides, route: {even: i %% 2 == 0, odd: true}}
  - {id: pairs, from: sides.odd, join: {with: sides.even, key: k, within: %dms, as: other}}
  - select: {i: i, v: other.i + 1}`, keys),
		filling: keys, timed: 2 * base, results: keys + 2*base, read: keyAndValue,
		record: func(i int, want *results) *kgo.Record {
			if i%2 == 0 {
				return event(i, i, i)
			}
			key := i - 1 - 2*pick(i, min(i+1, keys)/2)
			want.add(i, key+1)
			return event(i, key, i)
		},
	}
}

// tableJoin fills two tables with a customer for each order, and then updates orders at random.
func tableJoin(keys, base int) job {
	orders := keys / 2
	row := func(topic string, key int, value []byte) *kgo.Record {
		return &kgo.Record{Topic: topic, Partition: int32(key % partitions), Key: strconv.AppendInt(nil, int64(key), 10), Value: value}
	}
	return job{
		sources: `
  in: {topic: "${RUN}.in", table: true}
  customers: {topic: "${RUN}.other", table: true}`,
		steps: `
  - {id: placed, from: in, join: {with: customers, key: customer_id, with_key: id, as: customer}}
  - select: {k: customer.last_order, v: version}`,
		filling: keys, timed: 2 * base, results: orders, read: keyAndValue, updates: true,
		record: func(i int, want *results) *kgo.Record {
			if i < orders {
				return row("other", orders+i, fmt.Appendf(nil, `{"id":%d,"last_order":%d}`, orders+i, i))
			}
			order := i - orders
			if i >= keys {
				order = pick(i, orders)
			}
			return row("in", order, fmt.Appendf(nil, `{"customer_id":%d,"version":%d}`, orders+order, want.add(order, 1)))
		},
	}
}

// running gives each key a record, and then picks keys at random.
func running(keys, base int) job {
	return job{
		sources: events,
		steps: `
  - {id: counts, aggregate: {by: k, fields: {n: count()}}}`,
		filling: keys, timed: 2 * base, results: keys, read: keyAndValue, updates: true,
		record: func(i int, want *results) *kgo.Record {
			key := i
			if i >= keys {
				key = pick(i, keys)
			}
			want.add(key, 1)
			return event(i, key, i)
		},
	}
}
