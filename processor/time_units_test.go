package processor_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/topology"
)

// The harness admits small times, as weir dev does, so this test parses its file as weir run does.
func TestSmallTimesNeedAUnit(t *testing.T) {
	t.Parallel()
	start := func(options string) *job {
		j := newJob(t, 1, counting(options, windows))
		var err error
		j.plan, err = topology.Parse("job.yaml", []byte(strings.ReplaceAll("name: NAME\n"+counting(options, windows), "NAME", j.name)))
		j.must(err)
		j.send(0, `{"k":"a","t":1000}`)
		j.finish()
		return j
	}
	refused := start("idle_after: never")
	refused.wantResults()
	refused.wantLetters(`time {"k":"a","t":1000}`)
	start("time_unit: ms").wantResults("a@0=1")
}
