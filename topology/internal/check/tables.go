package check

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
)

// checkTables checks the options of updating sources against the steps that read them.
func (c *checker) checkTables() {
	for _, pt := range c.sources {
		s := pt.Source
		if pt.IsTable() && !c.readBySteps(pt) {
			for _, option := range pt.ForSteps {
				c.report.Warnf(option.At, "`%s` has no effect on a table that only lookups read; remove it", option.Name)
			}
		}
		if pt.IsTable() || !s.Updates() || s.Start == graph.Earliest || s.Partial { // a table's `start` has been checked
			continue
		}
		if reader := c.firstToAccumulate(pt); reader != nil {
			c.report.Errorf(pt.StartAt, "%s is not read from its start, so %s would lack the rows that have not changed since; "+
				"remove `start`, or accept that with partial: true", pt.Label, reader.Label)
		}
	}
}

// readsAny reports whether the part takes records from any of some others, and does not just look them up.
func (pt *part) readsAny(others []*part) bool {
	inputs := pt.inputs
	if pt.with != nil && !pt.Node.Traits.With.Table {
		inputs = pt.allInputs()
	}
	return slices.ContainsFunc(inputs, func(in input) bool { return slices.Contains(others, in.part) })
}

func (c *checker) readBySteps(source *part) bool {
	return slices.ContainsFunc(slices.Concat(c.steps, c.sinks), func(pt *part) bool { return pt.readsAny([]*part{source}) })
}

// firstToAccumulate returns the first step that keeps state made from a source's rows, or nil.
func (c *checker) firstToAccumulate(source *part) *part {
	reached := []*part{source}
	for _, pt := range c.ordered {
		switch {
		case pt.Unknown || pt.Node.Traits.EndsUpdates || !pt.readsAny(reached):
		case pt.Node.Accumulates():
			return pt
		default:
			reached = append(reached, pt)
		}
	}
	return nil
}
