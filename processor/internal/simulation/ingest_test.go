package simulation

import (
	"context"
	"log/slog"
	"time"
)

// largeEntries has so much state that restores and flushes write tables.
var largeEntries = eventTopology{`
  - {id: tagged, from: events, select: {k: tag, id: id, padding: padding}}
  - {id: totals, from: tagged, aggregate: {by: k, fields: {n: count(), total: sum(id) + len(first(padding)) - 16384}}}
`, []sink{{name: "totals", want: totalsByTag, fold: latestTotals}}}

const largePadding = 16384

func totalsByTag(events []event) []string {
	var tagged []event
	for _, e := range events {
		tagged = append(tagged, event{id: e.id, key: e.tag})
	}
	return totals(tagged)
}

var ingestFault = fault{"crash in an ingest", (*world).crashInIngest}

// crashInIngest replaces an instance by one with an empty disk. It kills that in its first ingest, when Pebble has linked
// a table and not yet recorded it, and starts another on what is left.
func (w *world) crashInIngest(ctx context.Context) bool {
	w.crash(ctx, false)
	in := w.staying[len(w.staying)-1]
	left := make(chan string, 1)
	in.onIngest = func() {
		in.onIngest = nil
		w.log.Info("CRASH IN INGEST", "process", in.name)
		w.remove(in)
		in.kill()
		left <- in.copyDisk()
	}
	select {
	case disk := <-left:
		w.staying = append(w.staying, w.start(ctx, disk, false))
		return true
	case <-time.After(5 * groupTimeout):
		in.onIngest = nil
		return false
	}
}

// ingestWatcher is an instance's log, which is the only place where the middle of an ingest shows.
type ingestWatcher struct {
	slog.Handler
	in *instance
}

func (h ingestWatcher) Enabled(ctx context.Context, level slog.Level) bool {
	return h.in.onIngest != nil || h.Handler.Enabled(ctx, level)
}

func (h ingestWatcher) Handle(ctx context.Context, r slog.Record) error {
	r.Attrs(func(attr slog.Attr) bool {
		if attr.Key == "ingested_table" && h.in.onIngest != nil {
			h.in.onIngest()
		}
		return true
	})
	if !h.Handler.Enabled(ctx, r.Level) {
		return nil
	}
	return h.Handler.Handle(ctx, r)
}
