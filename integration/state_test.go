//go:build integration

package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/weirstream/weir/internal/harness"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
)

const stateToken = "open-sesame"

// askState returns the status and the body, or the error.
func (j *job) askState(address, path string) string {
	request, err := http.NewRequestWithContext(j.ctx, http.MethodGet, "http://"+address+"/v1/state/"+path, nil)
	if err != nil {
		return err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+stateToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // a short one matches nothing
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(body)))
}

func TestStateIsAnsweredByEveryInstanceThroughAHandoff(t *testing.T) {
	t.Parallel()
	const keys = 60
	j := newJob(t, "counts.yaml", "-words")
	var addresses []string
	var processes []*harness.Process
	for _, name := range []string{"a", "b", "c"} {
		address, err := harness.FreeAddress()
		j.must(err)
		addresses = append(addresses, address)
		processes = append(processes, j.start(j.instance(name), "--http", address, "--http-token", stateToken, "--group-timeout", "4s"))
	}
	// wrong returns the first answer of an instance that is not that count.
	wrong := func(address string, seen int) string {
		for i := range keys {
			if got, want := j.askState(address, "counts?key="+word(i)), fmt.Sprintf(`200 {"word":%q,"seen":%d}`, word(i), seen); got != want {
				return fmt.Sprintf("%s answers %s, want %s", address, got, want)
			}
		}
		return ""
	}
	count := func(seen int, addresses []string) {
		j.must(j.kcat("-words", makeWords(keys)))
		j.must(harness.Until(j.ctx, "the words to be counted", func() (bool, error) { return wrong(addresses[0], seen) == "", nil }))
		for _, address := range addresses {
			if fault := wrong(address, seen); fault != "" {
				t.Fatal(fault)
			}
		}
	}
	j.awaitShardsOn(3)
	count(1, addresses)
	for path, want := range map[string]string{"counts?key=unheard": "holds nothing", "words?key=a": "those that do: counts"} {
		if got := j.askState(addresses[1], path); !strings.HasPrefix(got, "404") || !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want 404 and %q", path, got, want)
		}
	}

	var asking sync.WaitGroup
	var gone atomic.Bool
	defer asking.Wait()
	defer gone.Store(true)
	for _, address := range addresses[1:] {
		asking.Go(func() {
			for !gone.Load() {
				if fault := wrong(address, 1); fault != "" {
					t.Error("during the handoff, " + fault)
					return
				}
			}
		})
	}
	j.terminate(processes[0])
	gone.Store(true)
	asking.Wait()
	count(2, addresses[1:])

	j.must(processes[1].Signal(syscall.SIGSTOP))
	count(3, addresses[2:])
	j.must(processes[1].Signal(syscall.SIGCONT))
	if fault := wrong(addresses[1], 3); strings.Contains(fault, "answers 200") || strings.Contains(fault, "answers 404") {
		t.Error("after a freeze, " + fault)
	}
}

// awaitShardsOn waits until so many instances each run some shard of the step counts.
func (j *job) awaitShardsOn(instances int) {
	plan, err := topology.Parse("counts.yaml", fmt.Appendf(nil,
		"{name: %[1]s, sources: {words: {topic: %[1]s-words}}, steps: [{id: counts, aggregate: {by: word, fields: {seen: count()}}}], sinks: [{topic: out}]}", j.name))
	j.must(err)
	config := processor.DefaultConfig()
	config.Brokers = strings.Split(cluster.Brokers, ",")
	j.must(harness.Until(j.ctx, "the shards to be spread", func() (bool, error) {
		owners := map[string]bool{}
		if status, err := processor.Inspect(j.ctx, plan, config); err == nil { // it fails until the topics exist
			for _, task := range status.Tasks {
				if strings.HasPrefix(task.Task, "counts/") && task.Owner != "" {
					owners[task.Owner] = true
				}
			}
		}
		return len(owners) == instances, nil
	}))
}
