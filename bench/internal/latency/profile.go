package latency

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"time"
)

const (
	auto = "auto"
	// overload is the rate of the phase of that name, as a multiple of capacity.
	overload      = 1.3
	overloadPhase = "overload"
	probeTime     = 2 * time.Second
)

var (
	intervals = []string{auto, "10ms", "100ms", "1s"}
	startUp   = phase{rate: lightRate, length: 500 * time.Millisecond, warmUp: true}
)

func (b *bench) profile(ctx context.Context) error {
	// A new broker compiles its code on the same cores, which would count against whichever trial came first.
	log.Print("warming the broker up")
	warm := newSchedule(job{"aggregate", tallies}, startUp, phase{rate: 5 * lightRate, length: 5 * b.phase})
	if _, err := b.drive(ctx, warm, weir("--batch-interval", "1ms")); err != nil {
		return err
	}
	var details, ratioRows []string
	for _, j := range []job{{"aggregate", tallies}, {"join", pairs}} {
		capacity, err := b.capacity(ctx, j)
		if err != nil {
			return err
		}
		l := newSchedule(j, startUp,
			phase{name: "light", rate: lightRate, length: b.phase},
			phase{name: "60%", rate: 0.6 * capacity, length: b.phase},
			phase{name: overloadPhase, rate: overload * capacity, length: b.phase},
			phase{name: "draining", rate: lightRate, length: b.phase * 2 / 3},
			phase{name: "light again", rate: lightRate, length: b.phase * 2 / 3})
		outcomes := make([]outcome, len(intervals))
		for i, interval := range intervals {
			log.Printf("%s, with a capacity of %.0f records a second: %s", j.name, capacity, interval)
			outcomes[i], err = b.drive(ctx, l, weir("--batch-interval", interval, "--log-level", "debug"))
			if err != nil {
				return err
			}
			if len(outcomes[i].batches) == 0 {
				return fmt.Errorf("%s logged no batches: leave its --log-level at debug", b.WeirBinary)
			}
		}
		for _, p := range l.timed() {
			detail, ratios := compare(p, outcomes)
			details = append(details, detail)
			ratioRows = append(ratioRows, ratios)
		}
		if j.kind == tallies {
			if err := os.WriteFile(b.plot, plot(outcomes[0]), 0o644); err != nil {
				return err
			}
		}
	}
	printTable("| Job | Phase | Records a second | `auto` | 10 ms | 100 ms | 1 s |\n|---|---|--:|--:|--:|--:|--:|", details)
	printTable("| Job | Phase | p99 of `auto` over the best fixed | Throughput over the best fixed |\n|---|---|--:|--:|", ratioRows)
	return nil
}

// capacity returns the records a second that weir gets through under overload. The driver and the broker take their
// share of the cores only while they are offering records, so a first probe with far too many is followed by one like the
// phase of overload, which counts only what is done while it lasts.
func (b *bench) capacity(ctx context.Context, j job) (float64, error) {
	log.Printf("%s: finding the capacity", j.name)
	l := newSchedule(j, startUp, phase{rate: float64(b.probeRate), length: probeTime})
	o, err := b.drive(ctx, l, weir("--batch-interval", "250ms"))
	if err != nil {
		return 0, err
	}
	rough := o.throughput(l.timed()[0])
	if rough*overload > float64(b.probeRate) {
		return 0, fmt.Errorf("%s got through %.0f records a second, which is too near what was offered: raise --probe-rate", j.name, rough)
	}
	l = newSchedule(j, startUp, phase{rate: overload * rough, length: b.phase})
	o, err = b.drive(ctx, l, weir("--batch-interval", "250ms"))
	if err != nil {
		return 0, err
	}
	return o.pace(l.timed()[0]), nil
}

// compare returns a phase's row in each of the two tables. The first outcome is that of auto.
func compare(p phase, outcomes []outcome) (detail, ratios string) {
	detail = fmt.Sprintf("| %s | %s | %.0f |", outcomes[0].name, p.name, p.rate)
	var p99, throughput float64
	leastP99 := math.Inf(1)
	mostThroughput := 0.0
	for i, o := range outcomes {
		latency := o.latency(p.first, p.end)
		rate := o.throughput(p)
		detail += fmt.Sprintf(" %.0f, **%.0f** ms;", latency.p50, latency.p99)
		if p.name == overloadPhase { // elsewhere it is the rate offered, or too few commits to tell
			detail += fmt.Sprintf(" %.0f/s;", rate)
		}
		detail += fmt.Sprintf(" %.0f tx/s |", o.transactions(p))
		if i == 0 {
			p99 = latency.p99
			throughput = rate
		} else {
			leastP99 = min(leastP99, latency.p99)
			mostThroughput = max(mostThroughput, rate)
		}
	}
	ratios = fmt.Sprintf("| %s | %s | %.2f |", outcomes[0].name, p.name, p99/leastP99)
	if p.name == overloadPhase {
		ratios += fmt.Sprintf(" %.2f", throughput/mostThroughput)
	}
	return detail, ratios + " |"
}
