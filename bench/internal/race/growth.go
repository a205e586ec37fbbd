package race

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"
)

// A run at the base size, and how many of them take q18's state past the default cache.
const growthRecords, growthWarmUps = 250_000, 2

// A dimension is one thing that is made ten times as large, with the others held.
type dimension struct {
	name    string
	queries []string
	// scale sets it to some times its base, and returns its size.
	scale func(o *options, times int) int
}

var dimensions = []dimension{
	{"records in a run", []string{"q2", "q11"}, func(o *options, times int) int {
		o.records *= times
		return o.records
	}},
	// --keys would not do: it keeps more auctions open at once, but makes no more of them.
	{"keys", []string{"q5", "q17"}, func(o *options, times int) int {
		o.auctions = 2000 * times
		return o.auctions
	}},
	{"partitions and shards", []string{"q2", "q11"}, func(o *options, times int) int {
		o.partitions *= times
		return o.partitions
	}},
	{"state, as records read before", []string{"q18"}, func(o *options, times int) int {
		o.warmUps *= times
		return o.warmUps * o.records
	}},
}

// cost is what a query took at one size.
type cost struct{ micros, rss, state float64 }

// cost is of all timed runs together, since a median would leave out the one with a compaction.
func (e entry) cost() cost {
	var cpu time.Duration
	var records int
	for _, s := range e.samples {
		cpu += s.cpu
		records += s.records
	}
	return cost{cpu.Seconds() * 1e6 / float64(records), e.samples[len(e.samples)-1].rss() / 1e6, float64(e.state) / 1e6}
}

// grow prints a row for each dimension and each of its queries that was chosen.
func (r race) grow(ctx context.Context, weir []engine, out io.Writer) error {
	r.records = cmp.Or(r.records, growthRecords)
	type trial struct {
		query string
		input
	}
	done := map[trial]cost{}
	table := "| Ten times the | Query | Base, tenfold | CPU µs a record | Ratio | Peak RSS, MB | Ratio | State, MB | Ratio |\n" +
		"|---|---|--:|--:|--:|--:|--:|--:|--:|\n"
	defer func() { fmt.Fprint(out, table) }()
	for _, d := range dimensions {
		for _, q := range r.queries {
			if !slices.Contains(d.queries, q.name) {
				continue
			}
			var sizes [2]int
			var costs [2]cost
			for i, times := range []int{1, 10} {
				scaled := r
				sizes[i] = d.scale(&scaled.options, times)
				t := trial{q.name, scaled.inputOf(q)}
				if _, ok := done[t]; !ok {
					res, err := scaled.runQuery(ctx, q, weir)
					if err != nil {
						return fmt.Errorf("%v with %d %s: %w", q, sizes[i], d.name, err)
					}
					done[t] = res.entries[0].cost()
				}
				costs[i] = done[t]
			}
			base := costs[0]
			large := costs[1]
			table += fmt.Sprintf("| %s | `%v` | %d, %d | %s | %s | %s |\n", d.name, q, sizes[0], sizes[1],
				compared(base.micros, large.micros, 2), compared(base.rss, large.rss, 0), compared(base.state, large.state, 1))
		}
	}
	return nil
}

// compared returns two cells: both figures, and their ratio.
func compared(base, large float64, digits int) string {
	cells := fmt.Sprintf("%.*f, %.*f |", digits, base, digits, large)
	if base > 0 {
		cells += fmt.Sprintf(" %.2f", large/base)
	}
	return cells
}
