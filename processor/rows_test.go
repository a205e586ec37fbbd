package processor_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// copyingRows returns a file that copies the topic rows, and countingRows one that counts what it holds.
func copyingRows(source string) string {
	return "shards: 2\nsources: {rows: {topic: NAME.rows, " + source + "}}\nsinks: [{topic: NAME.out}]\n"
}

func countingRows(source string) string {
	return copyingRows(source) + "steps: [{id: counts, aggregate: {by: {k: '\"all\"'}, fields: {n: count()}}}]\n"
}

func TestStoredRowsLoseOneThatWasDeletedDuringALongStop(t *testing.T) {
	for _, source := range []string{"table: true", "table: true, keyed_by: $key"} {
		t.Run(source, func(t *testing.T) {
			j, compact := newCompactingJob(t, copyingRows(source))
			j.createTable()
			j.drain()
			j.deleteUnseen(compact)
			j.drain()
			var got []string
			for _, r := range j.read("out") {
				if string(r.Key) != "filler" {
					got = append(got, string(r.Key)+"="+string(r.Value))
				}
			}
			slices.Sort(got)
			if want := []string{`a=`, `a={"v":2}`, `b={"v":"new"}`, `b={"v":3}`, `kept={"v":1}`, `other={"v":4}`}; !slices.Equal(got, want) {
				t.Errorf("the sink has %q, want %q", got, want)
			}
			j.wantLetters("decode {broken")
		})
	}
}

// The edit is a rebuild, so the earlier row is written again. Its dead letter is not.
func TestAJobThatGainsStoredRowsFillsThemFromItsTopic(t *testing.T) {
	j := newJob(t, 1, copyingRows("unwrap: debezium, as_events: true"))
	j.create("rows", 1, nil)
	j.produce(j.client, j.row(0, "1", `{"op":"c","after":{"v":1,"bio":"long"}}`), j.row(0, "2", `{broken`))
	j.drain()

	j.edit(copyingRows("unwrap: debezium"))
	j.drain()
	j.produce(j.client, j.row(0, "1", `{"op":"u","after":{"v":2,"bio":"__debezium_unavailable_value"}}`), j.row(0, "1", `{"op":"d"}`))
	j.drain()
	j.produce(j.client, j.row(0, "1", "")) // the delete's tombstone, for the task's next owner
	j.moveElsewhere()
	j.drain()
	j.wantValues(`{"v":1,"bio":"long"}`, `{"v":1,"bio":"long"}`, `{"v":2,"bio":"long"}`, "")
	j.wantLetters("decode {broken")
}

func TestACompactedTopicIsCountedOnlyAsATableOrAsEvents(t *testing.T) {
	for source, want := range map[string]string{"table: true": "all=1", "as_events: true": "all=2"} {
		t.Run(source, func(t *testing.T) {
			j := newJob(t, 1, countingRows(""))
			j.create("rows", 1, compacted)
			j.produce(j.client, j.row(0, "a", `{}`), j.row(0, "a", `{}`))
			j.start().wantFailure("NAME.rows is compacted", "`table: true`", "`as_events: true`")
			j.edit(countingRows(source))
			j.drain()
			j.wantResults(want)
		})
	}
}

func TestANewAggregateOverATableThatHasLostRowsMustAcceptThat(t *testing.T) {
	j := newJob(t, 1, countingRows("table: true"))
	j.create("rows", 1, nil)
	j.produce(j.client, j.row(0, "a", `{}`), j.row(0, "b", `{}`))
	var below kadm.Offsets
	below.AddOffset(j.topic("rows"), 0, 1, -1)
	answers, err := j.admin.DeleteRecords(t.Context(), below)
	j.must(errors.Join(err, answers.Error()))

	j.start().wantFailure("step counts is new", "before offset 1", "`partial: true`")
	j.edit(countingRows("table: true, partial: true"))
	j.drain()
	j.wantResults("all=1")
}

func TestChangesWithoutAnyKeyAreCopiedAndNotCounted(t *testing.T) {
	j := newJob(t, 1, countingRows("unwrap: debezium"))
	j.create("rows", 1, nil)
	j.produce(j.client, &kgo.Record{Topic: j.topic("rows"), Value: []byte(`{"op":"c","after":{"v":1}}`)})
	j.start().wantFailure("no sampled record of the source rows has a Kafka key", "step counts")
	j.edit(copyingRows("unwrap: debezium"))
	j.drain()
	j.wantValues(`{"v":1}`) // which a compacted sink would refuse
}
