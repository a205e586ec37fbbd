package steptest

// HeuristicCheck is a step.HeuristicCheck that keeps what it is told.
type HeuristicCheck struct {
	Signs   int
	Details []string
	Cleared bool
}

// Sign implements step.HeuristicCheck.
func (s *HeuristicCheck) Sign() bool {
	s.Signs++
	return !s.Cleared
}

// Detail implements step.HeuristicCheck.
func (s *HeuristicCheck) Detail(name, value string) { s.Details = append(s.Details, name+"="+value) }

// Clear implements step.HeuristicCheck.
func (s *HeuristicCheck) Clear() { s.Cleared = true }
