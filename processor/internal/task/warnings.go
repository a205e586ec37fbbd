package task

import (
	"log/slog"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/graph"
)

// tombstones is counted beside the reasons for dead letters.
const tombstones = "tombstone"

type count struct {
	step, what string
	sink       bool
	n          int64
}

// tally counts the records that did not go on. It has few entries.
type tally []count

// add counts one record, and reports whether it is the first of its kind.
func (t *tally) add(step, what string) bool { return t.addCount(count{step: step, what: what, n: 1}) }

func (t *tally) addCount(c count) (first bool) {
	for i := range *t {
		if known := &(*t)[i]; known.step == c.step && known.what == c.what && known.sink == c.sink {
			known.n += c.n
			return false
		}
	}
	*t = append(*t, c)
	return true
}

// Warnings tells the user, once each, of what is likely a mistake, and keeps count of the records that did not go on.
// It is safe for concurrent use.
type Warnings struct {
	graph *graph.Graph
	log   *slog.Logger

	mu     sync.Mutex
	said   map[[2]string]bool
	counts tally // since the last Summarise
	checks []*heuristicCheck
}

// NewWarnings returns the Warnings for all tasks of a graph.
func NewWarnings(g *graph.Graph, log *slog.Logger) *Warnings {
	return &Warnings{graph: g, log: log, said: map[[2]string]bool{}}
}

func (n *Warnings) once(subject, topic string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	first := !n.said[[2]string{subject, topic}]
	n.said[[2]string{subject, topic}] = true
	return first
}

func (n *Warnings) rejected(f fault, where string) {
	fate := "a record goes to " + n.graph.DeadLetterTopic()
	if n.graph.OnError == graph.Skip {
		fate = "a record is skipped"
	}
	if n.once(f.step, string(f.reason)) {
		n.logRedacted(fate+"; more like it are only counted", "step", f.step, "reason", f.reason, "record", where, "error", f.err)
	}
}

func (n *Warnings) warn(step, message string, args ...any) {
	if n.once(step, message) {
		n.logRedacted(message, append([]any{"step", step}, args...)...)
	}
}

func (n *Warnings) waiting(step string) {
	advances := slices.ContainsFunc(n.graph.Sources, func(s *graph.Source) bool { return s.Advance })
	if !advances && n.once(step, "waiting") {
		n.log.Info("results wait: the input is idle, and only a later record closes a window; "+
			"set `when_idle: advance` on the source to close them by the clock", "step", step)
	}
}

// count adds a task's committed counts.
func (n *Warnings) count(t tally) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range t {
		n.counts.addCount(c)
	}
}

// Summarise logs the counts since it was last called, and judges the heuristic checks that have had few records.
func (n *Warnings) Summarise() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.counts {
		switch {
		case c.n == 0:
		case c.what == tombstones:
			n.log.Info("tombstones were skipped", "step", c.step, "records", c.n)
		case n.graph.OnError == graph.Skip:
			n.log.Warn("records were skipped", "step", c.step, "reason", c.what, "records", c.n)
		default:
			n.log.Warn("records became dead letters", "step", c.step, "reason", c.what, "records", c.n)
		}
	}
	n.counts = nil
	for _, s := range n.checks {
		s.conclude()
	}
}
