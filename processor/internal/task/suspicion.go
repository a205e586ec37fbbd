package task

import (
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/redact"
)

const enoughSigns = 1000

// suspicion implements step.Suspicion. It is judged after enoughSigns, or else with the counts.
type suspicion struct {
	step, message string
	notices       *Notices

	mu      sync.Mutex
	signs   int
	details []any // names and keys in turn
	closed  bool
}

func (n *Notices) suspect(step, message string) *suspicion {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range n.suspicions {
		if s.step == step && s.message == message {
			return s
		}
	}
	s := &suspicion{step: step, message: message, notices: n}
	n.suspicions = append(n.suspicions, s)
	return s
}

func (s *suspicion) Sign() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.signs++; s.signs >= enoughSigns {
		s.warn()
	}
	return !s.closed
}

func (s *suspicion) Detail(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.details, any(name)) {
		s.details = append(s.details, name, redact.Key(value))
	}
}

func (s *suspicion) Dispel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

func (s *suspicion) conclude() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.signs > 0 {
		s.warn()
	}
}

func (s *suspicion) warn() {
	if s.closed {
		return
	}
	args := []any{"step", s.step, "records", s.signs}
	s.notices.logRedacted(s.message, append(args, s.details...)...)
	s.closed = true
}
