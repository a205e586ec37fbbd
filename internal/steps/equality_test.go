package steps_test

import (
	"testing"
	"time"

	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

func TestJoinKeysAreEqualAtAnyDepthUnlessTheyAreTyped(t *testing.T) {
	for _, c := range []struct {
		from, with   string
		match, typed bool // whether they match, and whether they do in a step with typed keys
	}{
		{`7`, `"7"`, true, true},
		{`7`, `"007"`, false, false},
		{`[7,[true]]`, `["7",["true"]]`, true, false},
		{`{"id":7}`, `{"id":"7"}`, true, false},
		{`{"id":"7"}`, `"{\"id\":\"7\"}"`, true, true},
		{`{"id":"7"}`, `"{\"id\": 7}"`, true, false},
		{`"{a"`, `"{a"`, true, true},
	} {
		for typedKeys, want := range map[bool]bool{false: c.match, true: c.typed} {
			r := steptest.New(t, "{id: j, from: in, join: {with: other, key: k, within: 1s, as: w}}", "other: {}")
			r.TypedKeys = typedKeys
			r.Restart(nil)
			r.Add(1, `{"k":`+c.from+`}`)
			r.AddTo("other", 1, `{"k":`+c.with+`}`)
			if got := r.Close(); (got != "") != want {
				t.Errorf("joining %s with %s, typed keys %v: got %q", c.from, c.with, typedKeys, got)
			}
		}
	}
}

func TestTopRanksEqualKeysTogether(t *testing.T) {
	r := steptest.New(t, "{id: t, top: {by: k, window: {tumbling: 1s}, n: 1, highest: v}}")
	r.Add(1, `{"k":7,"v":1}`)
	r.Add(2, `{"k":"7","v":2}`)
	r.Want(1000, `{"k":"7","v":2,"rank":1}`)
}

func TestAMatchSpansEqualKeysAndHasTheTypesOfItsFirstRecord(t *testing.T) {
	r := steptest.New(t, "{id: m, match: {by: k, within: 1s, sequence: [{as: a, when: v == 1}, {as: b, when: v == 2}]}}")
	r.Add(1, `{"k":"7","v":1}`)
	r.Want(2, "")
	r.Restart(nil)
	r.Add(3, `{"k":7,"v":2}`)
	r.Want(4, `{"k":"7","a":{"k":"7","v":1},"b":{"k":7,"v":2}}`)
}

// alarm emits what its timer is given.
type alarm struct{}

func (alarm) Process(c operator.Context, r operator.Record) error {
	c.SetTimer("alarm", r.Time().Add(time.Second))
	return nil
}

func (alarm) Timer(c operator.Context, _ string, r operator.Record) error {
	c.Emit(r)
	return nil
}

func TestAnOperatorsTimerHasTheTypesOfTheLatestRecord(t *testing.T) {
	definition := operator.Define("alarm", func(struct{}) (operator.Operator, error) { return alarm{}, nil })
	plan, err := topology.Parse("job.yaml", steptest.File("{id: u, use: alarm, by: k}"), definition)
	if err != nil {
		t.Fatal(err)
	}
	r := steptest.Of(t, plan)
	r.Add(1, `{"k":7}`)
	r.Add(2, `{"k":"7"}`)
	r.Restart(nil)
	r.Want(2000, `{"k":"7"}`)
	r.WantNothingKept()
}
