package refmodel

import (
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
)

// defaultSeeds are enough to meet all that is required.
const defaultSeeds = 48

// reshardingSeeds together move each kind of state. A reshard takes seconds, so the others go without.
var reshardingSeeds = []uint64{1, 10, 14, 17, 20, 23, 27, 28, 35, 36, 37, 38, 39}

var (
	first         = flag.Uint64("first", 1, "the first seed")
	seeds         = flag.Uint64("seeds", defaultSeeds, "how many seeds to try")
	everyReshards = flag.Bool("reshard", false, "reshard in every seed")
)

func init() {
	flag.StringVar(&leftOut, "without", "", "kinds of step and of window to leave out, with commas")
}

func TestEngineAgreesWithNaiveEvaluator(t *testing.T) {
	var mu sync.Mutex
	covered := tally{}
	passed := 0
	try := func(t *testing.T, seed uint64) {
		tr, err := newTrial(seed, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		seen, err := tr.run(t.Context())
		if err != nil {
			t.Fatalf("seed %d (-first %[1]d -seeds 1 -reshard=%v): %v\n\n%s\n%s", seed, tr.reshards, err, tr.job.yaml(), &tr.log.text)
		}
		mu.Lock()
		defer mu.Unlock()
		covered.add(seen)
		passed++
	}
	var waiting sync.WaitGroup
	var busy []uint64
	places := make(chan struct{}, 3)
	for seed := *first; seed < *first+*seeds; seed++ {
		if slices.Contains(reshardingSeeds, seed) { // these mostly wait, so they have places beside those of -parallel
			waiting.Go(func() {
				places <- struct{}{}
				t.Run(fmt.Sprint("resharding/", seed), func(t *testing.T) { try(t, seed) })
				<-places
			})
		} else {
			busy = append(busy, seed)
		}
	}
	t.Run("seed", func(t *testing.T) {
		for _, seed := range busy {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				try(t, seed)
			})
		}
	})
	waiting.Wait()
	if passed < defaultSeeds || leftOut != "" {
		return
	}
	requireCovered(t, covered, required())
}

func requireCovered(t *testing.T, covered tally, names []string) {
	for _, name := range names {
		t.Logf("%8d %s", covered[name], name)
		if covered[name] == 0 {
			t.Errorf("no seed covered %q", name)
		}
	}
}

// required lists what the seeds together must have exercised, or agreement would prove little.
func required() []string {
	all := []string{
		"compared records", "aborted records", "restart", "state kept", "state lost", "two instances in the group",
		"no-optimize true", "no-optimize false", "closed by a watermark", "EndTxn version 4", "EndTxn version 5",
		"original from behind a shuffle", "chunks in stages of the least number", "chunks in a stage for each step",
		"decode letter", "time letter", "future letter", "eval letter", "late letter", "tombstone", "sink key",
		"fan-out", "merged sources", "diamond", "aggregated diamond", "keyed_by",
		"running", "updated tumbling", "updated hopping", "chain with the same by", "chain with another by",
		"sharded table", "global table", "missing letter", "loop letter", "top, tumbling", "top, hopping",
		"inner join", "left join", "outer join", "self join", "eval letter of match",
		"match, absent false, overlap false", "match, absent false, overlap true",
		"match, absent true, overlap false", "match, absent true, overlap true",
		"stateless operator", "keyed operator", "operator's timer", "eval letter of use",
		"lookup behind a shuffle", "loop behind a shuffle", "use behind a shuffle",
		"moved running", "moved lookup", "moved use", "moved a chain", "moved to more shards true", "moved to more shards false",
		"input during a reshard", "run to the end of a reshard that was left",
	}
	for _, timed := range []string{"tumbling", "hopping", "zoned", "session", "sliding", "count", "dedupe", "top", "join", "match"} {
		all = append(all, timed, "late letter of "+timed, timed+" behind a shuffle", "moved "+timed)
	}
	for _, kind := range kinds {
		all = append(all, kind.name)
	}
	for _, function := range functions {
		all = append(all, function+"()")
	}
	for key := range refusals {
		all = append(all, each(faultsOf(key), func(fault string) string { return key.Name() + ": " + fault })...)
	}
	return all
}
