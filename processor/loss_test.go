package processor_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// configure changes a topic's settings, each given as name=value, and waits until the brokers show them.
func (j *job) configure(short string, settings ...string) {
	j.Helper()
	var changes []kadm.AlterConfig
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		changes = append(changes, kadm.AlterConfig{Name: name, Value: &value})
	}
	answers, err := j.admin.AlterTopicConfigs(j.Context(), changes, j.topic(short))
	j.must(err)
	j.must(answers[0].Err)
	j.await("the new settings of "+short, func() bool {
		described, err := j.admin.DescribeTopicConfigs(j.Context(), j.topic(short))
		j.must(err)
		for _, config := range described[0].Configs {
			if config.Key == changes[0].Name {
				return config.MaybeValue() == *changes[0].Value
			}
		}
		return false
	})
}

// deleteRecords deletes what a topic holds now.
func (j *job) deleteRecords(short string) {
	j.Helper()
	var below kadm.Offsets
	for partition, end := range j.offsets(j.admin.ListEndOffsets, short) {
		below.AddOffset(j.topic(short), partition, end, -1)
	}
	j.await("records to be deleted", func() bool { // a change of cleanup.policy takes a moment to reach the log
		answers, err := j.admin.DeleteRecords(j.Context(), below)
		return errors.Join(err, answers.Error()) == nil
	})
}

func (j *job) deleteGroup() {
	j.await("the group to be deleted", func() bool {
		_, err := j.admin.DeleteGroup(j.Context(), j.name)
		return err == nil
	})
}

func TestAChangelogThatLostItsFirstRecordsIsRefused(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, at("a", 1))
	j.drain()
	j.configure(changelog, "cleanup.policy=delete")
	j.deleteRecords(changelog)
	j.send(0, at("a", 2))
	j.wantRefusal("state was lost")
	j.configure(changelog, "cleanup.policy=compact")
	j.wantRefusal("state was lost", "NAME.counts.changelog", "`weir reset --step counts`", "`weir reset`")
	j.wantResults("a=1")

	j.must(j.reset("counts"))
	j.send(0, at("a", 3), at("a", 4))
	j.drain()
	j.wantResults("a=3")
}

func TestALostManifestIsRefused(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*job){
		"records deleted": func(j *job) {
			j.configure("meta", "cleanup.policy=delete")
			j.deleteRecords("meta")
			j.configure("meta", "cleanup.policy=compact")
		},
		"topic deleted": func(j *job) {
			_, err := j.admin.DeleteTopic(j.Context(), j.topic("meta"))
			j.must(err)
			j.await("the topic to go", func() bool { return j.offsets(j.admin.ListEndOffsets, "meta") == nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 1, totals)
			j.send(0, at("a", 1))
			j.drain()
			lose(j)
			j.send(0, at("a", 2))
			j.wantRefusal("NAME.meta was deleted or has lost its first records", "`weir reset`")
			j.must(j.reset(""))
			j.drain()
			j.wantResults("a=2")
		})
	}
}

// commitLostRecords makes the shards' commits name three more changelog records than the logs hold. That is how a
// truncation leaves them, and a broker cannot be asked for one.
func (j *job) commitLostRecords() {
	committed, err := j.admin.FetchOffsets(kadm.RequireStable(j.Context()), j.name)
	j.must(err)
	ends := j.offsets(j.admin.ListEndOffsets, changelog)
	var changed kadm.Offsets
	for partition, o := range committed[j.topic(shuffle)] {
		var metadata map[string]any
		decoder := json.NewDecoder(strings.NewReader(o.Metadata))
		decoder.UseNumber()
		j.must(decoder.Decode(&metadata))
		metadata["changelogs"].(map[string]any)["counts"] = ends[partition] + 3
		metadata["last_records"].(map[string]any)["counts"].(map[string]any)["at"] = ends[partition] + 2
		encoded, err := json.Marshal(metadata)
		j.must(err)
		o.Metadata = string(encoded)
		changed.Add(o.Offset)
	}
	j.must(j.admin.CommitAllOffsets(j.Context(), j.name, changed))
}

func TestAChangelogThatLostItsTailIsRefused(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, at("a", 1))
	j.drain()
	j.commitLostRecords()
	j.wantRefusal("state was lost", "has lost committed records")

	for range 3 {
		j.must(j.deleteInOpenTransaction(j.name+".other").EndTransaction(t.Context(), kgo.TryAbort))
	}
	j.wantRefusal("state was lost", "has lost committed records")
	j.moveElsewhere()
	j.wantRefusal("state was lost", "`weir reset`")

	j.must(j.reset(""))
	j.send(0, at("a", 2))
	j.drain()
	j.wantResults("a=2")
}

func TestAfterLostOffsetsOnlyThoseOfSourcesAreSetByHand(t *testing.T) {
	t.Parallel()
	for name, shuffleToo := range map[string]bool{"as the message says": false, "and the shuffle to its start": true} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 1, totals)
			j.send(0, times(3, at("a", 1))...)
			j.drain()
			j.deleteGroup()
			j.send(0, at("a", 2))
			j.wantRefusal("the group NAME has lost its offsets", "NAME.in, partition 0: offset 3,")

			var offsets kadm.Offsets
			offsets.AddOffset(j.topic("in"), 0, 3, -1)
			if shuffleToo {
				for partition, start := range j.offsets(j.admin.ListStartOffsets, shuffle) {
					offsets.AddOffset(j.topic(shuffle), partition, start, -1)
				}
				j.moveElsewhere()
			}
			j.must(j.admin.CommitAllOffsets(t.Context(), j.name, offsets))
			j.drain()
			j.wantResults("a=4")
		})
	}
}

func TestATableIsNotBuiltFromATopicThatLosesRows(t *testing.T) {
	j := newJob(t, 1, looking("table: global", ""))
	j.create("rows", 1, map[string]*string{"retention.ms": new("3600000")})
	j.produce(j.client, j.row(0, "a", `{"v":1}`))
	j.wantRefusal("NAME.rows expires records", "retention.ms=-1")
	j.configure("rows", "retention.ms=-1")
	j.drain()

	j.deleteRecords("rows")
	j.send(0, `{"k":"a"}`)
	j.wantRefusal("has lost its rows before offset 1", "--skip-missing-input")
	j.produce(j.client, j.row(0, "a", `{"v":1}`))
	j.config.SkipMissingInput = true
	j.drain()
	j.config.SkipMissingInput = false
	j.send(0, `{"k":"a"}`)
	j.drain()
	j.wantValues(`{"k":"a","v":1}`, `{"k":"a","v":1}`)
}

func TestOnlyANewLookupNeedsTheRowsThatHaveExpired(t *testing.T) {
	j := newJob(t, 1, looking("table: true", ""))
	j.create("rows", 1, nil)
	j.produce(j.client, j.row(0, "a", `{"v":1}`))
	j.drain()
	j.deleteRecords("rows")
	j.send(0, `{"k":"a"}`)
	j.drain()

	j.edit(looking("table: true", "  - {id: added, lookup: {table: rows, key: other, as: more}}"))
	j.wantRefusal("has lost its rows before offset 1", "--skip-missing-input")
	j.config.SkipMissingInput = true
	j.produce(j.client, j.row(0, "b", `{"v":2}`))
	j.send(0, `{"k":"a"}`)
	j.drain()
	j.wantValues(`{"k":"a","v":1}`, `{"k":"a","v":1}`) // the old lookup keeps its row
}
