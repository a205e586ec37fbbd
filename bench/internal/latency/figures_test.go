package latency

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// evenSchedule has a record every millisecond for a second.
func evenSchedule(k kind) *schedule {
	return newSchedule(job{kind: k}, phase{rate: 1000, length: time.Second})
}

func TestUpdateCoversOnlyRecordsThatHadNoResult(t *testing.T) {
	arrived := newArrivals(evenSchedule(tallies))
	for i, result := range []string{`{"k":7,"n":2,"sent":107000}`, `{"k":7,"n":4,"sent":307000}`} {
		if err := arrived.note([]byte(result), time.Duration(i+1)); err != nil {
			t.Fatal(err)
		}
	}
	got := []time.Duration{arrived.seen[7], arrived.seen[107], arrived.seen[207], arrived.seen[307], arrived.seen[407]}
	if want := []time.Duration{1, 1, 2, 2, 0}; !slices.Equal(got, want) || arrived.ledger.Total() != 4 {
		t.Errorf("%d records are covered, at %v, want 4 at %v", arrived.ledger.Total(), got, want)
	}
}

func TestWrongResultsAreRefused(t *testing.T) {
	for k, results := range map[kind][]string{ // the first of each is right, once
		echoes:  {`{"id":3,"sent":3000}`, `{"id":4,"sent":3000}`, `{"id":1000,"sent":1000000}`, `{}`, ``},
		pairs:   {`{"id":3,"sent":6000,"replied":7000}`, `{"id":4,"sent":8000,"replied":7000}`, `{"id":5,"sent":10000,"replied":null}`},
		tallies: {`{"k":7,"n":2,"sent":107000}`, `{"k":7,"n":4,"sent":207000}`, `{"k":7,"n":11,"sent":1007000}`, `{"k":100,"n":1,"sent":100000}`},
	} {
		arrived := newArrivals(evenSchedule(k))
		if err := arrived.note([]byte(results[0]), 1); err != nil {
			t.Fatal(err)
		}
		for _, result := range results {
			if arrived.note([]byte(result), 2) == nil {
				t.Errorf("%s was accepted after %s", result, results[0])
			}
		}
	}
}

func TestPercentilesGoByNearestRank(t *testing.T) {
	var times []time.Duration
	for ms := 200; ms > 0; ms-- {
		times = append(times, time.Duration(ms)*time.Millisecond)
	}
	if got := spreadOf(times); math.Abs(got.p50-100)+math.Abs(got.p99-198) > 1e-9 {
		t.Errorf("1 to 200 ms give %v, want 100 and 198", got)
	}
}

// overloaded is an engine that does 1,000 of 1,300 records a second, and commits at an interval that starts early.
func overloaded(interval, early time.Duration) outcome {
	o := outcome{schedule: newSchedule(job{}, phase{name: overloadPhase, rate: 1300, length: 6 * time.Second})}
	for i := range o.due {
		o.seen = append(o.seen, (time.Duration(i)*time.Millisecond+early).Truncate(interval)+interval-early)
	}
	for _, at := range slices.Compact(slices.Clone(o.seen)) {
		o.batches = append(o.batches, batch{Time: o.origin.Add(at), Interval: interval.Seconds() * 1000})
	}
	return o
}

func TestThroughputDoesNotDependOnWhenCommitsFall(t *testing.T) {
	for _, interval := range []time.Duration{10 * time.Millisecond, time.Second} {
		for tenths := range time.Duration(10) {
			o := overloaded(interval, interval*tenths/10)
			if got := o.throughput(o.phases[0]); math.Abs(got-1000) > 5 {
				t.Errorf("commits every %v, %d tenths early, give %.0f records a second, want 1000", interval, tenths, got)
			}
		}
	}
}

func TestPlotIsWellFormed(t *testing.T) {
	svg := plot(overloaded(100*time.Millisecond, 0))
	var parsed struct {
		Curves []struct {
			Points string `xml:"points,attr"`
		} `xml:"polyline"`
	}
	if err := xml.Unmarshal(svg, &parsed); err != nil || len(parsed.Curves) != 4 {
		t.Fatalf("the plot has %d curves, want 4: %v", len(parsed.Curves), err)
	}
	for _, c := range parsed.Curves {
		if c.Points == "" || strings.Trim(c.Points, "0123456789., ") != "" {
			t.Errorf("a curve has the points %q", c.Points)
		}
	}
}
