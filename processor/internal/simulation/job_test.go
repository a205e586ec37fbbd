package simulation

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/processor/internal/refmodel"
	"github.com/weirstream/weir/topology/operator"
)

// job is a topology, its input and the check of its results. Input records name their partitions.
type job struct {
	file      []byte
	operators []operator.Definition
	// partitions has the count for each source and table. Each of the outputs gets one.
	partitions map[string]int32
	outputs    []string
	// tables is written before the first instance starts.
	tables []*kgo.Record
	// next returns a few records, about ten times a second. With last it returns all that are left.
	next func(last bool) []*kgo.Record
	// check is given the committed records of all outputs, each topic in order, once the windows are closed.
	check func(committed []*kgo.Record) error
}

// jobs are what a seed picks from. A line may be repeated, for weight.
var jobs = []struct {
	name string
	make func(*world) (job, error)
}{
	{"a random topology", randomJob},
	{"a random topology", randomJob},
	{"a random topology", randomJob},
	{"running totals", eventJob(runningTotals)},
	{"chained windows", eventJob(chainedWindows)},
	{"distinct tags", eventJob(distinctTags)},
}

// randomJob is a topology of the reference model, and so has any kind of step that the model knows.
func randomJob(w *world) (job, error) {
	c, err := refmodel.NewCase(w.dice.Uint64())
	if err != nil {
		return job{}, err
	}
	left := slices.Clone(c.Input)
	next := func(last bool) []*kgo.Record {
		count := len(left)
		if !last {
			count = min(count, 1+w.dice.IntN(1+len(c.Input)/25))
		}
		taken := left[:count]
		left = left[count:]
		return taken
	}
	return job{file: c.File, operators: c.Operators, partitions: c.Partitions, outputs: c.Outputs, tables: c.Tables, next: next, check: c.Check}, nil
}
