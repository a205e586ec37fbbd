package race

import (
	"context"
	"path/filepath"

	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

const (
	flinkProject = "bench/flink"
	// Results and offsets are committed only at a checkpoint, so a longer interval saves CPU time and adds wall time.
	flinkCheckpoints = "1s"
)

func buildFlink(ctx context.Context, _ options) ([]setup, error) {
	start := func(j job) (*harness.Process, error) {
		return suite.StartJava(flinkProject, j.dir, "flink.Main", j.query, j.name, j.brokers,
			"execution.checkpointing.interval="+flinkCheckpoints, "execution.checkpointing.dir=file://"+filepath.Join(j.dir, "checkpoints"))
	}
	return []setup{{label: "checkpoint " + flinkCheckpoints, start: start}}, suite.BuildJava(ctx, flinkProject)
}
