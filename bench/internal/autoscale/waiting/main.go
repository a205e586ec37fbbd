// Command waiting is weir with an operator that waits as a call to a service would, for the autoscale benchmark.
package main

import (
	"time"

	"github.com/weirstream/weir/cmd"
	"github.com/weirstream/weir/topology/operator"
)

// wait takes a worker's time and no CPU, so instances on one machine add up as they would on several.
type wait struct{ Millis int }

func (w wait) Process(c operator.Context, r operator.Record) error {
	time.Sleep(time.Duration(w.Millis) * time.Millisecond)
	c.Emit(r)
	return nil
}

func main() {
	cmd.Main(operator.Define("wait", func(w wait) (operator.Operator, error) { return w, nil }))
}
