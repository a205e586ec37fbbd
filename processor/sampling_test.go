package processor_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/processor"
)

func summing(field string) string {
	return strings.Replace(totals, "count()", "sum("+field+")", 1)
}

func (j *job) deleteFirstInput() {
	var below kadm.Offsets
	below.AddOffset(j.topic("in"), 0, 1, -1)
	answers, err := j.admin.DeleteRecords(j.Context(), below)
	j.must(errors.Join(err, answers.Error()))
}

func TestMisspeltFieldStopsTheRunBeforeAnythingIsWritten(t *testing.T) {
	j := newJob(t, 2, summing("amounnt"))
	j.send(1, `{"k":"a","t":1700000000000,"amount":2}`)
	if _, err := processor.CheckDeployment(t.Context(), j.plan, j.config); err == nil || !strings.Contains(err.Error(), `"amount"`) {
		t.Errorf("check gives %v", err)
	}
	j.startToEnd().wantFailure(`"amounnt"`, `"amount"`, "rare_fields")
	if made := j.offsets(j.admin.ListEndOffsets, "meta"); len(made) > 0 {
		t.Error("the meta topic was made")
	}
	j.edit(summing("amount"))
	j.drain()
	j.wantResults("a=2")
}

func TestSourceThatIsEmptyAtTheStartIsSampledWhenRecordsCome(t *testing.T) {
	j := newJob(t, 1, summing("amounnt"))
	in := j.start()
	j.awaitCommit()
	j.send(0, `{"k":"a","t":1700000000000,"amount":2}`)
	in.wantFailure(`"amounnt"`, "state_version")
	j.edit(strings.Replace(summing("amount"), "id: counts", "id: counts\n    state_version: 2", 1))
	j.drain()
	j.wantResults("a=2")
}

func TestFileThatHasPassedIsNotRefusedWhenTheDataChanges(t *testing.T) {
	j := newJob(t, 1, summing("amount"))
	j.send(0, `{"k":"a","t":1700000000000,"amount":2}`)
	j.drain()
	j.deleteFirstInput()
	j.send(0, `{"k":"a","t":1700000000000,"amounts":3}`)
	j.drain()
	j.wantResults("a=2")
}

func TestNewestRecordsAreSampledToo(t *testing.T) {
	j := newJob(t, 1, summing("amount"))
	j.send(0, times(5000, `{"k":"a","t":1700000000000,"Amount":1}`)...)
	j.send(0, `{"k":"a","t":1700000000000,"amount":2}`)
	j.drain()
	j.wantResults("a=2")
}

func TestUntrueKeyedByStopsTheRun(t *testing.T) {
	const event = `{"k":"card-4111","t":1700000000000}`
	j := newJob(t, 2, counting("keyed_by: k", ""))
	j.send(0, event)
	in := j.start()
	j.awaitResult("card-4111=1")
	j.send(1, event)
	in.wantFailure("keyed_by", "partitions 0 and 1", "weir reset")
	j.wantResults("card-4111=1")
	j.wantLogged("4111", 0)

	j.must(processor.Reset(t.Context(), j.plan, j.config, processor.ResetOptions{}))
	j.startToEnd().wantFailure("remove keyed_by")
	j.edit(totals)
	j.drain()
	j.wantResults("card-4111=2")
}

const failingBehindAShuffle = `
sources:
  in: {topic: NAME.in, time: t, grace: 0s, idle_after: never}
steps:
  - drop_fields: [card]
  - {id: once, dedupe: {by: id, within: 1h}}
  - select: {id: id, unit: 1 / qty}
sinks:
  - topic: NAME.out
`

func TestDeadLettersFromBehindAShuffleHoldTheOriginals(t *testing.T) {
	j := newJob(t, 2, failingBehindAShuffle)
	want := map[string]string{}
	for partition := range int32(2) {
		var values []string
		for offset := range 3000 {
			value := fmt.Sprintf(`{"id": "%d/%d", "t": 1700000000000, "qty": %d, "card": "4111"}`, partition, offset, offset%7)
			values = append(values, value)
			if offset%7 == 0 {
				want[fmt.Sprint(partition, "/", offset)] = value
			}
		}
		j.send(partition, values...)
	}
	j.drain()
	got := j.read(letters)
	for _, r := range got {
		if position := header(r, "weir-partition") + "/" + header(r, "weir-offset"); string(r.Value) != want[position] {
			t.Fatalf("the dead letter for %s holds %s", position, r.Value)
		}
	}
	if len(got) != len(want) {
		t.Errorf("%d dead letters, want %d", len(got), len(want))
	}
}

func TestDeadLetterSaysWhenTheSourceHasLostItsOriginal(t *testing.T) {
	j := newJob(t, 1, `
sources:
  in: {topic: NAME.in, time: t, grace: 0s, idle_after: never}
steps:
  - drop_fields: [card]
  - {id: m, match: {by: k, within: 1m, sequence: [{as: a, when: 1 / qty > 0}, {as: b, when: true}]}}
sinks:
  - topic: NAME.out
`)
	j.send(0, `{"k":1,"t":1700000000000,"qty":0,"card":"1"}`, `{"k":1,"t":1700000000000,"qty":0,"card":"2"}`)
	j.drain()
	j.deleteFirstInput()
	j.finish()
	j.wantLetters(`eval {"k":1,"t":1700000000000,"qty":0}`, `eval {"k":1,"t":1700000000000,"qty":0,"card":"2"}`)
	for i, r := range j.read(letters) {
		if partial := header(r, "weir-partial") == "true"; partial != (i == 0) {
			t.Errorf("dead letter %d has the headers %v", i, r.Headers)
		}
	}
}
