//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/integration/internal/orders"
	"github.com/weirstream/weir/internal/harness"
	"github.com/weirstream/weir/internal/live"
)

// askedCustomers is how many of the busiest customers the state is asked for.
const askedCustomers = 24

// The model is what TestResultsAreExactlyOnce holds a run without resharding to.
func TestReshardingChangesNoResult(t *testing.T) {
	t.Parallel()
	j := newJob(t, "orders.yaml")
	j.pruneOrders()
	j.must(orders.CreateSources(j.ctx, cluster, j.name))
	client, err := cluster.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic(j.name+"-orders"))
	j.must(err)
	defer client.Close()
	generator := orders.NewGenerator(seed)
	var sent []orders.Message
	send := func(n int) error {
		var records []*kgo.Record
		for _, m := range generator.Take(n) {
			sent, records = append(sent, m), append(records, &kgo.Record{Partition: int32(m.Partition), Key: []byte(m.Key), Value: []byte(m.Text)})
		}
		return client.ProduceSync(j.ctx, records...).FirstErr()
	}
	j.must(send(2000))
	a, atA := j.serve(ordersBinary, "a", "--standbys", "0")
	b, atB := j.serve(ordersBinary, "b", "--standbys", "0")
	j.awaitRest(a, b)

	ctx, stop := context.WithCancel(j.ctx)
	var load errgroup.Group
	defer func() { stop(); _ = load.Wait() }()
	load.Go(func() (err error) {
		for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil && err == nil; <-tick {
			err = send(40)
		}
		return err
	})
	load.Go(func() error { return j.keepAsking(ctx, atA, atB) })
	for _, move := range [][2]int{{4, 16}, {16, 6}} {
		p := j.launch(ordersBinary, "reshard", "--shards", fmt.Sprint(move[1]))
		j.wantEnd(p, 0, fmt.Sprintf("from %d to %d shards", move[0], move[1]))
		t.Log(p.Tail())
	}
	stop()
	j.must(load.Wait())

	j.awaitRest(a, b)
	before := j.stateOfOrders(atA)
	j.kill(a)
	j.kill(b)
	heir, atHeir := j.serve(ordersBinary, "heir")
	j.must(orders.CompareLines("the state from the changelogs", j.stateOfOrders(atHeir), before))

	// The end of the input is reached in the middle of a further reshard.
	j.launch(ordersBinary, "reshard", "--shards", "7")
	j.awaitStatus(heir, "the reshard to begin", func(s *live.Snapshot) bool { return s.ReshardingTo == 7 || s.Shards == 7 })
	j.must(send(1000))
	j.kill(heir)
	last := j.instance("heir")
	last.Binary = ordersBinary
	j.awaitSuccess(j.start(last, "--until-end", "--close-windows"))
	got, err := orders.Read(j.ctx, cluster, j.name)
	j.must(err)
	want := orders.Expected(sent)
	for topic, lines := range want {
		want[topic] = slices.DeleteFunc(lines, prunedOutput.MatchString)
	}
	j.must(got.Compare(want))
}

// Segments move one at a time, and all 13 take too long at 16 shards. These steps are left to the chaos run.
var (
	prunedSteps  = regexp.MustCompile(`id: (hops|recent|dozens|firsts|dearest|relapses)\n`)
	prunedOutput = regexp.MustCompile(` late (hops|recent|dozens|firsts|dearest|relapses) |"(hops|recent|dozens|first|rank|lured)":`)
)

// pruneOrders gives the job a copy of its file with 4 shards, and without the paragraphs of prunedSteps.
func (j *job) pruneOrders() {
	file, err := os.ReadFile(j.topology)
	j.must(err)
	text := strings.Join(slices.DeleteFunc(strings.Split(string(file), "\n\n"), prunedSteps.MatchString), "\n\n")
	text = strings.NewReplacer("shards: 2", "shards: 4", "hops, ", "", "recent, dozens, ", "", "first_ids, ranks, ", "", "relapse_ids, ", "").Replace(text)
	j.topology = filepath.Join(j.dir, "orders.yaml")
	j.must(os.WriteFile(j.topology, []byte(text), 0o600))
}

// serve starts an instance that answers state queries, and returns its address.
func (j *job) serve(program, name string, flags ...string) (*harness.Process, string) {
	address, err := harness.FreeAddress()
	j.must(err)
	w := j.instance(name)
	w.Binary = program
	p := j.start(w, append([]string{"--http", address, "--http-token", stateToken}, flags...)...)
	j.addresses.Store(p, address)
	return p, address
}

// launch starts a command of weir on the job's file.
func (j *job) launch(program string, args ...string) *harness.Process {
	cmd := exec.Command(program, append(args, j.topology, "--brokers", cluster.Brokers)...)
	cmd.Env = append(os.Environ(), "RUN="+j.name)
	p, err := harness.Start(cmd, j.dir)
	j.must(err)
	j.t.Cleanup(func() { p.Kill() })
	return p
}

func (j *job) wantEnd(p *harness.Process, status int, phrase string) {
	j.t.Helper()
	got, err := p.Wait(j.ctx)
	if log, _ := p.Log(); err != nil || got != status || !strings.Contains(string(log), phrase) {
		j.t.Fatalf("exit status %d (%v), want %d and %q:\n%s", got, err, status, phrase, log)
	}
}

// awaitRest waits until the orders are committed, and nothing waits in a shuffle.
func (j *job) awaitRest(running ...*harness.Process) {
	j.awaitInput("-orders", running...)
	var before map[string]int64
	j.must(harness.Until(j.ctx, "the shuffles to drain", func() (bool, error) {
		p := j.launch(ordersBinary, "status", "--json")
		var status struct {
			Tasks []struct {
				Task, Topic string
				Offset, Lag int64
			}
		}
		if _, err := p.Wait(j.ctx); err != nil {
			return false, err
		}
		log, _ := p.Log() // then it is no JSON
		if err := json.Unmarshal(log, &status); err != nil {
			return false, fmt.Errorf("%w: %s", err, log)
		}
		now, rests := map[string]int64{}, true
		for _, task := range status.Tasks {
			now[task.Task], rests = task.Offset, rests && task.Lag == 0
		}
		rests, before = rests && maps.Equal(now, before), now
		return rests, nil
	}))
}

// keepAsking returns the first answer that is wrong: a table's row must be the same, and a total must never fall.
func (j *job) keepAsking(ctx context.Context, addresses ...string) error {
	var totals [askedCustomers]int
	answered, refused := 0, 0
	for n, tick := 0, time.Tick(20*time.Millisecond); ctx.Err() == nil; n++ {
		<-tick
		customer, address := n%askedCustomers, addresses[n/askedCustomers%len(addresses)]
		for _, step := range []string{"totals", "profiled"} {
			got := j.askState(address, fmt.Sprintf("%s?key=c%d", step, customer))
			var total struct{ Orders int }
			body, ok := strings.CutPrefix(got, "200 ")
			switch {
			case strings.HasPrefix(got, "503"):
				refused++
			case step == "totals" && ok && json.Unmarshal([]byte(body), &total) == nil && total.Orders >= max(totals[customer], 1):
				totals[customer], answered = total.Orders, answered+1
			case step == "profiled" && customer%10 == 9 && strings.HasPrefix(got, "404"): // the table lacks these
			case step == "profiled" && body == fmt.Sprintf(`{"tier":%d}`, customer%3):
			default:
				return fmt.Errorf("%s answers %s for c%d, who has had %d orders", step, got, customer, totals[customer])
			}
		}
	}
	if j.t.Logf("%d totals were answered, and %d queries got 503", answered, refused); answered == 0 {
		return fmt.Errorf("all %d queries got 503", refused)
	}
	return nil
}

// stateOfOrders returns a line for each of some keys of every step with state.
func (j *job) stateOfOrders(address string) (lines []string) {
	held := map[string]bool{}
	ask := func(key string, steps ...string) {
		for _, step := range steps {
			var got string
			j.must(harness.Until(j.ctx, "an answer from "+step, func() (bool, error) {
				got = j.askState(address, step+"?key="+url.QueryEscape(key))
				return strings.HasPrefix(got, "200") || strings.HasPrefix(got, "404"), nil
			}))
			lines, held[step] = append(lines, step+" "+key+" "+got), held[step] || strings.HasPrefix(got, "200")
		}
	}
	for n := range askedCustomers {
		ask(fmt.Sprint("c", n), "totals", "visits", "profiled", "pairs", "invoices")
		ask(fmt.Sprintf(`["r%d","c%d"]`, n%7, n), "short")
	}
	for n := range 7 {
		ask(fmt.Sprint("r", n), "long")
	}
	delete(held, "long") // it is empty for the first seconds of each minute
	if slices.Contains(slices.Collect(maps.Values(held)), false) {
		j.t.Fatalf("some steps hold nothing to compare: %v", held)
	}
	return lines
}
