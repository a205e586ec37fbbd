package processor

import (
	"strings"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/filetest"
	"github.com/weirstream/weir/topology"
)

// TestResult is the outcome of one entry of a file's tests.
type TestResult struct {
	Name string
	// Line is where the test starts in the file.
	Line int
	// Diff is empty if the test passed. Otherwise it tells a reader what went wrong, in lines that each end in a newline.
	Diff string
}

// Test runs the tests in a plan's file, each from empty state, with no broker and no waiting.
func Test(plan *topology.Plan) []TestResult {
	g := graph.Sealed(*plan).Open()
	var results []TestResult
	for _, test := range g.Tests {
		result := TestResult{Name: test.Name, Line: test.Line}
		if lines := filetest.Run(g, test); len(lines) > 0 {
			result.Diff = strings.Join(lines, "\n") + "\n"
		}
		results = append(results, result)
	}
	return results
}
