package check

import (
	"slices"

	"github.com/weirstream/weir/internal/diag"
)

// sorter walks from each step to its inputs, depth first.
type sorter struct {
	report  *diag.List
	path    []input       // the inputs that are being followed
	depth   map[*part]int // where a step's input stands in path, while it is open
	done    map[*part]bool
	ordered []*part
}

// order returns the steps, each after those that it reads and otherwise as in the file. It reports cycles.
func (c *checker) order() []*part {
	s := sorter{report: c.report, depth: map[*part]int{}, done: map[*part]bool{}}
	for _, pt := range c.steps {
		s.visit(pt)
	}
	return s.ordered
}

func (s *sorter) visit(pt *part) {
	if pt.Node == nil || s.done[pt] {
		return
	}
	if start, open := s.depth[pt]; open {
		s.reportCycle(s.path[start:])
		return
	}
	s.depth[pt] = len(s.path)
	for _, in := range pt.allInputs() {
		s.path = append(s.path, in)
		s.visit(in.part)
		s.path = s.path[:len(s.path)-1]
	}
	s.done[pt] = true
	s.ordered = append(s.ordered, pt)
}

// reportCycle points at a from that was written. There is one, since a default only ever leads backwards.
func (s *sorter) reportCycle(cycle []input) {
	at := cycle[slices.IndexFunc(cycle, func(in input) bool { return in.written })].at
	if len(cycle) == 1 {
		s.report.Errorf(at, "%s reads itself, which is a cycle; name another source or step", cycle[0].part.Label)
		return
	}
	if s.report.Full() {
		return
	}
	var labels []string
	for _, in := range slices.Backward(cycle) {
		labels = append(labels, in.part.Label)
	}
	s.report.Errorf(at, "%s read each other in a cycle; let one of them read something else", diag.Join(labels, "and"))
}
