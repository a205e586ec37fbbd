package steptest

import "github.com/weirstream/weir/statestore"

// State is a step.State that counts what is asked of it.
type State struct {
	// Work counts every call, and every entry that a scan visits. MostWork is the most in one Receive or Fire.
	Work, MostWork int
	Scans          int

	shard     *statestore.Shard
	watermark int64
	closing   bool
	value     []byte // of the timer that is firing
}

func (s *State) call(do func() error) error {
	before := s.Work
	err := do()
	s.MostWork = max(s.MostWork, s.Work-before)
	return err
}

func (s *State) counted() *statestore.Shard {
	s.Work++
	return s.shard
}

// Get implements step.State.
func (s *State) Get(key []byte) []byte { return s.counted().Get(key) }

// Put implements step.State.
func (s *State) Put(key, value []byte) { s.counted().Put(key, value) }

// Delete implements step.State.
func (s *State) Delete(key []byte) { s.counted().Delete(key) }

// SetTimer implements step.State.
func (s *State) SetTimer(deadline int64, key []byte) { s.counted().SetTimer(deadline, key) }

// PutTimer implements step.State.
func (s *State) PutTimer(deadline int64, key, value []byte) {
	s.counted().PutTimer(deadline, key, value)
}

// GetTimer implements step.State.
func (s *State) GetTimer(deadline int64, key []byte) []byte {
	return s.counted().GetTimer(deadline, key)
}

// TimerValue implements step.State.
func (s *State) TimerValue() []byte { return s.value }

// NextTimer implements step.State.
func (s *State) NextTimer() (deadline int64, key []byte, ok bool) { return s.shard.NextTimer() }

// TakeTimer implements step.State.
func (s *State) TakeTimer() []byte { return s.counted().TakeTimer() }

// ScanTimers implements step.Stored.
func (s *State) ScanTimers(deadline int64, key []byte, visit func(deadline int64, key, value []byte) bool) {
	s.counted().ScanTimers(deadline, key, func(t statestore.Item) bool { return visit(t.Deadline, t.Key, t.Value) })
}

// ClearTimer implements step.State.
func (s *State) ClearTimer(deadline int64, key []byte) { s.counted().ClearTimer(deadline, key) }

// Watermark implements step.State.
func (s *State) Watermark() int64 { return s.watermark }

// Closing implements step.State.
func (s *State) Closing() bool { return s.closing }

// Scan implements step.State.
func (s *State) Scan(prefix, from []byte, visit func(key, value []byte) bool) {
	s.Scans++
	s.counted().Scan(prefix, from, func(key, value []byte) bool {
		s.Work++
		return visit(key, value)
	})
}

// Entries returns how many there are.
func (s *State) Entries() (n int) {
	s.shard.Scan(nil, nil, func(_, _ []byte) bool {
		n++
		return true
	})
	return n
}
