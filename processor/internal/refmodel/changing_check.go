package refmodel

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// changingCase is the input of a job over changing tables, with what its results are checked against.
type changingCase struct {
	*job
	input []*message
	// deletes is the number of messages at the end of input that delete the last rows.
	deletes int
	states  *states // nil for manyRows
}

// changingCase draws until the results are few enough to evaluate. reshards says that the shard count may change.
func (g *generator) changingCase(reshards bool) *changingCase {
	size := pick(g, oneShard, fewRows, fewRows, manyRows)
	if reshards {
		size = pick(g, fewRows, manyRows)
	}
	for {
		c := &changingCase{job: g.changingJob(size)}
		c.input, c.deletes = g.changingInput(c.job)
		if c.answers(c.input[:len(c.input)-c.deletes], nil, tally{}) == nil {
			continue
		}
		if c.scope == manyRows {
			return c
		}
		if c.job.states(c.input) != nil { // bounded as if only each row's order were kept, which favours no job for its joins
			c.markJoined()
			c.states = c.job.states(c.input)
			return c
		}
	}
}

// written is a record of a sink. A tombstone has the empty value.
type written struct{ key, value string }

// check takes the committed records, once the first messages of the input have been processed. It counts what it has compared.
func (c *changingCase) check(committed []*kgo.Record, messages int, covered tally) (err error) {
	answers := c.answers(c.input[:messages], nil, covered)
	for i := range answers {
		s := c.sinks[i]
		var records []written
		for _, r := range committed {
			if r.Topic == s.topic {
				records = append(records, written{string(r.Key), normalize(r.Value)})
			}
		}
		problem := s.checkLast(records, answers[i])
		covered[s.nature()] += len(records)
		if problem == nil && c.states != nil && s.from.updating && !s.from.torn {
			problem = c.checkOnTheWay(i, records)
			covered["intermediate results of "+s.nature()] += len(records)
		}
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("%s, which has %d records after %d messages: %w", s.topic, len(records), messages, problem))
		}
	}
	return err
}

func normalize(value []byte) string {
	if fields, err := parseObject(value); err == nil {
		return formatValue(fields)
	}
	return string(value)
}

// The ways in which a sink is checked.
const (
	sinkOfEvents   = "a sink of events"
	sinkOfChanges  = "a sink of changes"
	sinkByOwnKey   = "a sink with its own key"
	sinkByKnownKey = "a sink with the key of a source or a group"
	sinkByAnyKey   = "a sink with a key of the engine's choice"
)

func (s sink) nature() string {
	switch {
	case !s.from.updating:
		return sinkOfEvents
	case s.changes:
		return sinkOfChanges
	case s.key != nil:
		return sinkByOwnKey
	case s.from.unknownKey:
		return sinkByAnyKey
	}
	return sinkByKnownKey
}

// checkLast compares what the records come to with the batch answer.
func (s sink) checkLast(records []written, want answer) error {
	var got, removed []string
	last := map[string]string{}
	for _, r := range records {
		last[r.key] = r.value
	}
	switch s.nature() {
	case sinkOfEvents:
		got = each(records, func(r written) string { return r.value })
	case sinkOfChanges:
		removed = halves(records, "before")
		got = halves(records, "after")
	case sinkByAnyKey:
		got = slices.DeleteFunc(slices.Collect(maps.Values(last)), func(value string) bool { return value == "" })
	default:
		return checkKeys(last, want)
	}
	for value, n := range want.values {
		removed = append(removed, slices.Repeat([]string{value}, n)...)
	}
	return differences(without(removed, got), without(got, removed))
}

// halves returns the rows before or after some changes.
func halves(changes []written, which string) (rows []string) {
	for _, r := range changes {
		if fields, _ := parseObject([]byte(r.value)); fields.get(which) != nil {
			rows = append(rows, formatValue(fields.get(which)))
		}
	}
	return rows
}

func checkKeys(last map[string]string, want answer) error {
	var missing, extra []string
	for key, values := range want.byKey {
		if !want.allows(key, last[key]) {
			missing = append(missing, fmt.Sprintf("%q has one of %s", key, values))
		}
	}
	for key, value := range last {
		if value != "" && !want.allows(key, value) {
			extra = append(extra, fmt.Sprintf("%q has %s", key, value))
		}
	}
	return differences(missing, extra)
}

// checkOnTheWay requires each record of a sink to be right for some state of the input.
func (c *changingCase) checkOnTheWay(sink int, records []written) error {
	values := each(records, func(r written) string { return r.value })
	switch c.sinks[sink].nature() {
	case sinkByOwnKey, sinkByKnownKey:
		return c.checkOrder(sink, records)
	case sinkOfChanges:
		values = halves(records, "after")
	}
	for _, value := range values {
		if value != "" && !slices.ContainsFunc(c.states.answers, func(all []answer) bool { return all[sink].values[value] > 0 }) {
			return fmt.Errorf("no state of the input has the row %s", value)
		}
	}
	return nil
}

// checkOrder requires the values and tombstones of each key to be those of states that follow one another. A live row
// that is deleted for a moment thus fails too.
func (c *changingCase) checkOrder(sink int, records []written) error {
	possible := map[string][]bool{}
	shown := map[string][]string{}
	for _, r := range records {
		if possible[r.key] == nil {
			possible[r.key] = slices.Repeat([]bool{true}, len(c.states.answers))
		}
		marked := possible[r.key]
		for index, all := range c.states.answers {
			marked[index] = marked[index] && all[sink].allows(r.key, r.value)
		}
		if !slices.Contains(marked, true) {
			return fmt.Errorf("no state of the input gives the key %q the value `%s` after these: %#q", r.key, r.value, shown[r.key])
		}
		c.states.addLater(marked)
		shown[r.key] = append(shown[r.key], r.value)
	}
	return nil
}
