package processor_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor"
)

// askable is a job whose instances forward queries to each other by function calls.
type askable struct {
	*job
	boards sync.Map // by address
}

// serve starts an instance that advertises an address, which may be empty.
func (j *askable) serve(address string) {
	j.moveElsewhere()
	board := &live.Board{Advertise: address}
	config := j.config
	ctx, cancel := context.WithCancel(live.With(context.Background(), board))
	var running sync.WaitGroup
	running.Go(func() {
		if err := processor.Run(ctx, j.plan, config); err != nil {
			j.Error(err)
		}
	})
	j.Cleanup(func() {
		cancel()
		running.Wait()
	})
	j.await("the instance to start", func() bool { return board.State.Querier() != nil })
	j.boards.Store(address, board)
}

func (j *askable) querier(address string) live.Querier {
	board, _ := j.boards.Load(address)
	return board.(*live.Board).State.Querier()
}

// ask returns the rows, or else the refusal.
func (j *askable) ask(ctx context.Context, address, step, key string) string {
	answer, err := j.querier(address).Query(ctx, live.Query{Step: step, Key: []byte(key)}, func(ctx context.Context, to string, p live.Part) ([]live.Find, error) {
		return j.querier(to).Read(ctx, p)
	})
	if err != nil {
		return err.Error()
	}
	return string(bytes.Join(answer.Rows, []byte(" ")))
}

func (j *askable) awaitAnswer(address, step, key, want string) {
	j.Helper()
	j.await(fmt.Sprintf("%s to answer %s for %s", address, want, key), func() bool {
		ctx, cancel := context.WithTimeout(j.Context(), 2*time.Second)
		defer cancel()
		return strings.Contains(j.ask(ctx, address, step, key), want)
	})
}

func TestQueryNeverSeesWhatIsNotCommitted(t *testing.T) {
	inner, fake := newFakeJob(t, 1, counting("keyed_by: k", ""))
	j := &askable{job: inner}
	j.config.BatchInterval = 200 * time.Millisecond // most queries then find a batch open
	j.send(0, at("a", 1))
	j.serve("one")
	j.awaitAnswer("one", "counts", "a", `"n":1`)
	var refusals atomic.Int32
	var fixed atomic.Bool
	fake.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		if fixed.Load() {
			return nil, nil, false
		}
		refusals.Add(1)
		response := request.ResponseKind().(*kmsg.EndTxnResponse)
		response.ErrorCode = kerr.ProducerFenced.Code
		return response, nil, true
	})
	j.send(0, at("a", 2))
	j.await("three aborts", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if got := j.ask(ctx, "one", "counts", "a"); got != `{"k":"a","n":1}` && !strings.Contains(got, "instance") {
			t.Fatalf("while no commit succeeds, the answer is %s", got)
		}
		return refusals.Load() >= 3
	})
	fixed.Store(true)
	j.awaitAnswer("one", "counts", "a", `"n":2`)
}

func TestQueryDoesNotWaitOutALongBatch(t *testing.T) {
	j := &askable{job: newJob(t, 1, counting("keyed_by: k", ""))}
	j.config.BatchInterval = 10 * time.Second // twice as long as a query tries
	j.serve("one")
	j.awaitAnswer("one", "counts", "a", `holds nothing under the key "a"`)
	for n := 1; n <= 2; n++ {
		j.send(0, at("a", 1))
		j.await("the record to be counted", func() bool {
			got := j.ask(t.Context(), "one", "counts", "a")
			if strings.Contains(got, "instance") {
				t.Fatal(got)
			}
			return got == fmt.Sprintf(`{"k":"a","n":%d}`, n)
		})
		j.wantResults(fmt.Sprint("a=", n))
	}
}

func TestQueryIsRefusedWhileTheGroupIsSilent(t *testing.T) {
	inner, fake := newFakeJob(t, 1, totals)
	j := &askable{job: inner}
	j.config.GroupTimeout = 6 * time.Second
	j.send(0, at("a", 1))
	j.serve("one")
	j.awaitAnswer("one", "counts", "a", `"n":1`)
	var fixed atomic.Bool
	fake.ControlKey(kmsg.Heartbeat.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.HeartbeatResponse)
		response.ErrorCode = kerr.CoordinatorLoadInProgress.Code
		return response, nil, !fixed.Load()
	})
	j.awaitAnswer("one", "counts", "a", "until it hears from its group")
	fixed.Store(true)
	j.awaitAnswer("one", "counts", "a", `"n":1`)
}

func TestEveryInstanceFindsEveryKey(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{"shuffled": "", "keyed_by": "keyed_by: k"} {
		t.Run(name, func(t *testing.T) {
			file := strings.Replace(counting(source, ""), "  - id: counts", "  - {id: once, dedupe: {by: k, within: 1s}}\n  - id: counts", 1)
			j := &askable{job: newJob(t, 2, file)}
			for i := range 8 {
				j.send(int32(i%2), fmt.Sprintf(`{"k":%d,"t":1}`, i))
			}
			j.send(0, at("8", 1))
			j.serve("one")
			j.serve("")
			j.await("a key that falls to the instance without an address", func() bool {
				for i := range 8 {
					if strings.Contains(j.ask(t.Context(), "one", "counts", fmt.Sprint(i)), "advertises no address") {
						return true
					}
				}
				return false
			})
			for i := range 8 {
				j.awaitAnswer("", "counts", fmt.Sprint(i), fmt.Sprintf(`{"k":%d,"n":1}`, i))
				j.awaitAnswer("", "once", fmt.Sprint(i), fmt.Sprintf(`{"k":%d,"$last_kept":1}`, i))
			}
			j.awaitAnswer("", "counts", "8", `{"k":"8","n":1}`)
			for key, want := range map[string]string{"7.0": `{"k":7,"n":1}`, `"7"`: `{"k":7,"n":1}`, "9": `the step counts holds nothing under the key "9"`} {
				if got := j.ask(t.Context(), "", "counts", key); got != want {
					t.Errorf("the key %s finds %s, want %s", key, got, want)
				}
			}
			j.awaitAnswer("one", "other", "1", "those that do: once, counts")
		})
	}
}
