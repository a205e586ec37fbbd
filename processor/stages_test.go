package processor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/topology/operator"
)

func TestStateOutlivesEveryChoiceOfStages(t *testing.T) {
	const keys, each = 3, 300
	j := newJob(t, 1, `
shards: 2
sources:
  in: {topic: NAME.in, time: t, grace: 0s}
steps:
  - set: {k: lower(k)}
  - {id: once, dedupe: {by: [k, t], within: 1h}}
  - filter: t >= 0
  - {id: counts, aggregate: {by: k, window: {tumbling: 1h}, fields: {all: count()}}}
  - select: {n: all, window_start: window_start}
sinks:
  - topic: NAME.out
`)
	choices := []struct {
		off         bool
		least, most int
	}{{}, {off: true}, {least: 2}, {most: 1}, {off: true}, {least: 3, most: 3}}
	var events []string
	for run, c := range choices {
		for i := range keys * each {
			events = append(events, at(fmt.Sprint("K", i%keys), int64(run*each+i/keys)))
		}
		j.config.NoOptimize = c.off
		j.config.MinStages = c.least
		j.config.MaxStages = c.most
		j.send(0, events...)
		if run == 4 { // all earlier events come again, and count only if state was lost
			j.moveElsewhere()
		}
		j.drain()
	}
	j.finish()
	n := len(choices) * each
	j.wantResults(fmt.Sprint("k0@0=", n), fmt.Sprint("k1@0=", n), fmt.Sprint("k2@0=", n))
}

// The operator stays slow until part of the batch is committed, which leaves the test some 20 s to see that.
func TestASlowOperatorCommitsInsideAKafkaBatch(t *testing.T) {
	t.Parallel()
	const records = 9900
	for _, stages := range []int{1, 2} {
		t.Run(fmt.Sprint(stages, " stages"), func(t *testing.T) {
			j := newJob(t, 1, copying)
			hurry := make(chan struct{})
			j.editWith(strings.Replace(copying, "sinks:", "steps: [{filter: i >= 0}, {use: slow}]\nsinks:", 1),
				operator.Define("slow", func(struct{}) (operator.Operator, error) {
					return operator.Func(func(c operator.Context, r operator.Record) error {
						select {
						case <-hurry:
						case <-t.Context().Done():
						case <-time.After(2 * time.Millisecond):
						}
						c.Emit(r)
						return nil
					}), nil
				}))
			client := j.newClient(kgo.ManualFlushing())
			defer client.Close()
			var want []string
			for i := range records {
				want = append(want, fmt.Sprintf(`{"i":%d}`, i))
				client.Produce(j.Context(), &kgo.Record{Topic: j.topic("in"), Value: []byte(want[i])}, nil)
			}
			j.must(client.Flush(j.Context()))
			j.config.MinStages = stages
			j.config.MaxStages = stages
			in := j.startToEnd()
			j.await("a commit inside the batch", func() bool {
				committed, _ := j.admin.FetchOffsets(j.Context(), j.name)
				o, _ := committed.Lookup(j.topic("in"), 0)
				return o.At > 0 && o.At < records
			})
			close(hurry)
			j.must(in.wait())
			if !slices.Equal(j.values(), want) {
				t.Errorf("the sink has %d records, which are not the %d that were sent", len(j.values()), records)
			}
		})
	}
}
