package cmd

import (
	"math"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirstream/weir/cmd/internal/progress"
	"github.com/weirstream/weir/cmd/internal/settings"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology/operator"
)

const minMemory = 64 << 20

func newRun(logs *logSettings, operators []operator.Definition) *cobra.Command {
	config := processor.DefaultConfig()
	var profile string
	var server *httpSettings
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a topology against a Kafka cluster",
		Long: `Run a topology against a Kafka cluster. Instances that run the same file share the work.

SIGINT or SIGTERM stops the instance gracefully. A second signal ends it at once.`,
		Example: "  weir run topology.yaml --brokers kafka-1:9092,kafka-2:9092 --state-dir /var/lib/weir",
		Args:    oneTopology,
		RunE: func(command *cobra.Command, args []string) error {
			if err := config.Check(); err != nil {
				return err
			}
			display := progress.New(command.ErrOrStderr())
			config.Logger = logs.logger(display)
			plan, err := load(args[0], operators, config.Logger)
			if err != nil {
				return err
			}
			if err := graph.Sealed(*plan).Open().NeedsRegistry(); err != nil && config.Registry.URL == "" {
				return err
			}
			tuneGC(config.Memory)
			ctx, stopServing, err := server.serve(untilSignal(command.Context()), logsIn(config), config.Logger)
			if err != nil {
				return err
			}
			defer stopServing()
			return display.While(progress.Of(live.From(ctx)), func() error {
				return profiled(profile, func() error { return failed(processor.Run(ctx, plan, config)) })
			})
		},
	}
	addCluster(command, &config)
	addRunFlags(command.Flags(), &config)
	server = addHTTPFlags(command.Flags())
	command.Flags().StringVar(&profile, "cpu-profile", "", "write a CPU profile of the whole run to `FILE`, for go tool pprof")
	return command
}

func addRunFlags(flags *pflag.FlagSet, c *processor.Config) {
	flags.StringVar(&c.StateDir, "state-dir", c.StateDir, "`DIR` for the local copy of state; empty keeps it in memory")
	flags.StringVar(&c.Instance, "instance", c.Instance, "this instance's `ID`, unique among those running (default: kept in the state directory)")

	addBatchFlags(flags, c)
	flags.Var(settings.Size(&c.Memory, minMemory), "memory", "the most memory that the process takes, for a `SIZE` of 128MiB or more")
	addNoOptimize(flags, &c.NoOptimize)
	flags.Var(settings.Int(&c.BusyPercent, 1, 100), "busy-percent", "a core that other work keeps `PERCENT` busy is not free for pipelines")
	addStageFlags(flags, &c.StageRatio, &c.MinStages, &c.MaxStages)

	flags.Var(settings.Int(&c.Standbys, 0, math.MaxInt16), "standbys", "keep a copy of each task's state on `N` further instances")
	flags.Var(settings.Duration(&c.GroupTimeout, time.Second), "group-timeout", "`DURATION` of silence after which others take an instance's tasks")
	flags.Var(settings.Duration(&c.ShutdownTimeout, 0), "shutdown-timeout", "longest `DURATION` that a stopping instance waits for others to take over")
	flags.Var(settings.Int(&c.ReplicationFactor, 0, math.MaxInt16), "replication-factor", "`N` replicas for the topics that weir creates (default: as many as the sources have)")

	flags.Var(settings.Duration(&c.ScaleCooldown, time.Second), "scale-cooldown", "`DURATION` for which fewer instances must be enough before /v1/scale asks for fewer")
	flags.Var(settings.Int(&c.AutoReshard, 0, graph.MostShards), "auto-reshard", "add shards when the load needs them, up to `MAX` (default: never)")

	flags.BoolVar(&c.UntilEnd, "until-end", c.UntilEnd, "exit once the input that was there at the start has reached the sinks")
	flags.BoolVar(&c.CloseWindows, "close-windows", c.CloseWindows, "with --until-end, close every open window before exiting; they never reopen")
	flags.BoolVar(&c.SkipMissingInput, "skip-missing-input", c.SkipMissingInput, "go on when input was deleted unread, truncated or recreated")
}

func addBatchFlags(flags *pflag.FlagSet, c *processor.Config) {
	b := &c.Batching
	flags.Var(settings.AutoOr(&c.BatchInterval, time.Millisecond), "batch-interval", "`DURATION` from one transaction to the next, or auto to follow the load")
	flags.Var(settings.Duration(&b.Min, time.Millisecond), "batch-min", "least `DURATION` that auto chooses")
	flags.Var(settings.Duration(&b.Max, time.Millisecond), "batch-max", "greatest `DURATION` that auto chooses")
	flags.Var(settings.Float(&b.Utilization, 0, 1), "batch-utilization", "`SHARE` of an interval that its batch should take")
	flags.Var(settings.Float(&b.Shrink, 0, 1), "batch-shrink", "`FACTOR` that shortens the interval after a batch that kept up")
	flags.Var(settings.Float(&b.Growth, 0.5, 1), "batch-growth", "`BASE` of the interval's growth during warm-up")
	flags.Var(settings.Float(&b.Backoff, 0, 1), "batch-backoff", "`SHARE` that is taken off the interval after an overshoot")
}

func addNoOptimize(flags *pflag.FlagSet, off *bool) {
	flags.BoolVar(off, "no-optimize", *off, "run each step as a stage of its own, without the rewrites that only save work")
}

func addStageFlags(flags *pflag.FlagSet, ratio *float64, least, most *int) {
	flags.Var(settings.Float(ratio, 1, 1000), "stage-ratio", "a pipeline's stage may cost `RATIO` times its costliest step")
	flags.Var(settings.Int(least, 0, math.MaxInt16), "min-stages", "split each task into at least `N` stages, where it has that many steps")
	flags.Var(settings.Int(most, 0, math.MaxInt16), "max-stages", "split no task into more than `N` stages (default: as many as free cores allow)")
}
