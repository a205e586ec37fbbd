package yaml

import (
	"strings"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/topology/internal/check"
)

// producerWait is how long a partition is waited for after its last record was written, unless the source states
// idle_after. A Kafka producer retries for 120 s by default (delivery.timeout.ms).
const producerWait = 130 * time.Second

var idlePolicies = []string{"wait", "advance"}

var timeUnitNames = []string{"s", "ms", "us", "ns", "seconds", "milliseconds", "microseconds", "nanoseconds"}

var timeUnits = map[string]record.TimeUnit{
	"s": record.Seconds, "ms": record.Milliseconds, "us": record.Microseconds, "ns": record.Nanoseconds,
	"seconds": record.Seconds, "milliseconds": record.Milliseconds, "microseconds": record.Microseconds, "nanoseconds": record.Nanoseconds,
}

var graceOption = spec.Option{Name: "grace", Type: spec.Duration, Doc: "the disorder that this step allows, in place of its sources' grace"}

// readEventTime reads the keys of a source that concern event time.
func readEventTime(m spec.Mapping) graph.EventTime {
	t := graph.EventTime{Time: spec.ReadExpr(m.Get("time")), GraceStated: m.Has("grace")}
	t.Grace, _ = spec.ReadDuration(m.Get("grace"))
	t.MaxFuture, _ = spec.ReadDuration(m.Get("max_future"))
	unit, _ := spec.ReadEnum(m.Get("time_unit"), timeUnitNames...)
	t.TimeUnit = timeUnits[unit]
	t.Zone = readZone(m.Get("zone"))
	if t.Time != nil {
		if err := t.Time.UseAsEventTime(t.Zone); err != nil {
			m.Get("time").Errorf("%v", err)
		}
	}
	for _, name := range []string{"time_unit", "zone"} {
		if m.Sound && m.Has(name) && !m.Has("time") {
			m.Key(name).Errorf("`%s` says how to read `time`, and this source has none; add time: FIELD, or remove it", name)
		}
	}
	t.IdleAfter, t.Advance = readIdleness(m)
	if !m.Has("idle_after") {
		t.ProducerWait = producerWait
	}
	return t
}

func readZone(n spec.Node) *time.Location {
	name, ok := spec.ReadText(n)
	if !ok {
		return nil
	}
	zone, err := record.Zone(name)
	if err != nil {
		n.Errorf("%v", err)
	}
	return zone
}

func readIdleness(m spec.Mapping) (idleAfter time.Duration, advance bool) {
	policy, _ := spec.ReadEnum(m.Get("when_idle"), idlePolicies...)
	advance = policy == "advance"
	n := m.Get("idle_after")
	switch text, ok := spec.ReadScalar(n, "a duration, or never"); {
	case !ok:
	case !strings.EqualFold(text, "never"):
		idleAfter, _ = spec.ReadPositiveDuration(n)
	case advance:
		m.Get("when_idle").Errorf("time cannot advance when idle, since idle_after is never; remove one of the two")
	}
	return idleAfter, advance
}

func readStart(n spec.Node) graph.Start {
	const want = "earliest, latest, or a time from 1970 on, as 2024-01-15T08:00:00Z or in epoch seconds or milliseconds"
	text, ok := spec.ReadScalar(n, want)
	switch {
	case !ok, strings.EqualFold(text, "earliest"):
		return graph.Earliest
	case strings.EqualFold(text, "latest"):
		return graph.Latest
	}
	reader := record.TimeReader{Small: true}
	at, err := reader.Read(record.OfText(text))
	if err != nil || at.Millis < 0 {
		n.Errorf("start is %q; write %s", text, want)
	}
	return graph.Start(at.Millis)
}

// readGrace reads a step's own grace.
func readGrace(pt *check.Part, m spec.Mapping) {
	grace, ok := spec.ReadDuration(m.Get("grace"))
	switch {
	case !ok || pt.Unknown:
	case pt.Node.Traits.Timed:
		pt.Node.Grace = &grace
	default:
		m.Key("grace").Errorf("`grace` is about event time, which this %s does not wait for; remove it", pt.Node.Kind)
	}
}
