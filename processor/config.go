package processor

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/interval"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/runtime"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// Config is how one instance runs. Start from DefaultConfig. Errors name a setting by its flag of `weir run`.
//
// Inspect, Reshard, Reset and CheckDeployment use only Brokers, TLS, SASL, AllowPlaintextCredentials and Logger.
type Config struct {
	// Brokers are the host:port addresses that the cluster is first reached at.
	Brokers []string
	// TLS, unless nil, is used for every connection to a broker. An empty ServerName stands for each broker's own host.
	TLS *tls.Config `json:"-"`
	// SASL is the login to the brokers.
	SASL SASL
	// Registry is the schema registry, if there is one.
	Registry Registry
	// AllowPlaintextCredentials lets a PLAIN password, an OAUTHBEARER token or the registry's login go without TLS to a
	// host other than loopback. Anyone on the network between can then read them.
	AllowPlaintextCredentials bool
	// StateDir holds a folder for each topology, with its local copy of state and the instance's id. Losing it costs
	// a restore and nothing else. Empty keeps state in memory.
	StateDir string
	// Instance is the id that places this instance on the ring. Empty takes the one in the state directory, which is
	// made up at first start. No two running instances may share one.
	Instance string

	// BatchInterval fixes the time from one transaction to the next. Shorter means earlier results and more work per
	// record. Zero has the instance find the shortest that keeps up with its load, by Batching.
	BatchInterval time.Duration
	// Batching stays as DefaultConfig has it where BatchInterval is fixed.
	Batching Batching
	// Memory is the budget of the whole process, in bytes. State beyond it is read from disk. Run sizes its caches and buffers by
	// it, and shrinks the cache as the heap nears Go's memory limit. Setting that limit is up to the program.
	Memory int64

	// NoOptimize runs each step as a stage of its own, and turns off the rewrites that only save work, such as combining
	// aggregates before a shuffle. Results and state are the same.
	NoOptimize bool
	// BusyPercent is how busy with other work a core must be not to count as free. While an instance has fewer busy
	// tasks than free cores, they run as pipelines of stages.
	BusyPercent int
	// StageRatio is what a pipeline's stage of several steps may cost, as a multiple of the costliest step.
	StageRatio float64
	// MinStages and MaxStages bound the stages of one task. Zero leaves either to the optimiser. More than it would choose
	// cost CPU for each record that goes from one to the next.
	MinStages, MaxStages int

	// Standbys is the number of further instances that keep a copy of each task's state. With none, a crash is
	// followed by a full restore.
	Standbys int
	// GroupTimeout is how long an instance may be silent before the others take its tasks. Brokers refuse less than
	// their group.min.session.timeout.ms, which is 6 s by default.
	GroupTimeout time.Duration
	// ShutdownTimeout is how long a stopping instance waits for others to take over its tasks without a pause.
	ShutdownTimeout time.Duration
	// ReplicationFactor is that of the topics that weir creates. Zero takes the greatest among the sources.
	ReplicationFactor int

	// ScaleCooldown is how long fewer instances must have been enough before the group asks for fewer, and the time in
	// which it plans to clear a lag. Shorter follows the load more closely, and moves state more often.
	ScaleCooldown time.Duration
	// AutoReshard is the most shards that the group reshards itself to when it needs more. Zero leaves that to Reshard.
	// It never lowers the count. Of both settings, those of the group's oldest instance count.
	AutoReshard int

	// UntilEnd makes Run return once all input present at its start is committed through to the sinks.
	UntilEnd bool
	// CloseWindows, with UntilEnd, then also closes every open window, for good.
	CloseWindows bool
	// SkipMissingInput goes on from the oldest record that is left when input was deleted before it was read,
	// from the beginning of a source that was recreated, and from the cut in one that was truncated.
	// Otherwise that stops the instance, since results would silently lack those records.
	SkipMissingInput bool

	// Logger receives the instance's log. Nil discards it.
	Logger *slog.Logger
}

// Batching holds the bounds and constants by which the batch interval follows the load. The manual gives the rules.
type Batching struct {
	// Min and Max bound the interval. A lower Min makes more transactions at light load, which the brokers pay for.
	Min, Max time.Duration
	// Utilization is the share of an interval that its batch should take, above 0 and below Shrink.
	Utilization float64
	// Shrink, below 1, is the factor that shortens an interval after a batch that kept up. The closer it is to
	// Utilization, the less room there is for a burst.
	Shrink float64
	// Growth, from 0.5 to 1, sets the warm-up's steps: the j-th lengthens the interval by the share Growth^j.
	Growth float64
	// Backoff, between 0 and 1, is the share that is taken off an interval which was so long that it fell further behind.
	Backoff float64
}

// DefaultConfig returns the settings that the weir command starts from.
func DefaultConfig() Config {
	return Config{
		Brokers:         []string{"localhost:9092"},
		StateDir:        "weir-state",
		Batching:        Batching(interval.Defaults()),
		Memory:          256 << 20,
		BusyPercent:     50,
		StageRatio:      fuse.DefaultRatio,
		Standbys:        1,
		GroupTimeout:    6 * time.Second,
		ShutdownTimeout: 25 * time.Second,
		ScaleCooldown:   5 * time.Minute,
	}
}

// maxBatchInterval keeps a batch well inside the transaction's timeout.
const maxBatchInterval = 10 * time.Second

func (c Config) batching() interval.Settings {
	s := interval.Settings(c.Batching)
	s.Min = cmp.Or(c.BatchInterval, s.Min)
	s.Max = cmp.Or(c.BatchInterval, s.Max)
	return s
}

func (c Config) limits() fuse.Limits {
	return fuse.Limits{Ratio: c.StageRatio, Least: c.MinStages, Most: c.MaxStages, Apart: c.NoOptimize}
}

// Check returns what is wrong with the settings, as Run would.
func (c Config) Check() error {
	switch {
	case len(c.Brokers) == 0:
		return errors.New("no brokers are given")
	case c.batching().Max > maxBatchInterval:
		return errors.New("--batch-interval and --batch-max are at most " + maxBatchInterval.String() + ", since a transaction must end well before it times out")
	case c.BatchInterval != 0 && c.Batching != DefaultConfig().Batching:
		return errors.New("--batch-interval is fixed, so the other --batch flags would do nothing; remove them, or set it to auto")
	case c.Memory < 1<<20 || c.GroupTimeout <= 0:
		return errors.New("the memory budget or the group timeout is not set; start from DefaultConfig")
	case c.BusyPercent < 1 || c.BusyPercent > 100:
		return errors.New("the busy percentage must be from 1 to 100; start from DefaultConfig")
	case c.ScaleCooldown < time.Second:
		return errors.New("the scale cool-down must be at least 1s; start from DefaultConfig")
	case c.AutoReshard < 0 || c.AutoReshard > shuffle.MostShards:
		return fmt.Errorf("--auto-reshard must be from 0 to %d, not %d", shuffle.MostShards, c.AutoReshard)
	case c.CloseWindows && !c.UntilEnd:
		return errors.New("--close-windows acts at the end of the input; add --until-end")
	}
	return cmp.Or(c.limits().Check(), c.checkSecurity(), c.batching().Check())
}

func (c Config) logger() *slog.Logger { return cmp.Or(c.Logger, slog.New(slog.DiscardHandler)) }

// openRegistry returns a client of the registry, or nil if the topology needs none or the settings name none.
func (c Config) openRegistry(g *graph.Graph) (*registry.Client, error) {
	if g.NeedsRegistry() == nil || c.Registry.URL == "" {
		return nil, nil
	}
	return registry.New(c.Registry.address(), c.Registry.httpClient(), c.logger())
}

func (c Config) forRuntime() runtime.Config {
	return runtime.Config{
		Logger:            c.Logger,
		Access:            c.access(),
		OpenRegistry:      c.openRegistry,
		Batching:          c.batching(),
		FixedInterval:     c.BatchInterval > 0,
		Stages:            c.limits(),
		NoOptimize:        c.NoOptimize,
		Memory:            c.Memory,
		BusyPercent:       c.BusyPercent,
		Standbys:          c.Standbys,
		GroupTimeout:      c.GroupTimeout,
		ShutdownTimeout:   c.ShutdownTimeout,
		ReplicationFactor: c.ReplicationFactor,
		ScaleCooldown:     c.ScaleCooldown,
		AutoReshard:       c.AutoReshard,
		UntilEnd:          c.UntilEnd,
		CloseWindows:      c.CloseWindows,
		SkipMissingInput:  c.SkipMissingInput,
	}
}
