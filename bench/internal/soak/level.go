package soak

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// A gauge is something that should stay level, summed over the instances.
type gauge struct {
	name string
	// metric is where /metrics has it, if it does.
	metric string
	unit   float64
	// slack is the rise, in units, that is put down to noise whatever the level.
	slack float64
}

// The gauges that are no metric.
const (
	stateDirs = iota
	shuffled
)

var gauges = [...]gauge{
	stateDirs: {"State directories, MB", "", 1e6, 2},
	shuffled:  {"Records kept in shuffles", "", 1, 200},
	{"RSS, MB", "process_resident_memory_bytes", 1e6, 2},
	{"Go heap, MB", "go_memstats_heap_alloc_bytes", 1e6, 2},
	{"Goroutines", "go_goroutines", 1, 4},
	{"Open files", "process_open_fds", 1, 4},
}

type sample [len(gauges)]float64

// tolerance is the share by which a gauge may rise, beyond its slack.
const tolerance = 0.1

// fifths returns the median of each fifth of at least five values.
func fifths(values []float64) (medians [5]float64) {
	for i := range medians {
		part := slices.Sorted(slices.Values(values[i*len(values)/5 : (i+1)*len(values)/5]))
		medians[i] = part[len(part)/2]
	}
	return medians
}

// level reports whether the later fifths stay near the second. The first is the warm-up.
func level(medians [5]float64, slack float64) bool {
	return slices.Max(medians[2:]) <= medians[1]*(1+tolerance)+slack
}

// report prints each gauge by fifths, and returns an error for those that are not level.
func report(out io.Writer, samples []sample) (err error) {
	if len(samples) < 5 {
		return errors.New("there are too few samples to judge")
	}
	fmt.Fprintln(out, "| Both instances | First fifth | Second | Third | Fourth | Last | Level |\n|---|--:|--:|--:|--:|--:|---|")
	for i, g := range gauges {
		var values []float64
		for _, s := range samples {
			values = append(values, s[i]/g.unit)
		}
		medians := fifths(values)
		verdict := "yes"
		if !level(medians, g.slack) {
			verdict = "**no**"
			err = errors.Join(err, fmt.Errorf("%q rose after the warm-up", g.name))
		}
		fmt.Fprintf(out, "| %s |", g.name)
		for _, m := range medians {
			fmt.Fprintf(out, " %.0f |", m)
		}
		fmt.Fprintf(out, " %s |\n", verdict)
	}
	return err
}
