package task

import (
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/redact"
)

const enoughSigns = 1000

// heuristicCheck implements step.HeuristicCheck. It is judged after enoughSigns, or else with the counts.
type heuristicCheck struct {
	step, message string
	warnings      *Warnings

	mu      sync.Mutex
	signs   int
	details []any // names and keys in turn
	closed  bool
}

func (n *Warnings) heuristicCheck(step, message string) *heuristicCheck {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range n.checks {
		if s.step == step && s.message == message {
			return s
		}
	}
	s := &heuristicCheck{step: step, message: message, warnings: n}
	n.checks = append(n.checks, s)
	return s
}

func (s *heuristicCheck) Sign() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.signs++
	if s.signs >= enoughSigns {
		s.warn()
	}
	return !s.closed
}

func (s *heuristicCheck) Detail(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.details, any(name)) {
		s.details = append(s.details, name, redact.Key(value))
	}
}

func (s *heuristicCheck) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

func (s *heuristicCheck) conclude() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.signs > 0 {
		s.warn()
	}
}

func (s *heuristicCheck) warn() {
	if s.closed {
		return
	}
	args := []any{"step", s.step, "records", s.signs}
	s.warnings.logRedacted(s.message, append(args, s.details...)...)
	s.closed = true
}
