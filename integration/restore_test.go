//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/harness"
)

type restored struct {
	Task    string
	Entries int
	Rebuilt bool
}

func TestCrashReplaysOnlyATail(t *testing.T) {
	t.Parallel()
	const keys = 20_000
	j := newJob(t, "counts.yaml", "-words", "-counts")
	instance := j.instance("a")
	words := makeWords(keys)

	counts := map[string]int{}
	results, err := cluster.NewReader(j.name+"-counts", func(r *kgo.Record) {
		var update struct{ Seen int }
		j.must(json.Unmarshal(r.Value, &update))
		counts[string(r.Key)] = update.Seen
	})
	j.must(err)
	defer results.Close()

	// countAgain sends every word, and waits until each has been counted this many times.
	countAgain := func(p *harness.Process, times int) {
		t.Helper()
		ctx, cancel := p.WhileRunning(j.ctx)
		defer cancel()
		j.must(j.kcat("-words", words))
		done := 0
		err := results.Until(ctx, func() bool {
			for done < keys && counts[word(done)] == times {
				done++
			}
			return done == keys
		})
		if err != nil {
			t.Fatalf("%s was counted %d times, want %d: %v", word(done), counts[word(done)], times, err)
		}
	}
	// replayed returns the number of changelog records that an instance read for its tasks.
	replayed := func(p *harness.Process, wantRebuilt bool) (entries int) {
		t.Helper()
		tasks, err := harness.Logged[restored](p, "task restored")
		j.must(err)
		if wantRebuilt && len(tasks) < partitions { // one with nothing to replay is not logged
			t.Errorf("%d tasks were restored, want one for each of %d shards", len(tasks), partitions)
		}
		for _, task := range tasks {
			entries += task.Entries
			if task.Rebuilt != wantRebuilt {
				t.Errorf("task %s: rebuilt is %v, want %v", task.Task, task.Rebuilt, wantRebuilt)
			}
		}
		return entries
	}

	p := j.start(instance)
	countAgain(p, 1)
	// Checkpoints go by the clock, about once a second. A trickle of other words outlasts a few, and makes the tail.
	for i := range 30 {
		j.must(j.kcat("-words", []string{wordLine(keys + i)}))
		time.Sleep(100 * time.Millisecond)
	}
	j.kill(p)

	p = j.start(instance)
	countAgain(p, 2)
	if entries := replayed(p, false); entries > keys/20 {
		t.Errorf("with its disk, the instance replayed %d entries for %d keys: want only a tail", entries, keys)
	}

	// The other half shows that the figure above is small for the right reason.
	j.kill(p)
	j.must(os.RemoveAll(instance.StateDir()))
	p = j.start(instance)
	countAgain(p, 3)
	if entries := replayed(p, true); entries < keys {
		t.Errorf("without its disk, the instance replayed %d entries for %d keys", entries, keys)
	}
	j.terminate(p)
}

func word(i int) string { return fmt.Sprint("w", i) }

func wordLine(i int) string { return fmt.Sprintf(`{"word":%q}`, word(i)) }

// makeWords returns input for testdata/counts.yaml, with each word once.
func makeWords(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = wordLine(i)
	}
	return lines
}
