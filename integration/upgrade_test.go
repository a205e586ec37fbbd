//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/harness"
	"github.com/weirstream/weir/internal/live"
)

// The sink of copies shows each record that is lost or repeated, and the counts show the same of state.
const upgraded = `name: ${RUN}
shards: 2
sources:
  in: {topic: "${RUN}-in"}
steps:
  - {id: passed, set: {file: 1}}
  - {id: counts, aggregate: {by: k, fields: {n: count()}}}
sinks:
  - {topic: "${RUN}-copies", from: passed}
  - {topic: "${RUN}-counts"}
`

const upgradeKeys = 20

// editTo gives later instances and commands the file with pairs of old and new text swapped.
func (j *job) editTo(pairs ...string) {
	j.topology = filepath.Join(j.t.TempDir(), "topology.yaml")
	j.must(os.WriteFile(j.topology, []byte(strings.NewReplacer(pairs...).Replace(upgraded)), 0o600))
}

// wantCommand runs a command of weir on the job's file, and checks its exit status and a phrase of its output.
func (j *job) wantCommand(status int, phrase string, args ...string) {
	j.t.Helper()
	cmd := exec.CommandContext(j.ctx, binary, append(args, j.topology, "--brokers", cluster.Brokers)...)
	cmd.Env, cmd.Dir = append(os.Environ(), "RUN="+j.name, "WEIR_HTTP=off"), j.t.TempDir()
	if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), phrase) {
		j.t.Fatalf("weir %v gave %v, want status %d and %q:\n%s", args, err, status, phrase, out)
	}
}

// keepSending writes numbered records, with marked ones among them, until stop, which says how many.
func (j *job) keepSending() (stop func() int) {
	client, err := cluster.Client()
	j.must(err)
	j.t.Cleanup(client.Close)
	var stopped atomic.Bool
	sent, done := 0, make(chan error, 1)
	go func() {
		defer close(done)
		pace := time.NewTicker(10 * time.Millisecond)
		defer pace.Stop()
		for ; !stopped.Load(); <-pace.C {
			records := []*kgo.Record{{Topic: j.name + "-in", Value: []byte(`{"k":"marked","id":-1}`)}}
			for k := range upgradeKeys {
				records = append(records, &kgo.Record{Topic: j.name + "-in", Key: fmt.Append(nil, sent), Value: fmt.Appendf(nil, `{"k":"k%d","id":%d}`, k, sent)})
				sent++
			}
			if err := client.ProduceSync(j.ctx, records...).FirstErr(); err != nil {
				done <- err
				return
			}
		}
	}()
	return func() int {
		stopped.Store(true)
		j.must(<-done)
		return sent
	}
}

// awaitWork waits until an instance that serves HTTP has been given tasks, and all input so far is committed.
func (j *job) awaitWork(p *harness.Process) {
	j.t.Helper()
	j.awaitStatus(p, "tasks", func(s *live.Snapshot) bool { return owned(s) > 0 })
	j.awaitInput("-in", p)
}

type upgradeCount struct{ N, Later int }

// wantEvenCounts checks that every key has its share of total, and returns the last key's result.
func (j *job) wantEvenCounts(total int) (count upgradeCount) {
	j.t.Helper()
	last := map[string][]byte{}
	for _, r := range j.read("-counts") {
		last[string(r.Key)] = r.Value
	}
	for k := range upgradeKeys {
		if j.must(json.Unmarshal(last[fmt.Sprint("k", k)], &count)); count.N != total/upgradeKeys {
			j.t.Fatalf("k%d is counted %d times, want %d", k, count.N, total/upgradeKeys)
		}
	}
	return count
}

func TestARollingDeployThatAddsAFilterLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	j := newJob(t, "", "-in")
	j.editTo()
	stop := j.keepSending()
	running := map[string]*harness.Process{}
	running["a"], _ = j.serve(binary, "a")
	running["b"], _ = j.serve(binary, "b")
	j.awaitWork(running["a"])
	j.awaitWork(running["b"])

	j.editTo("steps:", "steps:\n  - filter: id >= 0", "file: 1", "file: 2")
	j.wantCommand(0, "can roll", "check")
	for _, name := range []string{"a", "b"} {
		j.terminate(running[name])
		running[name], _ = j.serve(binary, name)
		j.awaitWork(running[name])
	}
	sent := stop()
	j.awaitInput("-in", running["a"], running["b"])
	j.terminate(running["a"])
	j.terminate(running["b"])

	seen, byFile := make([]int, sent), map[int]int{}
	for _, r := range j.read("-copies") {
		var copied struct{ ID, File int }
		if j.must(json.Unmarshal(r.Value, &copied)); copied.ID >= 0 {
			seen[copied.ID]++
			byFile[copied.File]++
		} else if copied.File == 2 {
			t.Fatal("the new file let a marked record through")
		}
	}
	if id := slices.IndexFunc(seen, func(n int) bool { return n != 1 }); id >= 0 {
		t.Fatalf("record %d of %d came out %d times", id, sent, seen[id])
	}
	if byFile[1] == 0 || byFile[2] == 0 {
		t.Fatalf("the files did not both get records: %v", byFile)
	}
	j.wantEvenCounts(sent)
}

// footprint spells the job's topics with their ids, and where its meta topic ends.
func (j *job) footprint() string {
	j.t.Helper()
	client, err := cluster.Client()
	j.must(err)
	defer client.Close()
	all, err := kmsg.NewPtrMetadataRequest().RequestWith(j.ctx, client)
	j.must(err)
	var lines []string
	for _, topic := range all.Topics {
		if strings.HasPrefix(*topic.Topic, j.name) {
			lines = append(lines, fmt.Sprintf("%s %x", *topic.Topic, topic.TopicID))
		}
	}
	slices.Sort(lines)
	ends, err := cluster.Ends(j.ctx, j.name+".meta")
	j.must(err)
	return fmt.Sprint(lines, ends)
}

func TestEditsOfStateKeepItOrAreRefusedUntouched(t *testing.T) {
	t.Parallel()
	j := newJob(t, "", "-in")
	j.editTo()
	stop := j.keepSending()
	p, _ := j.serve(binary, "a")
	j.awaitWork(p)

	widened := []string{"n: count()}", "n: count(), later: count(id)}, from_now: [later]"}
	renamed := append([]string{"id: counts", "id: tallies, was: counts"}, widened...)
	for _, edit := range [][]string{widened, renamed} {
		j.editTo(edit...)
		j.wantCommand(1, "stop every instance", "run")
		j.terminate(p)
		p, _ = j.serve(binary, "a")
		j.awaitWork(p)
	}
	j.wantCommand(1, "are running", "reset", "--yes")
	sent := stop()
	j.awaitInput("-in", p)
	j.terminate(p)
	if count := j.wantEvenCounts(sent); count.Later == 0 || count.Later >= count.N {
		t.Fatalf("the added field has counted %d of %d, and should have begun midway", count.Later, count.N)
	}

	before := j.footprint()
	for _, c := range []struct{ from, to, fix string }{
		{"by: k", "by: id", "`state_version: 2`"},
		{"by: k", "by: k, window: {tumbling: 1s}", "`state_version: 2`"},
		{`-in"`, `-in", keyed_by: k`, "keyed_by"},
		{"n: count()", "n: count(), mean: sum(id) / n", "`from_now: [mean]`"},
		{"id: counts", "id: sums", "`was: tallies`"},
		{"aggregate: {by: k, fields: {n: count()}}", "filter: k != null", "`weir reset --step tallies`"},
		{"shards: 2", "shards: 3", "set `shards` back"},
	} {
		j.editTo(c.from, c.to, "id: counts", "id: tallies", "-copies", "-unmade")
		j.wantCommand(1, c.fix, "run", "--until-end")
		j.wantCommand(1, c.fix, "check")
	}
	if after := j.footprint(); after != before {
		t.Fatalf("refused edits changed the cluster from\n%s\nto\n%s", before, after)
	}

	// The old state directory has shards under the very name that the step now gets again.
	j.editTo(widened...)
	j.wantCommand(0, "is reset", "reset", "--yes")
	j.awaitSuccess(j.start(j.instance("a"), "--until-end"))
	if count := j.wantEvenCounts(sent); count.Later != count.N {
		t.Fatalf("after the reset the added field has counted %d of %d", count.Later, count.N)
	}
}

// checksAndResets runs each command with only the ACLs that the manual gives it.
func checksAndResets(j secureJob) {
	j.awaitSuccess(j.weir("run", append(j.scram(), "--until-end")...))
	grant := func(command string, granted bool) {
		for _, a := range documentedACLs(j.t, command) {
			j.change(j.job, a, granted)
		}
	}
	grant("run", false)
	grant("check", true)
	j.awaitSuccess(j.weir("check", j.scram()...))
	grant("check", false)
	grant("reset", true)
	j.awaitSuccess(j.weir("reset", append(j.scram(), "--yes", "--step", "counts")...))
	j.change(j.job, acl{"group", "NAME", "literal", "Delete"}, false)
	j.change(j.job, acl{"group", "NAME", "literal", "Describe"}, true)
	denied := j.weir("reset", append(j.scram(), "--yes")...)
	if status, err := denied.Wait(j.ctx); status != 1 || !strings.Contains(denied.Tail(), "grant Delete on the group "+j.name) {
		j.t.Errorf("without that ACL the reset gave %d, %v", status, err)
	}
	j.change(j.job, acl{"group", "NAME", "literal", "Describe"}, false)
	j.change(j.job, acl{"group", "NAME", "literal", "Delete"}, true)
	j.awaitSuccess(j.weir("reset", append(j.scram(), "--yes")...))
}
