// Command bench runs weir's benchmarks, one for each subcommand. docs/internals/benchmarks.md gives their methods. They
// see every engine only from outside, through internal/harness, and import no other package of weir.
package main

import (
	"os"

	"github.com/weirstream/weir/bench/internal/autoscale"
	"github.com/weirstream/weir/bench/internal/large"
	"github.com/weirstream/weir/bench/internal/latency"
	"github.com/weirstream/weir/bench/internal/limits"
	"github.com/weirstream/weir/bench/internal/optimiser"
	"github.com/weirstream/weir/bench/internal/race"
	"github.com/weirstream/weir/bench/internal/scale"
	"github.com/weirstream/weir/bench/internal/soak"
	"github.com/weirstream/weir/bench/internal/suite"
)

func main() {
	os.Exit(suite.Main(os.Args[1:], race.Command(),
		latency.Command(), scale.Command(), autoscale.Command(), limits.Command(), large.Command(), optimiser.Command(), soak.Command()))
}
