package expect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/graph"
)

const (
	// maxShown bounds the records of each kind in a report, and the differences shown for each.
	maxShown = 20
	// maxRivals bounds the records that are searched for the nearest to a missing one.
	maxRivals = 500
)

func (c *comparison) report(missing []int) (lines []string) {
	extra := slices.DeleteFunc(slices.Clone(c.all), func(j int) bool { return c.wantOf[j] >= 0 })
	shown := missing[:min(len(missing), maxShown)]
	nearest := c.nearMisses(shown, extra[:min(len(extra), maxRivals)])
	for _, i := range shown {
		e := &c.want[i]
		j, near := nearest[i]
		if !near {
			lines = append(lines, fmt.Sprintf("missing, line %d: %s", e.Line, describe(e)))
			continue
		}
		extra = slices.DeleteFunc(extra, func(other int) bool { return other == j })
		lines = append(lines, fmt.Sprintf("differs, line %d: %s", e.Line, c.got[j].describe()))
		found := differences(e, &c.got[j])
		for _, line := range more(found[:min(len(found), maxShown)], len(found), "differences") {
			lines = append(lines, "  "+line)
		}
	}
	lines = more(lines, len(missing), "missing or different")
	for _, j := range extra[:min(len(extra), maxShown)] {
		r := &c.got[j]
		lines = append(lines, fmt.Sprintf("unexpected, after line %d: %s", r.Cause, r.describe()))
		if r.Letter {
			lines = append(lines, fmt.Sprintf("  a dead letter of %s (%s): %s", r.header("weir-step"), r.header("weir-reason"), r.header("weir-error")))
		}
	}
	lines = more(lines, len(extra), "unexpected")
	swapped := c.disorder()
	for _, pair := range swapped[:min(len(swapped), maxShown)] {
		lines = append(lines, fmt.Sprintf("out of order, line %d: for the key %s, this came before the record of line %d",
			c.want[c.wantOf[pair[0]]].Line, text(c.got[pair[0]].Key), c.want[c.wantOf[pair[1]]].Line))
	}
	return more(lines, len(swapped), "out of order")
}

func more(lines []string, count int, what string) []string {
	if count > maxShown {
		return append(lines, fmt.Sprintf("and %d more %s", count-maxShown, what))
	}
	return lines
}

// nearMisses pairs missing records with unexpected ones of their topic, the most alike first. Records under different
// keys count as alike only if they differ in nothing else.
func (c *comparison) nearMisses(missing, extra []int) map[int]int {
	type miss struct{ want, got, distance int }
	var misses []miss
	for _, i := range missing {
		for _, j := range extra {
			if e, r := &c.want[i], &c.got[j]; e.Topic == r.Topic {
				if distance := len(differences(e, r)); distance == 1 || !e.Has.Key || same(e.Key, r.Key) {
					misses = append(misses, miss{i, j, distance})
				}
			}
		}
	}
	slices.SortStableFunc(misses, func(a, b miss) int { return a.distance - b.distance })
	nearest := map[int]int{}
	taken := map[int]bool{}
	for _, m := range misses {
		if _, found := nearest[m.want]; !found && !taken[m.got] {
			nearest[m.want] = m.got
			taken[m.got] = true
		}
	}
	return nearest
}

func differences(e *graph.Envelope, r *Record) (lines []string) {
	if e.Has.Key && !same(e.Key, r.Key) {
		lines = append(lines, differs("key", text(e.Key), text(r.Key)))
	}
	if e.Has.Partition && e.Partition != r.Partition {
		lines = append(lines, differs("partition", e.Partition, r.Partition))
	}
	if e.Has.Timestamp && e.Timestamp != r.Timestamp {
		lines = append(lines, differs("timestamp", e.Timestamp, r.Timestamp))
	}
	for _, h := range e.Headers {
		if got := r.header(h.Name); !same(h.Value, got) {
			lines = append(lines, differs(member("headers", h.Name), text(h.Value), text(got)))
		}
	}
	if !e.Has.Value && !e.Has.Raw || same(e.Value, r.Value) {
		return lines
	}
	want, wantJSON := decode(e.Value)
	if got, gotJSON := decode(r.Value); e.Has.Value && wantJSON && gotJSON {
		return append(lines, compare("value", want, got)...)
	}
	return append(lines, fmt.Sprintf("expected %s, got %s", value(e.Value, e.Has.Raw), value(r.Value, e.Has.Raw)))
}

// describe formats what an expectation has, as an envelope.
func describe(e *graph.Envelope) string {
	parts := []string{"topic: " + e.Topic}
	if e.Has.Partition {
		parts = append(parts, fmt.Sprint("partition: ", e.Partition))
	}
	if e.Has.Key {
		parts = append(parts, key(e.Key))
	}
	if e.Has.Value || e.Has.Raw {
		parts = append(parts, value(e.Value, e.Has.Raw))
	}
	if e.Has.Timestamp {
		parts = append(parts, fmt.Sprint("timestamp: ", e.Timestamp))
	}
	if len(e.Headers) > 0 {
		var headers []string
		for _, h := range e.Headers {
			headers = append(headers, fmt.Sprintf("%q: %s", h.Name, text(h.Value)))
		}
		parts = append(parts, "headers: {"+strings.Join(headers, ", ")+"}")
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// describe formats r so that it can be copied into expect.
func (r *Record) describe() string {
	e := graph.Envelope{Topic: r.Topic}
	e.Key = r.Key
	e.Value = r.Value
	e.Has.Key = r.Key != nil
	e.Has.Value = true
	return describe(&e)
}
