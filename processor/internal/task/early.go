package task

import (
	"log/slog"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
)

// earlyRecords is how many of a source's records are looked at for signs of a mistake.
const earlyRecords = 1000

// early watches the first records of a source.
type early struct {
	source *graph.Source
	log    *slog.Logger

	mu      sync.Mutex
	records int
	absent  []*record.Field
	done    bool
}

// inspect reports whether it wants further records.
func (e *early) inspect(r *record.Record) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.done || r.Tombstone {
		return !e.done
	}
	if len(e.absent) > 0 {
		members := r.Decoded().Members()
		for name, _, ok := members.Next(r.Arena); ok; name, _, ok = members.Next(r.Arena) {
			e.absent = slices.DeleteFunc(e.absent, func(f *record.Field) bool { return f.Name == name })
		}
	}
	if e.records++; e.records == earlyRecords {
		e.warn()
	}
	return !e.done
}

func (e *early) conclude() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.done && e.records > 0 {
		e.warn()
	}
}

func (e *early) warn() {
	e.done = true
	for _, f := range e.absent {
		e.log.Warn("a field that the topology reads is absent from all early records, so it is null; check its spelling and letter case",
			"source", e.source.Name, "field", f.Name, "records", e.records)
	}
}
