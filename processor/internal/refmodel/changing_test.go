package refmodel

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/topology"
)

// defaultChangingSeeds were picked from the first 200, as few that together meet all that is required.
var defaultChangingSeeds = []uint64{14, 28, 1, 3, 20, 26, 37, 47, 123, 137, 173, 200}

var changingSeeds = flag.Uint64("changing-seeds", 0, "how many seeds to try over changing tables, from the first; without it, a chosen few")

func TestUpdatingStreamsAgreeWithBatchAnswers(t *testing.T) {
	var mu sync.Mutex
	var running sync.WaitGroup
	covered := tally{}
	passed := 0
	places := make(chan struct{}, 4) // trials mostly wait
	var seeds []uint64
	for i := range *changingSeeds {
		seeds = append(seeds, *first+i)
	}
	if seeds == nil {
		seeds = defaultChangingSeeds
	}
	for _, seed := range seeds {
		places <- struct{}{}
		running.Go(func() {
			defer func() { <-places }()
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				seen := tryChanging(t, seed)
				mu.Lock()
				defer mu.Unlock()
				covered.add(seen)
				passed++
			})
		})
	}
	running.Wait()
	if *changingSeeds == 0 && passed == len(seeds) && leftOut == "" && !*everyReshards {
		requireCovered(t, covered, requiredOfChanging())
	}
}

func tryChanging(t *testing.T, seed uint64) tally {
	g := newChangingGenerator(seed)
	reshards := *everyReshards || seed%14 == 0
	c := g.changingCase(reshards)
	tr := newTrialOf(g, seed, c.job, c.input, t.TempDir())
	tr.reshards = reshards
	tr.pauses = []int{len(c.input) - c.deletes}
	tr.check = func(ctx context.Context, messages int, last bool, covered tally) error {
		records, _, err := tr.committed(ctx)
		if err == nil {
			err = c.check(records, messages, covered)
		}
		if err == nil && last {
			err = tr.checkEmpty(ctx, c.lasting(), covered)
		}
		return err
	}
	seen, err := tr.run(t.Context())
	if err != nil {
		t.Fatalf("seed %d (-first %[1]d -changing-seeds 1 -reshard=%v): %v\n\n%s\n%s", seed, tr.reshards, err, c.yaml(), &tr.log.text)
	}
	return seen
}

// checkEmpty requires every step but the lasting ones to have no state.
func (tr *trial) checkEmpty(ctx context.Context, lasting []string, covered tally) error {
	sizes, err := tr.stateSizes(ctx)
	for id, size := range sizes {
		if slices.Contains(lasting, id) {
			continue
		}
		covered["state that was emptied"]++
		if size.entries > 0 {
			err = errors.Join(err, fmt.Errorf("all rows are deleted, and %s still has %d entries or timers", id, size.entries))
		}
	}
	return err
}

func requiredOfChanging() []string {
	all := []string{
		"restart", "state kept", "state lost", "two instances in the group", "no-optimize true", "no-optimize false",
		"input during a reshard", "state that was emptied",
		"aggregate with by true", "aggregate with by false", "join with where", "join on a table's key",
		"sharded table", "global table", sinkOfEvents,
	}
	for _, nature := range []string{"rows", "results", "events"} {
		all = append(all, "aggregate of "+nature, "join of "+nature, "join with "+nature, "top of "+nature, "merge of "+nature)
	}
	for _, nature := range []string{sinkOfChanges, sinkByOwnKey, sinkByKnownKey, sinkByAnyKey} {
		all = append(all, nature, "intermediate results of "+nature)
	}
	for _, kind := range changingKinds {
		all = append(all, kind.name+" of rows")
	}
	for _, kind := range joinTypes {
		all = append(all, "live "+kind+" join")
	}
	for _, function := range functions {
		all = append(all, function+"() takes rows back")
	}
	return all
}

func TestEveryChangingJobIsAValidFile(t *testing.T) {
	for seed := range uint64(300) {
		g := newChangingGenerator(seed)
		file := g.changingJob(manyRows).yaml()
		if _, err := topology.Parse("refmodel.yaml", []byte(file)); err != nil {
			t.Fatalf("seed %d: %v\n\n%s", seed, err, file)
		}
	}
}

// A row is written three times and then stays. Each history ends in the right value.
func TestIntermediateResultsThatNeverExistedAreFound(t *testing.T) {
	west := &source{name: "west", partitions: 1, changes: true}
	w := &inputWriter{offsets: map[string]int{}}
	for _, value := range []string{`{"a":1}`, `{"a":2}`, `{"a":3}`} {
		w.write(west, "p", []byte(value))
	}
	j := &job{scope: oneShard, sources: []*source{west}, sinks: []sink{{topic: "out", from: stream{id: "west", updating: true}}}}
	c := &changingCase{job: j, input: w.messages, states: j.states(w.messages)}
	for shown, right := range map[string]bool{"1 2 3": true, "3": true, "1 9 3": false, "2 1 3": false, "1 - 3": false, "1 2": false} {
		var records []*kgo.Record
		for a := range strings.FieldsSeq(shown) {
			r := &kgo.Record{Topic: "out", Key: []byte("p")}
			if a != "-" {
				r.Value = []byte(`{"a":` + a + "}")
			}
			records = append(records, r)
		}
		if err := c.check(records, len(c.input), tally{}); right != (err == nil) {
			t.Errorf("the history %s gives the error %v", shown, err)
		}
	}
}
