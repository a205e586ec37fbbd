package optimiser

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/bench/internal/digest"
)

type sample struct {
	records   int
	cpu, wall time.Duration
	shuffled  int64
	output    digest.Digest
}

type measure struct {
	label  string
	of     func(sample) float64
	isCost bool // less is better
}

var (
	cpuRate  = measure{"thousand records per CPU-second", func(s sample) float64 { return float64(s.records) / 1e3 / s.cpu.Seconds() }, false}
	wallRate = measure{"thousand records per second", func(s sample) float64 { return float64(s.records) / 1e3 / s.wall.Seconds() }, false}
	shuffled = measure{"MB written to shuffles", func(s sample) float64 { return float64(s.shuffled) / 1e6 }, true}
)

func (m measure) median(samples []sample) float64 {
	var values []float64
	for _, s := range samples {
		values = append(values, m.of(s))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

const tableHead = "| Case | Measure | Default | Against | Its figure | Gain |\n|---|---|--:|---|--:|--:|\n"

// rows formats a row of the table for each comparison. samples has those of each variant.
func (c testCase) rows(samples [][]sample) string {
	var out strings.Builder
	for _, g := range c.comparisons {
		own := g.median(samples[0])
		other := g.median(samples[g.over])
		gain := own / other
		if g.isCost {
			gain = other / own
		}
		fmt.Fprintf(&out, "| `%s` | %s | %.1f | %s | %.1f | %.2f |\n", c.name, g.label, own, c.variants[g.over].label, other, gain)
	}
	return out.String()
}
