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

const notes = "A result holds the `by` fields, then `window_start` and `window_end` in epoch milliseconds if there is a window, then `fields`.\n" +
	"Outside a function, a name is an earlier field of the result. Null is a group. [Equal](expressions.md#equality) values, such as `7`, `7.0` and `\"7\"`, share one.\n" +
	"A `by` field keeps the type that its records had. If they differ, a final result has the text, and updates keep the type of the first update.\n" +
	"The result's `$key` is the group: the text of one field, a JSON list of several, and absent for none or null. A sink writes such an update under the key `null`. It has no headers.\n" +
	"\n" +
	"| Window | A result for | Its bounds | A record is late once its partition's watermark |\n" +
	"|---|---|---|---|\n" +
	"| `{tumbling: D}` | each of adjoining windows, counted from the epoch | start and end | reaches the window's end |\n" +
	"| `{hopping: D, every: E}` | each window of length D, one starting every E | start and end | reaches the end of its last window; before that, it counts in those not yet reached |\n" +
	"| `{session: D}` | each run of records less than D apart | the first time, and the last plus D | passes its time |\n" +
	"| `{sliding: D}` | each time t that has a record, over the records after t - D and up to t | t - D and t | passes its time |\n" +
	"| `{count: N}` | each N records by event time | the first and last time | passes its time |\n" +
	"\n" +
	window.Notes + "\n" +
	"\n" +
	"A window without records has no result, and a window's state is freed when it closes. Fewer than N records are no count window: they\n" +
	"stay in state until more come, even when a run closes every window.\n" +
	"\n" +
	"`emit: final` gives one result when the window closes. `emit: updates` gives the current result of each changed group and window\n" +
	"once a batch; where a batch changes more than 100,000 hopping windows on one shard, the rest may come more often. Updates supersede\n" +
	"one another, so only final results can be aggregated again. With `ttl`, a group that is forgotten gets a tombstone.\n" +
	"\n" +
	"| Function | Gives | With no values |\n" +
	"|---|---|---|\n" +
	"| `count()`, `count(x)`, `count_if(c)` | the number of records, of values, of records where `c` is true | 0 |\n" +
	"| `count_distinct(x)` | the exact number of different values, which are all kept in state | 0 |\n" +
	"| `sum(x)`, `avg(x)` | the exact sum of the numbers as they are written, and that over their count | null |\n" +
	"| `min(x)`, `max(x)` | the least or greatest value | null |\n" +
	"| `first(x)`, `last(x)` | the earliest or latest value by event time | null |\n" +
	"| `min_by(x, k)`, `max_by(x, k)` | `x` of the earliest record with the least or greatest `k` | null |\n" +
	"| `collect(x)` | a list of the values by event time; past 8 MB the result is a `too_large` dead letter | `[]` |\n" +
	"\n" +
	"Nulls are not values. Within a millisecond, records go by the finer digits of their time, and then by source name, partition, offset\n" +
	"and place in an exploded list. A value of the wrong type, such as text for `sum`, fails its record. If an integer `sum` does not fit\n" +
	"in 64 bits, or `min` or `max` has met both text and numbers, the result is an `eval` dead letter that holds the other fields.\n" +
	"\n" +
	"`sum` never rounds, so 0.1 and 0.2 give 0.3 in any order. A computed float counts as its shortest spelling. The sum is a float if any\n" +
	"value is one, written with all its digits, or else a decimal if any value is one. `avg` is a decimal where the sum is, and otherwise\n" +
	"the nearest float.\n" +
	"\n" +
	"After an [edit of `fields`](upgrades.md#editing-an-aggregates-fields), a new or changed field is null in the windows that were open.\n" +
	"A running aggregate must list it in `from_now`."
