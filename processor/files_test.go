package processor_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/processor"
)

// wantRefusal wants both `weir check --brokers` and `weir run` to fail with all the phrases.
func (j *job) wantRefusal(phrases ...string) {
	j.Helper()
	_, err := processor.CheckDeployment(j.Context(), j.plan, j.config)
	for _, phrase := range phrases {
		phrase = strings.ReplaceAll(phrase, "NAME", j.name)
		if err == nil || !strings.Contains(err.Error(), phrase) {
			j.Fatalf("the check returned %v, want an error with %q", err, phrase)
		}
	}
	j.start().wantFailure(phrases...)
}

func TestAnotherJobWithTheSameNameIsRefusedAndAnEditIsShown(t *testing.T) {
	j := newJob(t, 2, copying)
	j.create("other", 1, nil)
	first := j.start()
	j.send(0, `1`)
	j.awaitCommit()
	j.moveElsewhere()
	j.edit(strings.Replace(copying, "NAME.in", "NAME.other", 1))
	j.wantRefusal("shares no source", "another `name`")
	elsewhere := strings.Replace(copying, "NAME.out", "NAME.elsewhere", 1)
	j.edit(elsewhere)
	j.wantRefusal("shares no sink", "stop every instance")
	topics, err := j.admin.ListTopics(t.Context())
	j.must(err)
	if slices.Contains(topics.Names(), j.topic("elsewhere")) {
		t.Error("the refused file's sink was created")
	}

	j.edit(copying + "steps: [{filter: 'true'}]\n")
	second := j.start()
	j.await("the status to show two files", func() bool {
		status, err := processor.Inspect(t.Context(), j.plan, j.config)
		j.must(err)
		return status.State == "running" && status.FilesDiffer && status.Instances[0].File != status.Instances[1].File
	})
	first.stop()
	second.stop()

	j.edit(elsewhere)
	j.send(0, `2`)
	j.drain()
	if records := j.read("elsewhere"); len(records) != 1 || string(records[0].Value) != "2" {
		t.Errorf("after a stop, the new sink has %v", records)
	}
}
