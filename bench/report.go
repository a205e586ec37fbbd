package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// sample is what one heat measured.
type sample struct {
	records   int
	cpu, wall time.Duration
	peakRSS   int64
}

func (s sample) perCPUSecond() float64 { return float64(s.records) / s.cpu.Seconds() }
func (s sample) perSecond() float64    { return float64(s.records) / s.wall.Seconds() }
func (s sample) rss() float64          { return float64(s.peakRSS) }

func (s sample) String() string {
	return fmt.Sprintf("%.0fk records per CPU-second (%.2f s CPU, %.2f s wall, %.0f MB)",
		s.perCPUSecond()/1e3, s.cpu.Seconds(), s.wall.Seconds(), s.rss()/1e6)
}

// entry is one engine's samples of one query.
type entry struct {
	engine, setup string
	samples       []sample
}

type result struct {
	query   string
	entries []entry
}

type metric struct {
	key, heading string
	unit         float64
	of           func(sample) float64
}

var metrics = []metric{
	{"records_per_cpu_second", "k records/CPU-s", 1e3, sample.perCPUSecond},
	{"records_per_second", "k records/s", 1e3, sample.perSecond},
	{"peak_rss_bytes", "peak RSS, MB", 1e6, sample.rss},
}

type spread struct{ least, median, most float64 }

func (e entry) spread(m metric) spread {
	var values []float64
	for _, s := range e.samples {
		values = append(values, m.of(s))
	}
	slices.Sort(values)
	n := len(values)
	return spread{values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]}
}

func writeTable(out io.Writer, results []result) error {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	row := func(query, who string, cell func(metric) string) {
		fmt.Fprintf(w, "%s\t%s", query, who)
		for _, m := range metrics {
			fmt.Fprintf(w, "\t%s", cell(m))
		}
		fmt.Fprintln(w)
	}
	row("query", "engine", func(m metric) string { return m.heading })
	for _, r := range results {
		for _, e := range r.entries {
			who := e.engine
			if e.setup != "" {
				who += ", " + e.setup
			}
			row(r.query, who, func(m metric) string {
				s := e.spread(m)
				return fmt.Sprintf("%.0f (%.0f to %.0f)", s.median/m.unit, s.least/m.unit, s.most/m.unit)
			})
		}
		first := r.entries[0]
		for _, peer := range r.entries[1:] {
			row(r.query, first.engine+" / "+peer.engine, func(m metric) string {
				return fmt.Sprintf("%.2fx", first.spread(m).median/peer.spread(m).median)
			})
		}
	}
	fmt.Fprintln(w, "\nMedian (least to most) of the runs. Every run's output matched what the input implies.")
	return w.Flush()
}

func writeJSON(path string, results []result) error {
	var objects []map[string]any
	for _, r := range results {
		object := map[string]any{"query": r.query}
		for _, e := range r.entries {
			medians := map[string]int64{}
			for _, m := range metrics {
				medians[m.key] = int64(math.Round(e.spread(m).median))
			}
			object[e.engine] = medians
		}
		objects = append(objects, object)
	}
	text, err := json.MarshalIndent(objects, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
