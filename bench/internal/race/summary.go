package race

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/weirstream/weir/bench/internal/suite"
)

// writeSummary prints the ratios of weir's medians to each peer's, over the Nexmark queries that both ran.
func writeSummary(out io.Writer, results []result) error {
	var rows []string
	for _, peer := range engineNames() {
		for _, m := range metrics {
			ratios := nexmarkRatios(results, peer, m)
			if len(ratios) > 0 {
				rows = append(rows, fmt.Sprintf("%s / %s\t%s\t%.2fx\t%.2fx\t%.2fx\t%d",
					suite.Weir, peer, m.heading, geometricMean(ratios), slices.Min(ratios), slices.Max(ratios), len(ratios)))
			}
		}
	}
	if len(rows) == 0 {
		return nil
	}
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "\nratio\tof\tgeometric mean\tleast\tmost\tNexmark queries")
	fmt.Fprintln(w, strings.Join(rows, "\n"))
	return w.Flush()
}

func nexmarkRatios(results []result, peer string, m metric) (ratios []float64) {
	for _, r := range results {
		ratio, ok := r.ratio(peer, m)
		if ok && slices.ContainsFunc(nexmarkQueries, func(q query) bool { return q.name == r.query }) {
			ratios = append(ratios, ratio)
		}
	}
	return ratios
}

func geometricMean(values []float64) float64 {
	var logs float64
	for _, v := range values {
		logs += math.Log(v)
	}
	return math.Exp(logs / float64(len(values)))
}
