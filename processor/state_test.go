package processor_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// deleteInOpenTransaction writes a tombstone for every key in the changelog, and leaves the transaction open.
func (j *job) deleteInOpenTransaction(id string) *kgo.Client {
	var tombstones []*kgo.Record
	for _, r := range j.read(changelog) {
		tombstones = append(tombstones, &kgo.Record{Topic: r.Topic, Partition: r.Partition, Key: r.Key})
	}
	if len(tombstones) == 0 {
		j.Fatal("the changelog is empty")
	}
	writer := j.newClient(kgo.TransactionalID(id), kgo.TransactionTimeout(2*patience))
	j.Cleanup(writer.Close)
	j.must(writer.BeginTransaction())
	j.produce(writer, tombstones...)
	return writer
}

// dropOffsetMetadata commits the group's offsets again as Kafka's tools do, so that a restore has to find its own end.
func (j *job) dropOffsetMetadata() {
	committed, err := j.admin.FetchOffsets(kadm.RequireStable(j.Context()), j.name)
	j.must(err)
	var bare kadm.Offsets
	committed.Each(func(o kadm.OffsetResponse) { bare.AddOffset(o.Topic, o.Partition, o.At, -1) })
	j.must(j.admin.CommitAllOffsets(j.Context(), j.name, bare))
}

var restoreTargets = map[string]func(*job){"to the offset metadata": func(*job) {}, "to the log's end": (*job).dropOffsetMetadata}

func TestRestoreEndsAfterAnAbortedTransaction(t *testing.T) {
	t.Parallel()
	for name, prepare := range restoreTargets {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 1, totals)
			j.send(0, at("a", 1))
			j.drain()
			j.must(j.deleteInOpenTransaction(j.name+".other").EndTransaction(t.Context(), kgo.TryAbort))
			prepare(j)
			j.moveElsewhere()
			j.send(0, at("a", 2))
			j.drain()
			j.wantResults("a=2")
		})
	}
}

func TestRestoreReachesCommitsBehindADeadWriter(t *testing.T) {
	t.Parallel()
	for name, prepare := range restoreTargets {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 1, totals)
			j.send(0, at("a", 1))
			in := j.start()
			j.awaitResult("a=1")
			j.deleteInOpenTransaction(j.name + ".weir.dead")
			j.send(0, at("a", 2))
			j.awaitResult("a=2")
			in.stop()
			prepare(j)
			j.moveElsewhere()
			j.send(0, at("a", 3))
			j.drain()
			j.wantResults("a=3")
			j.wantLogged("instance=dead", 1)
		})
	}
}

func TestEditsKeepStateOrAreRefused(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, times(3, at("a", 1))...)
	j.drain()
	j.send(0, at("a", 1), at("b", 1))
	for _, c := range []struct{ from, to, refusal string }{
		{"id: counts", "id: tallies", "step counts has stored state, and the file has no stateful step of that id"},
		{"by: k", "by: t", "the state of step counts is that of `aggregate by [k]`"},
		{"by: k", "by: k, " + windows, "tumbling"},
		{"shards: 2", "shards: 3", "state is stored in 2 shards"},
		{"time: t", "time: t, keyed_by: k", "keyed_by"},
	} {
		j.edit(strings.Replace(totals, c.from, c.to, 1))
		j.start().wantFailure(c.refusal)
	}
	j.edit(strings.Replace(totals, "steps:", "steps:\n  - filter: k != \"b\"", 1))
	j.drain()
	j.wantResults("a=4")
}

var fitChangelog = map[string]*string{"cleanup.policy": new("compact"), "max.message.bytes": new("8388608")}

func TestRemadeChangelogIsRefused(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, at("a", 1))
	j.drain()
	_, err := j.admin.DeleteTopic(t.Context(), j.topic(changelog))
	j.must(err)
	j.create(changelog, 2, fitChangelog)
	j.send(0, at("a", 2))
	j.start().wantFailure("NAME.counts.changelog has been deleted")
	j.wantResults("a=1")
}

func TestStateOfAnEarlierLifeIsNeverServed(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, times(5, at("a", 1))...)
	j.drain()
	j.deleteAll()
	j.create("in", 1, nil)
	j.send(0, at("a", 1))
	j.drain()
	j.wantValues(`{"k":"a","n":1}`)
}

func TestLocalCopyCatchesUpWithWorkDoneElsewhere(t *testing.T) {
	j := newJob(t, 1, totals)
	home := j.config.StateDir
	for _, dir := range []string{home, t.TempDir(), home} {
		j.config.StateDir = dir
		j.send(0, at("a", 1))
		j.drain()
	}
	j.wantResults("a=3")
	j.wantLogged("discarding", 0)
}

func TestWrongInternalTopicIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		topic      string
		partitions int32
		configs    map[string]*string
		fix        string
	}{
		"partition count": {changelog, 3, fitChangelog, "has 3 partitions, and weir needs 2"},
		"no compaction":   {changelog, 2, nil, "needs cleanup.policy=compact"},
		"retention":       {shuffle, 2, map[string]*string{"max.message.bytes": new("8388608"), "retention.ms": new("60000")}, "needs retention.ms=-1"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 1, totals)
			j.create(c.topic, c.partitions, c.configs)
			j.start().wantFailure("NAME." + c.topic + " " + c.fix)
		})
	}
}

func TestDamagedStateDirectoryIsRebuilt(t *testing.T) {
	t.Parallel()
	garble := func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte("damage"), 200), 0o600) }
	for name, c := range map[string]struct {
		files  string
		damage func(path string) error
	}{
		"all garbled":      {"*", garble},
		"manifest garbled": {"MANIFEST-*", garble},
		"manifest deleted": {"MANIFEST-*", os.Remove},
		"tables garbled":   {"*.sst", garble},
		"tables deleted":   {"*.sst", os.Remove},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 1, totals)
			for range 2 { // the second start turns the write-ahead log into a table
				j.send(0, at("a", 1))
				j.drain()
			}
			files, err := filepath.Glob(filepath.Join(j.config.StateDir, j.name, "pebble", c.files))
			if err != nil || len(files) == 0 {
				t.Fatalf("found no files to damage: %v", err)
			}
			for _, path := range files {
				j.must(c.damage(path))
			}
			j.send(0, at("a", 1))
			j.drain()
			j.wantResults("a=3")
			j.wantLogged("deleting the local copy", 1)
		})
	}
}

func TestFieldThatComesBackStartsEmpty(t *testing.T) {
	const file = `
sources: {in: {topic: NAME.in}}
steps: [{id: all, aggregate: {by: k, fields: {n: count(), d: count_distinct(t), c: collect(t)}}}]
sinks: [{topic: NAME.out}]
`
	j := newJob(t, 1, file)
	back := strings.Replace(file, "by: k,", "by: k, from_now: [d, c],", 1)
	for _, text := range []string{file, strings.Replace(file, ", d: count_distinct(t), c: collect(t)", "", 1), back} {
		j.edit(text)
		j.send(0, at("a", 5))
		j.drain()
	}
	j.wantValues(`{"k":"a","n":1,"d":1,"c":[5000]}`, `{"k":"a","n":2}`, `{"k":"a","n":3,"d":1,"c":[5000]}`)
}

func TestRefusedEditLeavesNoTrace(t *testing.T) {
	const file = `
sources: {in: {topic: NAME.in}}
steps:
  - {id: counts, aggregate: {by: k, fields: {n: count()}}}
sinks: [{topic: NAME.out, from: [counts]}]
`
	j := newJob(t, 1, file)
	running := j.start()
	j.send(0, at("a", 1))
	j.awaitCommit()
	j.moveElsewhere()
	j.edit(strings.NewReplacer("steps:", "steps:\n  - {id: more, from: in, aggregate: {}}", "{id: counts,", "{id: counts, from: in,", "[counts]", "[counts, more]").Replace(file))
	j.start().wantFailure("stop every instance")
	running.stop()
	j.edit(file)
	j.drain()
	j.wantValues(`{"k":"a","n":1}`)
}
