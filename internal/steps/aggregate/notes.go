package aggregate

import "github.com/weirstream/weir/internal/steps/internal/window"

const example = `- id: per_hour
  aggregate:
    by: shop
    window: {hopping: 1h, every: 10m}
    fields:
      orders: count()
      buyers: count_distinct(customer)
      mean: sum(amount) / orders`

const notes = "A result holds the `by` fields, then `window_start` and `window_end` in epoch milliseconds if there is a window, " +
	"and then `fields`. Outside an aggregate function, a name refers to an earlier field of the result. The result has " +
	"no headers. Its `$key` is the group: the text of one `by` field, a JSON list of several, or null for the null group " +
	"or without `by`.\n\n" +
	"Null is a group, and [equal](expressions.md#equality) values such as `7`, `7.0` and `\"7\"` share one group. A `by` " +
	"field keeps the type that its records had. If their types differ, a final result has the text, and updates keep the " +
	"type of the first update.\n\n" +
	"| Window | One result for | Bounds | A record is late once its partition's watermark |\n" +
	"|---|---|---|---|\n" +
	"| `{tumbling: D}` | each consecutive window, counted from the epoch | start and end | reaches the window's end |\n" +
	"| `{hopping: D, every: E}` | each window of length D, with one starting every E | start and end | reaches the end of its last window. Until then, it counts in the windows not yet reached |\n" +
	"| `{session: D}` | each run of records less than D apart | the first time, and the last plus D | passes its time |\n" +
	"| `{sliding: D}` | each time t that has a record, covering the records after t - D and up to t | t - D and t | passes its time |\n" +
	"| `{count: N}` | every N records by event time | the first and last time | passes its time |\n\n" +
	window.Notes + "\n\n" +
	"An empty window has no result, and a window's state is freed when it closes. An incomplete count window stays in " +
	"state until it fills, even when a run closes every window.\n\n" +
	"`emit: final` emits one result when the window closes. `emit: updates` emits the current result of each changed " +
	"group and window once per batch, and possibly more often if a batch changes over 100,000 hopping windows on one shard. " +
	"Updates are an [updating stream](changing-tables.md). A group that expires under `ttl` is deleted.\n\n" +
	"Over an updating stream, every function takes rows back, so a result covers just the live rows. A group without rows " +
	"is deleted, and without `by` there is always one row. `window`, `ttl` and `from_now` are refused there.\n\n" +
	"| Function | Result | With no values |\n" +
	"|---|---|---|\n" +
	"| `count()`, `count(x)`, `count_if(c)` | the number of records, of values, or of records where `c` is true | 0 |\n" +
	"| `count_distinct(x)` | the exact number of distinct values, which are all kept in state | 0 |\n" +
	"| `sum(x)`, `avg(x)` | the exact sum, and the mean | null |\n" +
	"| `min(x)`, `max(x)` | the least or greatest value | null |\n" +
	"| `first(x)`, `last(x)` | the earliest or latest value by event time | null |\n" +
	"| `min_by(x, k)`, `max_by(x, k)` | `x` of the earliest record with the least or greatest `k` | null |\n" +
	"| `collect(x)` | a list of the values, in event-time order | `[]` |\n\n" +
	"Functions skip nulls. Within a millisecond, records are ordered by the finer digits of their time, and then by " +
	"source name, partition, offset and position in an exploded list. A value of the wrong type, such as text for `sum`, " +
	"fails its record. If an integer `sum` overflows 64 bits, or `min` or `max` has seen both text and numbers, the " +
	"result is an `eval` dead letter that holds the other fields.\n\n" +
	"`sum` adds numbers as they are written and never rounds, so 0.1 and 0.2 give 0.3 in any order. A computed float " +
	"counts as its shortest decimal form. The sum is a float, written with all its digits, if any value is a float. " +
	"Otherwise it is a decimal if any value is a decimal. `avg` is a decimal if the sum is, and otherwise the nearest " +
	"float.\n\n" +
	"[Upgrades](upgrades.md#editing-an-aggregates-fields) explains what happens when you edit `fields`."
