package refmodel

import (
	"context"
	"log/slog"

	"github.com/weirstream/weir/processor"
)

// drawStages sets the bounds for one life of an instance, and has its log tell whether pipelines really ran.
func (tr *trial) drawStages(c *processor.Config, dice *generator) {
	c.MinStages = pick(dice, 0, 0, 2, 2, 3, 4, 8)
	c.MaxStages = 0
	if dice.oneIn(2) {
		c.MaxStages = max(c.MinStages, 1) + dice.IntN(2)
	}
	tr.logf("%s starts with min-stages %d, max-stages %d", c.Instance, c.MinStages, c.MaxStages)
	name := "chunks in stages of the optimiser's choice"
	if c.NoOptimize {
		name = "chunks in a stage for each step"
	} else if c.MinStages > 1 {
		name = "chunks in stages of the least number"
	}
	text := slog.NewTextHandler(&tr.log, &slog.HandlerOptions{Level: slog.LevelWarn}).WithAttrs([]slog.Attr{slog.String("instance", c.Instance)})
	c.Logger = slog.New(slog.NewMultiHandler(text, chunkCounter{tr.faults, name}))
}

// chunkCounter adds up the chunks that an instance says, as it stops, have gone between goroutines.
type chunkCounter struct {
	faults *faults
	name   string
}

func (chunkCounter) Enabled(context.Context, slog.Level) bool { return true }
func (c chunkCounter) WithAttrs([]slog.Attr) slog.Handler     { return c }
func (c chunkCounter) WithGroup(string) slog.Handler          { return c }

func (c chunkCounter) Handle(_ context.Context, r slog.Record) error {
	for attr := range r.Attrs {
		if attr.Key == "chunks" {
			c.faults.locked(func() { c.faults.seen[c.name] += int(attr.Value.Int64()) })
		}
	}
	return nil
}
