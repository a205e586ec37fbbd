package cmd

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weirstream/weir/cmd/internal/progress"
	"github.com/weirstream/weir/cmd/internal/settings"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

// reshardReport is the time between two lines of progress, where there is no bar.
const reshardReport = 5 * time.Second

func newReshard(logs *logSettings, operators []operator.Definition) *cobra.Command {
	config := processor.DefaultConfig()
	var options processor.ReshardOptions
	command := &cobra.Command{
		Use:   "reshard FILE --shards N",
		Short: "Change the number of shards while the topology runs",
		Long: `Change the number of shards that keyed state is split into, while the topology runs.

It prints what will move, has the running instances move it, and returns when they are done. They go on if this command
is ended; run it again with the same count to wait for them. FILE is the one that they run, and needs no edit.`,
		Example: "  weir reshard topology.yaml --brokers kafka-1:9092 --shards 16",
		Args:    oneTopology,
		RunE: func(command *cobra.Command, args []string) error {
			if options.Shards == 0 {
				return errors.New("give the number of shards to go to, with --shards")
			}
			plan, err := topology.Load(args[0], operators...)
			if err != nil {
				return err
			}
			display := progress.New(command.ErrOrStderr())
			config.Logger = logs.logger(display)
			reporter := &reshardReporter{out: command.OutOrStdout(), progress: display, name: plan.Name(), now: time.Now}
			options.Report = reporter.report
			err = display.While(reporter.bars, func() error { return processor.Reshard(untilSignal(command.Context()), plan, config, options) })
			if err != nil {
				return failed(err)
			}
			return failed(reporter.finish(options.DryRun))
		},
	}
	addCluster(command, &config)
	command.Flags().Var(settings.Int(&options.Shards, 1, graph.MostShards), "shards", fmt.Sprintf("go to `N` shards, from 1 to %d", graph.MostShards))
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "print what would move, and change nothing")
	return command
}

// reshardReporter prints the cost and the outcome as results, and between them the progress.
type reshardReporter struct {
	out, progress   io.Writer
	name            string
	now             func() time.Time
	last            processor.Resharding
	began, reported time.Time

	// The display asks for the bar on a goroutine of its own, and only on a terminal.
	bar   atomic.Pointer[progress.Bar]
	drawn atomic.Bool
}

func (t *reshardReporter) bars() []progress.Bar {
	t.drawn.Store(true)
	if bar := t.bar.Load(); bar != nil {
		return []progress.Bar{*bar}
	}
	return nil
}

func (t *reshardReporter) report(r processor.Resharding) {
	was := t.last
	t.last = r
	if t.began.IsZero() {
		t.began = t.now()
		t.reported = t.began
		t.cost(r)
		return
	}
	if r.Stalled && !was.Stalled {
		fmt.Fprintln(t.progress, "no instance is running; the reshard goes on when one starts")
	}
	for i, move := range r.Moves {
		if move.Done && !was.Moves[i].Done {
			fmt.Fprintf(t.progress, "%s: moved, %s sent\n", stepsOf(move), size(move.Sent))
		}
	}
	bar := reshardBar(r)
	t.bar.Store(&bar)
	if bar.Note != "" && !t.drawn.Load() && !r.Stalled && t.now().Sub(t.reported) >= reshardReport {
		t.reported = t.now()
		fmt.Fprintln(t.progress, bar.Note)
	}
}

// reshardBar gives each segment the same length, since a small one takes as many rounds as a large one.
func reshardBar(r processor.Resharding) progress.Bar {
	bar := progress.Bar{Name: "resharding", Total: int64(r.Slots * len(r.Moves))}
	for _, move := range r.Moves {
		if !move.Done {
			bar.Done += int64(move.SlotsSent)
			bar.Note = fmt.Sprintf("%s: %d%% of slots, %s sent", stepsOf(move), 100*move.SlotsSent/r.Slots, size(move.Sent))
			if move.Waiting > 0 {
				bar.Note += ", rows waiting: " + humanize.Comma(move.Waiting)
			}
			break
		}
		bar.Done += int64(r.Slots)
	}
	return bar
}

func stepsOf(move processor.SegmentMove) string { return strings.Join(move.Steps, ", ") }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func (t *reshardReporter) cost(r processor.Resharding) {
	if r.From == r.To {
		return
	}
	var total int64
	var lines, already string
	for _, move := range r.Moves {
		if move.Done {
			lines += fmt.Sprintf("  %s: moved already\n", stepsOf(move))
		} else {
			total += move.Bytes
			lines += fmt.Sprintf("  %s: about %s\n", stepsOf(move), size(move.Bytes))
		}
	}
	for _, step := range r.Staying {
		lines += fmt.Sprintf("  %s: stays, since under keyed_by its state follows its source's partitions\n", step)
	}
	if r.UnderWay {
		already = ", already under way"
	}
	fmt.Fprintf(t.out, "%s, from %d to %s%s: %d of %d slots move (%.1f%%), with about %d bytes of state on disk\n%s",
		t.name, r.From, shardCount(r.To), already, r.Slots, graph.Slots, 100*float64(r.Slots)/graph.Slots, total, lines)
}

func shardCount(n int) string {
	if n == 1 {
		return "1 shard"
	}
	return fmt.Sprint(n, " shards")
}

func (t *reshardReporter) finish(dryRun bool) (err error) {
	switch r := t.last; {
	case r.From == r.To:
		_, err = fmt.Fprintf(t.out, "%s has %s already, so nothing moves\n", t.name, shardCount(r.To))
	case dryRun:
		_, err = fmt.Fprintln(t.out, "dry run: nothing is changed")
	default:
		_, err = fmt.Fprintf(t.out, "%s has %s now, after %v\n", t.name, shardCount(r.To), t.now().Sub(t.began).Round(100*time.Millisecond))
	}
	return err
}
