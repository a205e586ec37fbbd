package latency

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"time"
)

// The plot has no background. Its colours are mid-tones, which can be read on white and on black.
const (
	ink    = "#777f88"
	blue   = "#2f81f7"
	orange = "#d1690f"
	green  = "#2a9650"

	plotWidth             = 760
	left                  = 60
	right                 = 745
	top, panelHeight, gap = 52, 110, 40
	// slice is the time whose records make one point of a latency curve.
	slice = 200 * time.Millisecond
)

type point struct {
	at    time.Duration
	value float64
}

type curve struct {
	label, colour string
	points        []point
}

type canvas struct {
	bytes.Buffer
	from, to time.Duration
}

func (c *canvas) x(at time.Duration) float64 {
	return left + (right-left)*float64(at-c.from)/float64(c.to-c.from)
}

func (c *canvas) text(at [2]float64, anchor, colour, text string) {
	fmt.Fprintf(c, "<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"%s\" fill=\"%s\">%s</text>\n", at[0], at[1], anchor, colour, text)
}

func (c *canvas) rule(x1, y1, x2, y2 float64) {
	fmt.Fprintf(c, "<path d=\"M%.0f %.0fL%.0f %.0f\" stroke=\"%s\" stroke-opacity=\"0.35\"/>\n", x1, y1, x2, y2, ink)
}

// panel draws curves on a logarithmic scale of whole decades.
func (c *canvas) panel(y float64, title string, curves ...curve) {
	least := math.Inf(1)
	most := math.Inf(-1)
	for _, line := range curves {
		for _, p := range line.points {
			least = min(least, math.Log10(max(p.value, 1)))
			most = max(most, math.Log10(max(p.value, 1)))
		}
	}
	least = math.Floor(least)
	most = max(math.Ceil(most), least+1)
	height := func(decades float64) float64 { return y + panelHeight*(most-decades)/(most-least) }
	c.text([2]float64{left, y - 9}, "start", ink, title)
	for decade := least; decade <= most; decade++ {
		c.rule(left, height(decade), right, height(decade))
		c.text([2]float64{left - 6, height(decade) + 4}, "end", ink, fmt.Sprintf("%.0f", math.Pow(10, decade)))
	}
	for i, line := range curves {
		if line.label != "" {
			c.text([2]float64{float64(right - 40*i), y - 9}, "end", line.colour, line.label)
		}
		fmt.Fprintf(c, `<polyline fill="none" stroke="%s" stroke-width="1.8" stroke-linejoin="round" points="`, line.colour)
		for _, p := range line.points {
			fmt.Fprintf(c, "%.1f,%.1f ", c.x(p.at), height(math.Log10(max(p.value, 1))))
		}
		c.WriteString("\"/>\n")
	}
}

// plot returns an SVG of an outcome's load, interval and latency over time.
func plot(o outcome) []byte {
	const step, bottom = panelHeight + gap, top + 3*panelHeight + 2*gap
	phases := o.timed()
	last := phases[len(phases)-1]
	c := &canvas{from: phases[0].begins, to: last.begins + last.length}
	fmt.Fprintf(c, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13">`+
		"\n<title>Load, batch interval and latency over time</title>\n", plotWidth, bottom+30)
	var rates []point
	for _, p := range phases {
		rates = append(rates, point{p.begins, p.rate}, point{p.begins + p.length, p.rate})
		c.text([2]float64{c.x(p.begins + p.length/2), 16}, "middle", ink, p.name)
		c.text([2]float64{c.x(p.begins), bottom + 20}, "middle", ink, fmt.Sprintf("%.0f s", (p.begins-c.from).Seconds()))
		for y := float64(top); y < bottom; y += step {
			c.rule(c.x(p.begins), y, c.x(p.begins), y+panelHeight)
		}
	}
	var medians, tails []point
	for at := c.from; at < c.to; at += slice {
		first, _ := slices.BinarySearch(o.due, at)
		if end, _ := slices.BinarySearch(o.due, at+slice); end > first {
			latency := o.latency(first, end)
			middle := min(at+slice/2, c.to)
			medians = append(medians, point{middle, latency.p50})
			tails = append(tails, point{middle, latency.p99})
		}
	}
	c.panel(top, "Load, records a second", curve{"", green, rates})
	c.panel(top+step, "Batch interval, ms", curve{"", blue, o.intervalSteps(c.from, c.to)})
	c.panel(top+2*step, "Latency of the records sent at that time, ms", curve{"p99", orange, tails}, curve{"p50", blue, medians})
	c.WriteString("</svg>\n")
	return c.Bytes()
}

// intervalSteps returns the corners of a line that is at each batch's interval from the commit before it to its own.
func (o outcome) intervalSteps(from, to time.Duration) (corners []point) {
	for _, b := range o.batches {
		at := min(b.Time.Sub(o.origin), to)
		n := len(corners)
		switch {
		case at <= from:
			continue
		case n > 0 && corners[n-1].value == b.Interval:
			corners[n-1].at = at
		default:
			corners = append(corners, point{from, b.Interval}, point{at, b.Interval})
		}
		from = at
	}
	return corners
}
