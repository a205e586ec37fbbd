//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/rig"
)

const deadLetters = ".dead-letters"

// Every variant is held to the same model, the undisturbed one included, so all are equal to each other too.
func TestResultsAreExactlyOnce(t *testing.T) {
	t.Parallel()
	const rounds, perRound = 8, 3000
	messages := makeOrders(rounds * perRound)
	want := expectedOutcome(messages)

	for i, variant := range []struct {
		name           string
		kill, loseDisk bool
	}{
		{name: "kill -9", kill: true},
		{name: "kill -9 and lose the disk", kill: true, loseDisk: true},
		{name: "undisturbed"},
	} {
		t.Run(variant.name, func(t *testing.T) {
			t.Parallel()
			t.Log("WEIR_TEST_SEED is", seed)
			random := rand.New(rand.NewPCG(seed, uint64(2+i)))
			j := newJob(t, "orders.yaml", "-orders")
			instances := []rig.Weir{j.instance("a"), j.instance("b")}
			running := []*rig.Process{j.start(instances[0]), j.start(instances[1])}

			for round := range rounds {
				var feeding errgroup.Group
				feeding.Go(func() error { return feedOrders(j, messages[round*perRound:][:perRound]) })
				if variant.kill && round > 0 {
					time.Sleep(time.Duration(random.Int64N(int64(feedTime))))
					// Once, nobody survives, so that no standby can stand in for the disk or the changelog.
					victims := []int{random.IntN(2)}
					if round == rounds/2 {
						victims = []int{0, 1}
					}
					t.Logf("%s: killing %v", time.Now().Format(time.TimeOnly), victims)
					for _, v := range victims {
						j.kill(running[v])
					}
					for _, v := range victims {
						if variant.loseDisk {
							j.must(os.RemoveAll(instances[v].StateDir()))
						}
						running[v] = j.start(instances[v])
					}
				}
				j.must(feeding.Wait())
				// Most kills should hit a working group. The others hit one that is still recovering from the last.
				if round%3 != 1 || round == rounds-1 {
					j.awaitInput("-orders", running...)
				}
			}
			j.terminate(running[0])
			j.terminate(running[1])
			j.awaitExit(j.start(instances[0], "--until-end", "--close-windows"), 0)

			got := readOutcome(j)
			for _, topic := range slices.Sorted(maps.Keys(want)) {
				compareLines(t, topic, got[topic], want[topic])
			}
		})
	}
}

// feedTime is the least that feedOrders takes.
const feedTime = 600 * time.Millisecond

// feedOrders spreads the messages over some time, so that they fall into many transactions.
func feedOrders(j *job, messages []message) error {
	const bursts = 6
	pace := time.NewTicker(feedTime / bursts)
	defer pace.Stop()
	for burst := range slices.Chunk(messages, len(messages)/bursts) {
		var lines [partitions][]string
		for _, m := range burst {
			lines[m.partition] = append(lines[m.partition], m.key+"|"+m.text)
		}
		for partition := range lines {
			// The model knows each record's offset, so a retry must neither repeat nor reorder.
			err := j.kcat("-orders", lines[partition], "-K|", "-p", fmt.Sprint(partition), "-X", "enable.idempotence=true")
			if err != nil {
				return err
			}
		}
		<-pace.C
	}
	return nil
}

func readOutcome(j *job) outcome {
	parse := func(value []byte) (r row) {
		j.must(json.Unmarshal(value, &r))
		return r
	}
	got := outcome{}
	for _, r := range j.read("-copy") {
		got.add("-copy", string(r.Key), string(r.Value))
	}
	for _, topic := range []string{"-short", "-long"} {
		for _, r := range j.read(topic) {
			got.add(topic, string(r.Key), toJSON(parse(r.Value)))
		}
	}
	for _, r := range j.read(deadLetters) {
		h := map[string]string{}
		for _, header := range r.Headers {
			h[header.Key] = string(header.Value)
		}
		got.add(deadLetters, string(r.Key),
			fmt.Sprintf("%s %s %s@%s %s", h["weir-reason"], h["weir-step"], h["weir-partition"], h["weir-offset"], r.Value))
	}

	// Which updates appear depends on the batches. But each must be news, and the last is the total.
	last := map[string]row{}
	for _, r := range j.read("-totals") {
		update := parse(r.Value)
		before, _ := last[string(r.Key)]["orders"].(float64)
		if now, _ := update["orders"].(float64); now <= before {
			j.t.Errorf("the update %s follows one with %v orders", r.Value, before)
		}
		last[string(r.Key)] = update
	}
	for key, update := range last {
		got.add("-totals", key, toJSON(update))
	}
	return got
}

func compareLines(t *testing.T, topic string, got, want []string) {
	t.Helper()
	surplus := map[string]int{}
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	if len(surplus) == 0 {
		return
	}
	t.Errorf("%s has %d records, want %d, and %d lines differ; + is surplus and - is missing:", topic, len(got), len(want), len(surplus))
	for _, line := range slices.Sorted(maps.Keys(surplus))[:min(8, len(surplus))] {
		t.Logf("  %+d %s", surplus[line], line)
	}
}
