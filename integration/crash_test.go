//go:build integration

package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/integration/internal/orders"
	"github.com/weirstream/weir/internal/harness"
)

// Every variant is held to the same model, the undisturbed one included, so all are equal to each other too.
func TestResultsAreExactlyOnce(t *testing.T) {
	t.Parallel()
	const rounds, perRound = 8, 3000
	messages := orders.NewGenerator(seed).Take(rounds * perRound)
	want := orders.Expected(messages)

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
			j := newJob(t, "orders.yaml")
			j.must(orders.CreateSources(j.ctx, cluster, j.name))
			instances := []harness.Weir{j.instance("a"), j.instance("b")}
			instances[0].Binary, instances[1].Binary = ordersBinary, ordersBinary
			running := []*harness.Process{j.start(instances[0]), j.start(instances[1])}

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
			j.awaitSuccess(j.start(instances[0], "--until-end", "--close-windows"))

			got, err := orders.Read(j.ctx, cluster, j.name)
			j.must(err)
			j.must(got.Compare(want))
		})
	}
}

// feedTime is the least that feedOrders takes.
const feedTime = 600 * time.Millisecond

// feedOrders spreads the messages over some time, so that they fall into many transactions.
func feedOrders(j *job, messages []orders.Message) error {
	const bursts = 6
	pace := time.NewTicker(feedTime / bursts)
	defer pace.Stop()
	for burst := range slices.Chunk(messages, len(messages)/bursts) {
		var lines [partitions][]string
		for _, m := range burst {
			lines[m.Partition] = append(lines[m.Partition], m.Key+"|"+m.Text)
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
