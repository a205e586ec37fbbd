package suite

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// recorder is a benchmark that keeps what it was called with.
type recorder struct {
	runs int
	args []string
}

func (r *recorder) AddFlags(flags *pflag.FlagSet)   { flags.IntVar(&r.runs, "runs", 3, "") }
func (r *recorder) Run(context.Context, *Env) error { return nil }

func (r *recorder) Validate(flags *pflag.FlagSet) error {
	r.args = flags.Args()
	return nil
}

func parseCall(call string) (Command, *Env, error) {
	return parse(strings.Fields(call), []Command{
		{Name: "race", Arguments: "queries", Benchmark: &recorder{}},
		{Name: "soak", Benchmark: &recorder{}},
	})
}

func TestTheFirstArgumentChoosesTheBenchmark(t *testing.T) {
	for _, c := range []struct {
		call, name string
		runs       int
		args       []string
	}{
		{"", "race", 3, nil},
		{"q5 q7", "race", 3, []string{"q5", "q7"}},
		{"--runs 1 q5", "race", 1, []string{"q5"}},
		{"race q5", "race", 3, []string{"q5"}},
		{"soak --runs 2", "soak", 2, nil},
	} {
		command, _, err := parseCall(c.call)
		if err != nil {
			t.Fatalf("%q: %v", c.call, err)
		}
		got := command.Benchmark.(*recorder)
		if command.Name != c.name || got.runs != c.runs || !slices.Equal(got.args, c.args) {
			t.Errorf("%q runs %s with %+v", c.call, command.Name, got)
		}
	}
}

func TestWrongCallsAreRefused(t *testing.T) {
	for call, want := range map[string]string{
		"soak q5":      `"q5" is not a flag`,
		"soak --rnus1": "unknown flag",
	} {
		if _, _, err := parseCall(call); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", call, err, want)
		}
	}
}

func TestAGivenBinaryIsFoundFromTheCheckoutAndNotRebuilt(t *testing.T) {
	_, env, err := parseCall("soak --weir other/weir")
	if err != nil {
		t.Fatal(err)
	}
	if err := env.BuildWeir(t.Context()); err != nil {
		t.Fatal(err)
	}
	if want, _ := filepath.Abs("other/weir"); env.WeirBinary != want {
		t.Errorf("the binary is %s, want %s", env.WeirBinary, want)
	}
}
