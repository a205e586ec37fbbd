package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"
)

const (
	defaultSeeds = 200
	// replayEvery says which seeds run twice, to show that they replay.
	replayEvery = 20
	// hangTime is real time. It ends a seed that spins, so that the virtual clock stands still.
	hangTime = 2 * time.Minute
)

var (
	first         = flag.Uint64("first", 1, "the first seed")
	seeds         = flag.Uint64("seeds", defaultSeeds, "how many seeds to try")
	faultsPerSeed = flag.Int("faults", 5, "how many faults a seed injects")
	onlyJobs      = flag.String("jobs", "", "play only the jobs whose name contains this; a seed then picks another")
	child         = flag.Bool("child", false, "play the first seed in this process; the test passes this to the processes that it starts")
)

// outcome is what a seed's process prints. Its log goes to standard error.
type outcome struct {
	Failure string
	// Digest covers every byte that crossed the network, with its time and sender.
	Digest string
	Seen   map[string]int
}

// TestSeeds plays each seed in a process of its own, which is this test again with -child.
func TestSeeds(t *testing.T) {
	if *child {
		playAndExit(t, *first)
	}
	binary, err := build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	seen := map[string]int{}
	played := 0
	inOrder(t, func(t *testing.T, seed uint64) {
		result := checkSeed(t, binary, seed)
		mu.Lock()
		defer mu.Unlock()
		played++
		for name := range result.Seen {
			seen[name]++
		}
	})
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%5d seeds: %s", seen[name], name)
	}
	for _, name := range required() {
		if played >= defaultSeeds && *onlyJobs == "" && seen[name] == 0 {
			t.Errorf("no seed covered %q", name)
		}
	}
}

// inOrder runs a subtest for each seed, one to a core. Unlike t.Parallel, it lets -failfast stop at the first that fails.
func inOrder(t *testing.T, test func(t *testing.T, seed uint64)) {
	var running sync.WaitGroup
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for seed := *first; seed < *first+*seeds; seed++ {
		cores <- struct{}{}
		running.Go(func() {
			defer func() { <-cores }()
			t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, seed) })
		})
	}
	running.Wait()
}

func checkSeed(t *testing.T, binary string, seed uint64) outcome {
	result, log := spawn(t, binary, seed)
	if result.Failure != "" || *seeds == 1 {
		t.Logf("digest %s\n%s", result.Digest, log)
	}
	if result.Failure != "" {
		t.Errorf("%s\nreplay with -first %d -seeds 1 -jobs %q -faults %d", result.Failure, seed, *onlyJobs, *faultsPerSeed)
	}
	if result.Failure != "" || seed%replayEvery == 0 {
		again, _ := spawn(t, binary, seed)
		if again.Digest != result.Digest {
			t.Errorf("the seed does not replay: its digests are %s and %s. Does weir read something from outside, such as the machine's load?",
				result.Digest, again.Digest)
		}
	}
	return result
}

func spawn(t *testing.T, binary string, seed uint64) (result outcome, log string) {
	ctx, cancel := context.WithTimeout(t.Context(), hangTime)
	defer cancel()
	command := exec.CommandContext(ctx, binary, "-test.run=^TestSeeds$", "-child", fmt.Sprint("-first=", seed), "-jobs="+*onlyJobs,
		fmt.Sprint("-faults=", *faultsPerSeed))
	command.Dir = scratchDir(t)
	command.Env = []string{"GOMAXPROCS=1", "GOGC=off", "TZ=UTC"}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	printed, err := command.Output()
	if err == nil {
		err = json.Unmarshal(printed, &result)
	}
	if err != nil {
		result.Failure = fmt.Sprintf("the process failed: %v\n%s", err, printed)
	}
	return result, stderr.String()
}

// scratchDir holds the instances' disks: in memory where the system offers that, since Pebble syncs often.
func scratchDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "weir-simulation") //nolint:usetesting // t.TempDir cannot be told where
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// playAndExit ends the process from inside the bubble, because the goroutines of a crashed instance never return.
func playAndExit(t *testing.T, seed uint64) {
	cryptotest.SetGlobalRandom(t, seed)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))) // past the times of all input
		w := newWorld(seed)
		go func() { w.finish(w.play(t.Context())) }()
		var result outcome
		select {
		case err := <-w.finished:
			if err != nil {
				result.Failure = err.Error()
			}
		case <-time.After(patience):
			result.Failure = fmt.Sprintf("the job has not ended after %v of virtual time", patience)
		}
		result.Digest = fmt.Sprintf("%x", w.network.trace.Sum(nil))
		result.Seen = w.seen
		if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
			os.Exit(1)
		}
		os.Exit(0)
	})
}
