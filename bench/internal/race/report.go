package race

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/weirstream/weir/bench/internal/suite"
)

// sample is what one run measured.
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
	// state is its peak size in the warm-up, under --growth.
	state int64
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

var (
	cpuRate  = metric{"records_per_cpu_second", "k records/CPU-s", 1e3, sample.perCPUSecond}
	wallRate = metric{"records_per_second", "k records/s", 1e3, sample.perSecond}
	peakRSS  = metric{"peak_rss_bytes", "peak RSS, MB", 1e6, sample.rss}
	metrics  = []metric{cpuRate, wallRate, peakRSS}
)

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

// ratio is weir's median over a peer's, if both ran.
func (r result) ratio(peer string, m metric) (_ float64, ok bool) {
	medians := map[string]float64{}
	for _, e := range r.entries {
		medians[e.engine] = e.spread(m).median
	}
	return medians[suite.Weir] / medians[peer], peer != suite.Weir && medians[suite.Weir] > 0 && medians[peer] > 0
}

func report(results []result) error {
	return errors.Join(
		writeTable(os.Stdout, results),
		writeSummary(os.Stdout, results),
		writeJSON(filepath.Join(suite.OutDir, "results.json"), results),
		os.WriteFile(filepath.Join(suite.OutDir, "throughput.svg"), drawChart(results), 0o644),
	)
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
		for _, peer := range r.entries {
			if _, ok := r.ratio(peer.engine, cpuRate); ok {
				row(r.query, suite.Weir+" / "+peer.engine, func(m metric) string {
					ratio, _ := r.ratio(peer.engine, m)
					return fmt.Sprintf("%.2fx", ratio)
				})
			}
		}
	}
	fmt.Fprintln(w, "\nMedian (least to most) of the runs. Every run's output matched what the input implies.")
	return w.Flush()
}

func writeJSON(path string, results []result) error {
	objects := []map[string]any{}
	for _, r := range results {
		object := map[string]any{"query": r.query}
		spreads := map[string]map[string][2]float64{}
		for _, e := range r.entries {
			medians := map[string]float64{}
			spreads[e.engine] = map[string][2]float64{}
			for _, m := range metrics {
				s := e.spread(m)
				medians[m.key] = math.Round(s.median)
				spreads[e.engine][m.key] = [2]float64{math.Round(s.least), math.Round(s.most)}
			}
			object[e.engine] = medians
		}
		object["spreads"] = spreads
		objects = append(objects, object)
	}
	text, err := json.MarshalIndent(objects, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
