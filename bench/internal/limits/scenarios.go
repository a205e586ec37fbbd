package limits

import "fmt"

// Event times, in milliseconds.
const (
	day   = 86_400_000
	year  = 365 * day
	first = 19_000 * day
	end   = first + 3*year // closes every window
)

// perWindow is how many records each window of the skewed case has: two for each key.
const perWindow = 1000

// scenario is a job, its input and the results that it must give. Every record has a number i, a key k and a time t.
type scenario struct {
	name  string
	grace string
	steps string
	// shards is zero for the default. table makes the source a changing table, with a row for each record.
	shards     int
	table      bool
	partitions int32
	records    int
	record     func(i int) (partition int32, key, time int)
	results    int
	result     func(n int) string
}

// file drops the records that have no i, which only move time.
func (s scenario) file() string {
	var shards string
	if s.shards > 0 {
		shards = fmt.Sprint("shards: ", s.shards)
	}
	return `
name: ${RUN}
` + shards + `
sources:
  in: {topic: "${RUN}.in", time: t, grace: ` + s.grace + `, idle_after: never, table: ` + fmt.Sprint(s.table) + `}
steps:
  - filter: i != null` + s.steps + `
sinks:
  - topic: ${RUN}.out
`
}

func scenarios(rows int) []scenario {
	return []scenario{closing(rows), fanOut(rows), matchBuffer(rows), slidingWindow(rows), yearAhead(rows), wide(rows), wideTable(rows)}
}

// closing has a window for each row, all with the same end.
func closing(rows int) scenario {
	return scenario{
		name: "windows", grace: "0s", partitions: 4, records: rows, results: rows,
		steps: `
  - {id: counts, aggregate: {by: k, window: {tumbling: 1d}, fields: {n: count()}}}`,
		record: func(i int) (int32, int, int) { return int32(i % 4), i, first + i },
		result: func(n int) string {
			return fmt.Sprintf(`{"k":%d,"window_start":%d,"window_end":%d,"n":1}`, n, first, first+day)
		},
	}
}

// wide is closing with hundreds of tasks in one instance.
func wide(rows int) scenario {
	const tasks = 200
	s := closing(rows)
	s.name = "wide"
	s.partitions = tasks
	s.shards = tasks
	s.record = func(i int) (int32, int, int) { return int32(i % tasks), i, first + i }
	return s
}

// wideTable stores the rows of a changing table, and a group for each, in hundreds of tasks.
func wideTable(rows int) scenario {
	const tasks = 100
	return scenario{
		name: "wide-table", grace: "0s", table: true, partitions: tasks, shards: tasks, records: rows, results: rows,
		steps: `
  - {id: groups, aggregate: {by: k, fields: {n: count(), most: max(i)}}}`,
		record: func(i int) (int32, int, int) { return int32(i % tasks), i, first + i },
		result: func(n int) string { return fmt.Sprintf(`{"k":%d,"n":1,"most":%d}`, n, n) },
	}
}

// fanOut has one probe follow all the rows of its key. The last row finds no match, which is told only after all the
// others have been freed.
func fanOut(rows int) scenario {
	return scenario{
		name: "join", grace: "0s", partitions: 1, records: rows + 2, results: rows + 1,
		steps: fmt.Sprintf(`
  - {id: sides, route: {probe: i == %d, rows: true}}
  - {id: pairs, from: sides.rows, join: {with: sides.probe, key: k, within: 1d, as: probe, type: left}}
  - select: {i: i, probe: probe.i}`, rows),
		record: func(i int) (int32, int, int) {
			if i > rows {
				return 0, 0, first + 3*day
			}
			return 0, 0, first + i
		},
		result: func(n int) string {
			if n == rows {
				return fmt.Sprintf(`{"i":%d,"probe":null}`, rows+1)
			}
			return fmt.Sprintf(`{"i":%d,"probe":%d}`, n, rows)
		},
	}
}

// matchBuffer holds all rows back by its grace. They come in reverse order.
func matchBuffer(rows int) scenario {
	return scenario{
		name: "match", grace: "1d", partitions: 1, records: rows, results: rows / 2,
		steps: `
  - {id: pairs, match: {by: k, within: 1s, sequence: [{as: a, when: i % 2 == 1}, {as: b, when: i % 2 == 0}]}}
  - select: {a: a.i, b: b.i}`,
		record: func(i int) (int32, int, int) { return 0, 0, first + rows - i },
		result: func(n int) string { return fmt.Sprintf(`{"a":%d,"b":%d}`, 2*n+1, 2*n) },
	}
}

// slidingWindow fills one window with all rows. One further row pushes out just the first, and another all the rest.
func slidingWindow(rows int) scenario {
	return scenario{
		name: "sliding", grace: "0s", partitions: 1, records: rows + 2, results: rows + 2,
		steps: `
  - {id: recent, aggregate: {by: k, window: {sliding: 1d}, fields: {n: count(), oldest: min(i)}}}
  - select: [n, oldest]`,
		record: func(i int) (int32, int, int) {
			if i >= rows {
				return 0, 0, first + day + 2*day*(i-rows)
			}
			return 0, 0, first + i
		},
		result: func(n int) string {
			count := n + 1
			oldest := 0
			switch n {
			case rows:
				count = rows
				oldest = 1
			case rows + 1:
				count = 1
				oldest = n
			}
			return fmt.Sprintf(`{"n":%d,"oldest":%d}`, count, oldest)
		},
	}
}

// yearAhead has two partitions of twice as many records as rows. Unless the later is paused, all its windows stay open
// until the earlier has ended.
func yearAhead(rows int) scenario {
	const keys, length = perWindow / 2, 10_000
	return scenario{
		name: "skew", grace: "0s", partitions: 2, records: 4 * rows, results: 2 * rows,
		steps: `
  - {id: counts, aggregate: {by: k, window: {tumbling: 10s}, fields: {n: count()}}}
  - select: [k, window_start, n]`,
		record: func(i int) (int32, int, int) {
			return int32(i % 2), i / 2 % keys, first + i%2*year + i/2*length/perWindow
		},
		result: func(n int) string {
			return fmt.Sprintf(`{"k":%d,"window_start":%d,"n":2}`, n/2%keys, first+n%2*year+n/2/keys*length)
		},
	}
}
