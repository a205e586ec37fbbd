package race

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/bench/internal/suite"
)

// The chart has no background. Its colours are mid-tones, which can be read on white and on black.
const (
	ink = "#777f88"

	chartWidth                   = 760
	barsLeft                     = 84
	barsWidth                    = 510
	barsTop, barHeight, queryGap = 56, 14, 10
)

type bar struct{ engine, label, colour string }

var bars = []bar{
	{suite.Weir, "weir", "#2f81f7"},
	{suite.Streams, "Kafka Streams", "#d1690f"},
	{flink, "Flink", "#2a9650"},
	{floor, "bare franz-go", ink},
}

// drawChart returns an SVG of the median records per CPU-second, on a linear scale from zero.
func drawChart(results []result) []byte {
	var most float64
	for _, r := range results {
		for _, e := range r.entries {
			most = math.Max(most, e.spread(cpuRate).median)
		}
	}
	var body bytes.Buffer
	text := func(x, y float64, colour, s string) {
		fmt.Fprintf(&body, "<text x=\"%.0f\" y=\"%.0f\" fill=\"%s\">%s</text>\n", x, y, colour, s)
	}
	box := func(x, y, width float64, colour string) {
		fmt.Fprintf(&body, "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n", x, y, width, barHeight-2, colour)
	}
	const baseline = barHeight - 4
	text(barsLeft, 16, ink, "Thousand input records per CPU-second, exactly-once. Longer is better")
	for i, b := range bars {
		x := float64(barsLeft + 135*i)
		box(x, 28, barHeight-2, b.colour)
		text(x+barHeight+3, 28+baseline, ink, b.label)
	}
	y := float64(barsTop)
	for _, r := range results {
		text(8, y+baseline, ink, r.query)
		for _, e := range r.entries {
			b := bars[slices.IndexFunc(bars, func(b bar) bool { return b.engine == e.engine })]
			rate := e.spread(cpuRate).median
			label := fmt.Sprintf("%.0f", rate/1e3)
			if ratio, ok := r.ratio(e.engine, cpuRate); ok {
				label += fmt.Sprintf(" (weir: %.2f times)", ratio)
			}
			box(barsLeft, y, barsWidth*rate/most, b.colour)
			text(barsLeft+barsWidth*rate/most+5, y+baseline, b.colour, label)
			y += barHeight
		}
		y += queryGap
	}
	return fmt.Appendf(nil, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" viewBox=\"0 0 %[1]d %.0[2]f\" "+
		"font-family=\"sans-serif\" font-size=\"12\">\n%s</svg>\n", chartWidth, y, &body)
}
