package refmodel

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// linesOf spells records as the evaluator does, and keeps of updates the last for each group and window.
func (j *job) linesOf(records []*kgo.Record) (lines []string) {
	latest := map[string]string{}
	for _, r := range records {
		var s sink
		if at := slices.IndexFunc(j.sinks, func(s sink) bool { return s.topic == r.Topic }); at >= 0 {
			s = j.sinks[at]
		}
		out := output{topic: r.Topic, key: r.Key, value: verbatim(r.Value)}
		original := false
		for _, h := range r.Headers {
			if len(h.Value) > 0 && h.Key != "weir-error" {
				out.headers = append(out.headers, h.Key+"="+string(h.Value))
				original = original || h.Key == "weir-offset"
			}
		}
		fields, err := parseObject(r.Value)
		if err == nil && !original {
			out.value = formatValue(fields)
		}
		failedAt := func(s *step) bool { return strings.Contains(commas(out.headers), "weir-step="+s.id) }
		if at := slices.IndexFunc(j.steps, failedAt); at >= 0 && original {
			out.value = j.steps[at].formatDeadLetter(r.Value)
		}
		if s.timestamped {
			out.timestamp = r.Timestamp.UnixMilli()
		}
		if s.from.updating {
			latest[r.Topic+formatValue(each(s.from.identity, fields.get))] = out.String()
		} else {
			lines = append(lines, out.String())
		}
	}
	return slices.AppendSeq(lines, maps.Values(latest))
}

// without subtracts lines, each as often as it occurs.
func without(lines, others []string) (rest []string) {
	counts := tally{}
	for _, line := range others {
		counts[line]++
	}
	for _, line := range lines {
		counts[line]--
		if counts[line] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}

// differences sorts both sides together, which mostly puts a wrong record next to the right one.
func differences(missing, extra []string) error {
	const shown = 16
	lines := slices.Concat(
		each(missing, func(line string) string { return "- " + line }), each(extra, func(line string) string { return "+ " + line }))
	if len(lines) == 0 {
		return nil
	}
	slices.SortFunc(lines, func(a, b string) int { return strings.Compare(a[1:], b[1:]) })
	return fmt.Errorf("the engine lacks %d records (-) and has %d others (+):\n%s",
		len(missing), len(extra), strings.ReplaceAll(strings.Join(lines[:min(len(lines), shown)], "\n"), padding, "..."))
}
