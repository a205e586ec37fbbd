package runtime

import (
	"log/slog"
	"time"

	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/memory"
	"github.com/weirstream/weir/processor/internal/interval"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/registry"
)

// Config is how the instance runs. The fields without a comment are those of processor.Config, which has checked them.
type Config struct {
	// Access is how to reach the brokers.
	Access cluster.Access
	// OpenRegistry returns a client of the schema registry, or nil where the graph needs none.
	OpenRegistry func(*graph.Graph) (*registry.Client, error)
	// Batching bounds the batch interval, and FixedInterval says that the user has chosen it.
	Batching      interval.Settings
	FixedInterval bool
	// Stages bounds the pipelines. Its Cores is not used.
	Stages fuse.Limits

	Logger            *slog.Logger
	Memory            int64
	NoOptimize        bool
	BusyPercent       int
	Standbys          int
	GroupTimeout      time.Duration
	ShutdownTimeout   time.Duration
	ReplicationFactor int
	ScaleCooldown     time.Duration
	AutoReshard       int
	UntilEnd          bool
	CloseWindows      bool
	SkipMissingInput  bool
}

func (c Config) stageLimits(freeCores int) fuse.Limits {
	limits := c.Stages
	limits.Cores = freeCores
	return limits
}

func (c Config) budget() memory.Budget { return memory.Divide(c.Memory) }

// skewBudget is the size on disk at which a step's state has about filled its cache, where it takes about twice that.
func (c Config) skewBudget() int64 { return c.budget().State * 3 / 10 }

// scalePeriod is the time between two readings of the group. A busy task commits at least once in it.
func (c Config) scalePeriod() time.Duration {
	return max(min(c.ScaleCooldown/15, 10*time.Second), 2*c.Batching.Max)
}
