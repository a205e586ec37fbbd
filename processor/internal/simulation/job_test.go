package simulation

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/shop"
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
	// updating says that the job is over changing tables. Its results must then come right without a run to the end.
	updating bool
	// large says that its state is written as tables.
	large bool
}

type jobMaker struct {
	name string
	make func(*world) (job, error)
}

// jobs are what a seed picks from. The shop and large entries are rare, since each costs as much as four fixed jobs over events.
var jobs = slices.Concat(
	commonJobs, []jobMaker{{"orders that move", shopJob}},
	commonJobs, []jobMaker{{"running totals", eventJob(runningTotals)}},
	commonJobs, []jobMaker{{"orders that move", shopJob}},
	commonJobs, []jobMaker{{"large entries", paddedEventJob(largeEntries, largePadding)}},
)

// commonJobs may repeat a line, for weight.
var commonJobs = []jobMaker{
	{"a random topology", randomJob(refmodel.NewCase, false)},
	{"a random topology", randomJob(refmodel.NewCase, false)},
	{"a random topology", randomJob(refmodel.NewCase, false)},
	{"running totals", eventJob(runningTotals)},
	{"chained windows", eventJob(chainedWindows)},
	{"distinct tags", eventJob(distinctTags)},
	{"a random topology over changing tables", randomJob(refmodel.NewChangingCase, true)},
}

// randomJob is a topology of the reference model, and so has any kind of step that the model knows.
func randomJob(newCase func(seed uint64) (*refmodel.Case, error), updating bool) func(*world) (job, error) {
	return func(w *world) (job, error) {
		c, err := newCase(w.dice.Uint64())
		if err != nil {
			return job{}, err
		}
		j := jobOf(w, c)
		j.updating = updating
		return j, nil
	}
}

func jobOf(w *world, c *refmodel.Case) job {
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
	return job{file: c.File, operators: c.Operators, partitions: c.Partitions, outputs: c.Outputs, tables: c.Tables, next: next, check: c.Check}
}

// shopJob moves orders all the time and customers now and then, so most partitions of the customers are idle.
func shopJob(w *world) (job, error) {
	const partitions, orders = 2, 16
	s := shop.New("sim", w.dice.Uint64(), partitions, orders)
	j := job{file: s.File(), partitions: map[string]int32{}, outputs: s.Sinks(), tables: s.Customers(), check: s.Check, updating: true}
	for _, topic := range s.Sources() {
		j.partitions[topic] = partitions
	}
	j.next = func(bool) (records []*kgo.Record) {
		for range 1 + w.dice.IntN(4) {
			records = append(records, s.ChangeOrder())
		}
		if w.dice.IntN(10) == 0 {
			records = append(records, s.ChangeCustomer())
		}
		return records
	}
	return j, nil
}
