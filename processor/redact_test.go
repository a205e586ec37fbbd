package processor_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

func TestAnOperatorsOwnWordsDoNotReachTheExitError(t *testing.T) {
	const file = `
name: app
on_error: stop
sources: {in: {}}
steps: [{use: op}]
sinks: [{topic: out}]
tests: [{name: fails, given: [{value: {user: lovelace}}], expect: []}]`
	for want, op := range map[string]operator.Func{
		`operator op: *** (*errors.errorString)`: func(_ operator.Context, r operator.Record) error {
			user, _ := r.Text("user")
			return fmt.Errorf("no account for %s", user)
		},
		`operator op: panic at redact_test.go:`: func(_ operator.Context, r operator.Record) error {
			user, _ := r.Text("user")
			panic(user)
		},
	} {
		definition := operator.Define("op", func(struct{}) (operator.Operator, error) { return op, nil })
		plan, err := topology.Parse("app.yaml", []byte(file), definition)
		if err != nil {
			t.Fatal(err)
		}
		got := processor.Test(plan)[0].Diff
		if !strings.Contains(got, want) || strings.Contains(got, "lovelace") {
			t.Errorf("got %s, want %s and no user", got, want)
		}
	}
}
