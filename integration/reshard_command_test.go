//go:build integration

package integration

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/harness"
)

// holdUp leaves a transaction open in the shuffle, past which no marker is read until release.
func (j *job) holdUp() (release func()) {
	client, err := cluster.Client(kgo.TransactionalID("holding-"+j.name), kgo.TransactionTimeout(3*time.Minute))
	j.must(err)
	j.t.Cleanup(client.Close)
	j.must(client.BeginTransaction())
	j.must(client.ProduceSync(j.ctx, &kgo.Record{Topic: j.name + ".counts.shuffle"}).FirstErr())
	return func() { j.must(client.EndTransaction(j.ctx, kgo.TryAbort)) }
}

// awaitShown waits until a route of an instance has a phrase.
func (j *job) awaitShown(address, path, phrase string) {
	j.t.Helper()
	j.must(harness.Until(j.ctx, path+" to show "+phrase, func() (bool, error) {
		request, err := http.NewRequestWithContext(j.ctx, http.MethodGet, "http://"+address+path, nil)
		if err != nil {
			return false, err
		}
		request.Header.Set("Authorization", "Bearer "+stateToken)
		var text strings.Builder
		if response, err := http.DefaultClient.Do(request); err == nil {
			_, _ = io.Copy(&text, response.Body) // a short one is asked for again
			response.Body.Close()
		}
		return strings.Contains(text.String(), phrase), nil
	}))
}

func TestCommandsDuringAndAfterAReshard(t *testing.T) {
	t.Parallel()
	j := newJob(t, "", "-in")
	j.editTo()
	stop := j.keepSending()
	p, address := j.serve(binary, "a", "--shutdown-timeout", "0s")
	j.awaitWork(p)
	release := j.holdUp()
	first := j.launch(binary, "reshard", "--shards", "5")
	j.awaitShown(address, "/v1/status", `"shards":2,"resharding_to":5`)

	j.wantCommand(1, "is being resharded from 2 to 5", "reshard", "--shards", "3")
	j.wantCommand(1, "is being resharded from 2 to 5", "reshard", "--shards", "2")
	j.wantCommand(0, "already under way", "reshard", "--shards", "5", "--dry-run")
	j.wantCommand(0, "a reshard to 5 is under way", "status")
	j.wantCommand(0, "can roll", "check")
	j.wantCommand(1, "are running", "reset", "--yes")
	j.must(first.Signal(os.Interrupt))
	j.wantEnd(first, 1, "the instances go on")

	second := j.launch(binary, "reshard", "--shards", "5")
	j.terminate(p)
	j.awaitStalled(second)
	j.wantCommand(1, "a reshard to 5 shards is unfinished", "reset", "--yes", "--step", "counts")
	j.editTo("count()", "count(), later: count()")
	j.wantCommand(1, "a reshard to 5 shards is unfinished", "check")
	j.editTo()
	sent := stop()
	release()
	j.awaitSuccess(j.start(j.instance("b"), "--until-end"))
	j.wantEvenCounts(sent)
	p = j.start(j.instance("b")) // that run need not have finished the reshard
	j.wantEnd(second, 0, "has 5 shards now")
	j.terminate(p)
	j.wantCommand(0, "with 5 shards", "status")

	for _, shards := range []string{"shards: 2", "shards: 5", ""} {
		j.editTo("shards: 2", shards)
		j.wantCommand(0, "can roll", "check")
	}
	j.editTo("shards: 2", "shards: 7")
	j.wantCommand(1, "--shards 7", "check")
	j.editTo()
	p, address = j.serve(binary, "a", "--shutdown-timeout", "0s")
	j.awaitWork(p)
	j.awaitShown(address, "/metrics", fmt.Sprintf("weir_shards{topology=%q} 5\n", j.name))

	// A whole reset is the one way out of a reshard.
	release = j.holdUp()
	third := j.launch(binary, "reshard", "--shards", "1")
	j.awaitShown(address, "/metrics", fmt.Sprintf("weir_resharding_to{topology=%q} 1\n", j.name))
	j.terminate(p)
	j.awaitStalled(third)
	release()
	j.wantCommand(0, "", "reset", "--yes")
	j.wantEnd(third, 1, "has been reset")
	j.awaitSuccess(j.start(j.instance("a"), "--until-end"))
	j.wantCommand(0, "with 2 shards", "status")
}

func (j *job) awaitStalled(reshard *harness.Process) {
	j.t.Helper()
	ctx, cancel := reshard.WhileRunning(j.ctx)
	defer cancel()
	j.must(harness.Until(ctx, "the command to miss the instances", func() (bool, error) {
		return strings.Contains(reshard.Tail(), "goes on when one starts"), nil
	}))
}

// reshards gives the command its documented ACLs and no more, and then the instance. The other is the super user.
func reshards(j secureJob) {
	super, acls := []string{"--brokers", j.Brokers}, documentedACLs(j.t, "reshard")
	p := j.weir("run", super...)
	j.awaitInput(p)
	for _, a := range acls {
		j.change(j.job, a, true)
	}
	for _, a := range acls {
		j.change(j.job, a, false)
		// With Describe left, only the request that needs more can fail.
		left := acl{a.resource, a.name, a.pattern, "Describe"}
		if a != left {
			j.change(j.job, left, true)
		}
		j.wantEnd(j.weir("reshard", append(j.scram(), "--shards", "6")...), 1, fmt.Sprintf("grant %s on the %s %s", a.operation, a.resource, a.nameIn(j.job)))
		if a != left {
			j.change(j.job, left, false)
		}
		j.change(j.job, a, true)
	}
	j.wantEnd(j.weir("status", append(super, "--json")...), 0, `"shards":4,"files_differ"`)
	topics, err := j.Admin.ListTopics(j.ctx, j.name+".counts.shuffle", j.name+".counts.changelog")
	j.must(err)
	for name, topic := range topics {
		if len(topic.Partitions) != 4 {
			j.t.Errorf("the refusals left %s with %d partitions", name, len(topic.Partitions))
		}
	}
	j.wantEnd(j.weir("reshard", append(j.scram(), "--shards", "6")...), 0, "has 6 shards now")
	j.terminate(p)

	for _, a := range acls {
		j.change(j.job, a, false)
	}
	for _, a := range documentedACLs(j.t, "run") {
		j.change(j.job, a, true)
	}
	j.feed()
	p = j.weir("run", j.scram()...)
	j.awaitInput(p)
	j.wantEnd(j.weir("reshard", append(super, "--shards", "3")...), 0, "has 3 shards now")
	j.terminate(p)
	j.wantResults(2)
}
