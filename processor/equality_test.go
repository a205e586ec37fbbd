package processor_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// storeAsVersion1 starts the job without input, and then rewrites its manifest as the first release had it.
func (j *job) storeAsVersion1() {
	j.drain()
	var manifest string
	for _, r := range j.read("meta") {
		if string(r.Key) == "manifest" {
			manifest = swap(string(r.Value), `{"version":2`, `{"version":1`, `"key_encoding":2,`, "")
		}
	}
	client := j.newClient()
	defer client.Close()
	j.produce(client, &kgo.Record{Topic: j.topic("meta"), Key: []byte("manifest"), Value: []byte(manifest)})
}

const numberKeys = 20

// sendNumbersAndTheirText sends each key once as a number and once as text.
func (j *job) sendNumbersAndTheirText(second int) {
	var events []string
	for k := range numberKeys {
		events = append(events, fmt.Sprintf(`{"k":%d,"t":%d}`, k, second*1000), fmt.Sprintf(`{"k":"%d","t":%d}`, k, second*1000+500))
	}
	j.send(0, events...)
}

// wantCounts checks the last count under each Kafka key. Where two groups share one, both have that count.
func (j *job) wantCounts(n int) {
	j.Helper()
	var want []string
	for k := range numberKeys {
		want = append(want, fmt.Sprintf("%d=%d", k, n))
	}
	j.wantResults(slices.Sorted(slices.Values(want))...)
}

func TestAStoredStepKeepsItsGroupsBehindANewStep(t *testing.T) {
	file := swap(totals, "grace: 0s", "grace: 1h")
	j := &askable{job: newJob(t, 1, file)}
	j.storeAsVersion1()
	j.sendNumbersAndTheirText(1)
	j.drain()
	j.wantCounts(1)

	j.edit(swap(file, "steps:", "steps:"+seenStep))
	j.sendNumbersAndTheirText(2)
	j.drain()
	j.wantCounts(2)
	j.wantTopics("in", "out", "meta", letters, changelog, shuffle, "seen.changelog", "seen.shuffle")

	j.serve("one")
	j.awaitAnswer("one", "counts", `"7"`, `{"k":"7","n":2}`)
	j.awaitAnswer("one", "counts", `7.0`, `{"k":7,"n":2}`)
}

func TestARaisedStateVersionGetsOneEqualityBehindAStoredStep(t *testing.T) {
	file := swap(totals, "grace: 0s", "grace: 1h", "steps:", "steps:"+seenStep)
	j := &askable{job: newJob(t, 1, file)}
	j.storeAsVersion1()
	j.sendNumbersAndTheirText(1)
	j.drain()
	j.wantCounts(1)

	j.edit(swap(file, "- id: counts", "- id: counts\n    state_version: 2"))
	j.sendNumbersAndTheirText(2)
	j.drain()
	j.wantCounts(2)
	j.wantTopics("in", "out", "meta", letters, "counts.v2.changelog", "counts.v2.shuffle", "seen.changelog", "seen.shuffle")

	j.serve("one")
	for k := range numberKeys {
		j.awaitAnswer("one", "counts", fmt.Sprint(k), `"n":2}`)
	}
}
