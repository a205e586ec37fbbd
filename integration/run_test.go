//go:build integration

package integration

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/integration/internal/orders"
	"github.com/weirstream/weir/internal/harness"
)

func TestSIGTERMLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	const keys = 500
	j := newJob(t, "counts.yaml", "-words")
	p := j.start(j.instance("a"))
	j.must(j.kcat("-words", makeWords(keys)))
	j.awaitInput("-words", p)
	j.must(j.kcat("-words", makeWords(keys)))
	j.terminate(p)
	j.awaitSuccess(j.start(j.instance("a"), "--until-end"))

	last := map[string]string{}
	for _, r := range j.read("-counts") {
		last[string(r.Key)] = string(r.Value)
	}
	for i := range keys {
		if got, want := last[word(i)], fmt.Sprintf(`{"word":%q,"seen":2}`, word(i)); got != want {
			t.Fatalf("the last update is %s, want %s", got, want)
		}
	}
}

func TestSinkKeysArePlacedByMurmur2(t *testing.T) {
	t.Parallel()
	const keys = 500
	j := newJob(t, "counts.yaml", "-words", "-counts", "-reference")
	j.must(j.kcat("-words", makeWords(keys)))
	j.awaitSuccess(j.start(j.instance("a"), "--until-end"))

	var keyed []string
	for i := range keys {
		keyed = append(keyed, word(i)+"|x")
	}
	j.must(j.kcat("-reference", keyed, "-K|", "-X", "partitioner=murmur2"))
	placement := func(topic string) (lines []string) {
		for _, r := range j.read(topic) {
			lines = append(lines, fmt.Sprintf("%s in partition %d", r.Key, r.Partition))
		}
		return lines
	}
	want := placement("-reference")
	if len(want) != keys {
		t.Fatalf("kcat wrote %d keys, want %d", len(want), keys)
	}
	j.must(orders.CompareLines("-counts", placement("-counts"), want))
}

func TestUnreachableBrokerIsNamed(t *testing.T) {
	t.Parallel()
	j := newJob(t, "counts.yaml")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	j.must(err)
	j.must(listener.Close())
	instance := j.instance("a")
	instance.Brokers = listener.Addr().String()
	expectRefusal(j, instance, instance.Brokers)
}

func TestMissingSourceTopicIsNamed(t *testing.T) {
	t.Parallel()
	j := newJob(t, "counts.yaml")
	expectRefusal(j, j.instance("a"), j.name+"-words")

	topics, err := cluster.Admin.ListTopics(j.ctx)
	j.must(err)
	if topics.Has(j.name + "-words") {
		t.Error("weir created its source topic")
	}
}

// expectRefusal wants exit status 1 within seconds, with the culprit in the last line.
func expectRefusal(j *job, instance harness.Weir, culprit string) {
	j.t.Helper()
	ctx, cancel := context.WithTimeout(j.ctx, 20*time.Second)
	defer cancel()
	p := j.start(instance)
	status, err := p.Wait(ctx)
	j.must(err)
	tail := p.Tail()
	if last := tail[strings.LastIndexByte(tail, '\n')+1:]; status != 1 || !strings.Contains(last, culprit) {
		j.t.Errorf("exit status %d after %q: want 1, and %s named", status, last, culprit)
	}
}
