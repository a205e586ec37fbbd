//go:build integration

package integration

import (
	"encoding/json"
	"os"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/harness"
	"github.com/weirstream/weir/internal/live"
)

// wantCounts checks that every word's count has only ever risen, and ended at times.
func (j *job) wantCounts(words, times int) {
	j.t.Helper()
	counts := map[string]int{}
	for _, r := range j.read("-counts") {
		var update struct{ Seen int }
		if j.must(json.Unmarshal(r.Value, &update)); update.Seen <= counts[string(r.Key)] {
			j.t.Fatalf("%s follows a count of %d", r.Value, counts[string(r.Key)])
		}
		counts[string(r.Key)] = update.Seen
	}
	for i := range words {
		if counts[word(i)] != times {
			j.t.Fatalf("%s was counted %d times, want %d", word(i), counts[word(i)], times)
		}
	}
}

func TestZombieCommitsNothingAndRejoins(t *testing.T) {
	t.Parallel()
	const keys = 2000
	j := newJob(t, "counts.yaml", "-words", "-counts")
	words, shuffle := makeWords(keys), j.name+".counts.shuffle"

	// Its batches are long, so it freezes with input in hand that it has yet to commit.
	zombie, _ := j.serve(binary, "a", "--batch-interval", "3s")
	j.must(j.kcat("-words", words))
	j.awaitInput("-words", zombie)
	j.must(j.kcat("-words", words))
	j.must(zombie.Signal(syscall.SIGSTOP))

	heir := j.start(j.instance("b"))
	j.must(j.kcat("-words", words))
	j.awaitInput("-words", heir)
	ends, err := cluster.Ends(j.ctx, shuffle)
	j.must(err)
	j.must(harness.Until(j.ctx, "the heir to delete the rows that the zombie has yet to read", func() (bool, error) {
		starts, err := cluster.Admin.ListStartOffsets(j.ctx, shuffle)
		return starts[shuffle][0].Offset >= ends[shuffle][0].At, err
	}))

	j.must(zombie.Signal(syscall.SIGCONT))
	j.awaitStatus(zombie, "the zombie to have its share again", func(s *live.Snapshot) bool {
		return s.Scale != nil && s.Scale.Instances == 2 && owned(s) == partitions
	})
	fenced, err := harness.Logged[struct{}](zombie, "the group went on without this instance for a while; going on from the last commit")
	if err != nil || len(fenced) == 0 {
		t.Errorf("the zombie did not say that it was fenced (%v)", err)
	}
	j.must(j.kcat("-words", words))
	j.awaitInput("-words", zombie, heir)
	j.terminate(zombie)
	j.terminate(heir)
	j.awaitSuccess(j.start(j.instance("b"), "--until-end"))
	j.wantCounts(keys, 4)
}

// The cleaner leaves holes, empty batches and, at the end, nothing that a consumer would be given.
func TestRestoreFromACompactedChangelog(t *testing.T) {
	t.Parallel()
	const keys = 200
	j := newJob(t, "counts.yaml", "-words", "-counts")
	instance, changelog := j.instance("a"), j.name+".counts.changelog"
	countAgain := func() {
		j.must(j.kcat("-words", makeWords(keys)))
		j.awaitSuccess(j.start(instance, "--until-end"))
	}
	countAgain()
	countAgain()

	var settings []kadm.AlterConfig
	for name, value := range map[string]string{"segment.ms": "1", "delete.retention.ms": "1", "min.cleanable.dirty.ratio": "0"} {
		settings = append(settings, kadm.AlterConfig{Name: name, Value: &value})
	}
	_, err := cluster.Admin.AlterTopicConfigs(j.ctx, settings, changelog)
	j.must(err)
	aborter, err := cluster.Client(kgo.TransactionalID(j.name+"-aborter"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	j.must(err)
	defer aborter.Close()
	j.must(harness.Until(j.ctx, "the changelog to be compacted", func() (bool, error) {
		j.must(aborter.BeginTransaction()) // each write starts a segment, and so frees the last for the cleaner
		for partition := range int32(partitions) {
			j.must(aborter.ProduceSync(j.ctx, &kgo.Record{Topic: changelog, Partition: partition, Key: []byte("aborted")}).FirstErr())
		}
		j.must(aborter.EndTransaction(j.ctx, kgo.TryAbort))
		const ownEntries = partitions + 2 // of each shard: its sources' watermarks, its shuffle offset and its first record
		return len(j.read(".counts.changelog")) <= keys+partitions*ownEntries, nil
	}))

	// An offset without weir's metadata makes the restore go to the very end of the log.
	committed, err := cluster.Admin.FetchOffsets(j.ctx, j.name)
	j.must(err)
	var bare kadm.Offsets
	committed.Each(func(o kadm.OffsetResponse) { bare.AddOffset(o.Topic, o.Partition, o.At, -1) })
	j.must(cluster.Admin.CommitAllOffsets(j.ctx, j.name, bare))
	j.must(os.RemoveAll(instance.StateDir()))
	countAgain()
	j.wantCounts(keys, 3)
}
