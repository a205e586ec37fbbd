package orders

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/harness"
)

const deadLetters = ".dead-letters"

// An Outcome holds, for each output topic, a line for each record in any order.
type Outcome map[string][]string

func (o Outcome) add(topic, key, value string) { o[topic] = append(o[topic], key+" "+value) }

// Read returns what a read-committed consumer sees in the output topics of a run.
func Read(ctx context.Context, cluster *harness.Cluster, run string) (Outcome, error) {
	r := reading{got: Outcome{}, totals: map[string]row{}}
	for _, topic := range []string{"-copy", "-short", "-long", "-totals", mixed, deadLetters} {
		if err := cluster.ReadAll(ctx, run+topic, func(record *kgo.Record) { r.visit(topic, record) }); err != nil {
			return nil, err
		}
	}
	for key, update := range r.totals {
		r.got.add("-totals", key, toJSON(update))
	}
	return r.got, nil
}

type reading struct {
	got    Outcome
	totals map[string]row
}

// visit adds a record that is wrong in itself as a line that no model has, so that it shows as a surplus.
func (r reading) visit(topic string, record *kgo.Record) {
	key := string(record.Key)
	var value row
	switch {
	case topic == deadLetters:
		h := map[string]string{}
		for _, header := range record.Headers {
			h[header.Key] = string(header.Value)
		}
		r.got.add(topic, key, fmt.Sprintf("%s %s %s@%s %s", h["weir-reason"], h["weir-step"], h["weir-partition"], h["weir-offset"], record.Value))
	case topic == "-copy" || json.Unmarshal(record.Value, &value) != nil:
		r.got.add(topic, key, string(record.Value))
	case topic == "-totals":
		// Which updates appear depends on the batches. But each must be news, and the last is the total.
		before, _ := r.totals[key]["orders"].(float64)
		if now, _ := value["orders"].(float64); now <= before {
			r.got.add(topic, key, fmt.Sprintf("%s after an update with %v orders", record.Value, before))
		}
		r.totals[key] = value
	default:
		r.got.add(topic, key, toJSON(value))
	}
}

// Compare returns an error that shows some of the differences, if there are any.
func (o Outcome) Compare(want Outcome) (err error) {
	topics := slices.AppendSeq(slices.Collect(maps.Keys(o)), maps.Keys(want))
	slices.Sort(topics)
	for _, topic := range slices.Compact(topics) {
		err = errors.Join(err, CompareLines(topic, o[topic], want[topic]))
	}
	return err
}

// CompareLines is Compare for one topic.
func CompareLines(topic string, got, want []string) error {
	surplus := make(map[string]int, len(got))
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	if len(surplus) == 0 {
		return nil
	}
	var sample string
	for _, line := range slices.Sorted(maps.Keys(surplus))[:min(8, len(surplus))] {
		sample += fmt.Sprintf("\n  %+d %s", surplus[line], line)
	}
	return fmt.Errorf("%s has %d records, want %d, and %d lines differ; + is surplus and - is missing:%s",
		topic, len(got), len(want), len(surplus), sample)
}
