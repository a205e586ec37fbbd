// Command bench runs weir's benchmarks, one for each subcommand. docs/internals/benchmarks.md gives their methods. They
// see every engine only from outside, through internal/harness, and import no other package of weir.
package main

import (
	"os"

	"github.com/weirstream/weir/bench/autoscale"
	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/bench/latency"
	"github.com/weirstream/weir/bench/limits"
	"github.com/weirstream/weir/bench/optimiser"
	"github.com/weirstream/weir/bench/race"
	"github.com/weirstream/weir/bench/scale"
	"github.com/weirstream/weir/bench/soak"
)

func main() {
	os.Exit(suite.Main(os.Args[1:], race.Command(),
		latency.Command(), scale.Command(), autoscale.Command(), limits.Command(), optimiser.Command(), soak.Command()))
}
