package processor_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/topology"
)

// runSmallTime runs a record whose time is 1000. The harness admits small times, so the file is parsed again as weir run does.
func runSmallTime(t *testing.T, options string) *job {
	t.Helper()
	file := counting(options, windows)
	j := newJob(t, 1, file)
	var err error
	j.plan, err = topology.Parse("job.yaml", []byte(strings.ReplaceAll("name: NAME\n"+file, "NAME", j.name)))
	j.must(err)
	j.send(0, `{"k":"a","t":1000}`)
	j.finish()
	return j
}

func TestSmallTimeIsADeadLetter(t *testing.T) {
	j := runSmallTime(t, "idle_after: never")
	j.wantResults()
	j.wantLetters(`time {"k":"a","t":1000}`)
}

func TestSmallTimeIsReadInTheSourcesUnit(t *testing.T) {
	runSmallTime(t, "time_unit: s").wantResults("a@1000=1")
}
