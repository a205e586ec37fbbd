package cmd

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/processor"
)

func TestStatusShowsWhichFileEachInstanceRuns(t *testing.T) {
	var out strings.Builder
	status := &processor.Status{FilesDiffer: true, Instances: []processor.InstanceStatus{{ID: "a", File: "0a1b"}, {ID: "b"}}}
	if err := printStatus(&out, status); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"the instances run different files", "a (file 0a1b)", "b (file unknown)"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
}

func TestARestoreWithNoRateYetIsGivenNoTimeLeft(t *testing.T) {
	got := describeCopies([]processor.CopyStatus{
		{Role: "restoring", Instance: "a"},
		{Role: "warming", Instance: "b", Percent: 40, SecondsLeft: 90},
		{Role: "standby", Instance: "c", Ready: true},
	})
	if want := "restoring on a (0%), warming on b (40%, 1m30s left), standby on c"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBatchIntervalIsDescribedInPlainWords(t *testing.T) {
	for want, in := range map[string]processor.InstanceStatus{
		"-":                       {},
		"10 ms (starting)":        {BatchIntervalMS: 10, BatchPhase: "warm-up", BatchReason: "held: the batch was cut short"},
		"50 ms (fixed)":           {BatchIntervalMS: 50, BatchPhase: "fixed"},
		"20 ms (steady: kept up)": {BatchIntervalMS: 20, BatchPhase: "steady", BatchReason: "kept up"},
	} {
		if got := describeBatchInterval(in); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
