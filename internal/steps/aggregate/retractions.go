package aggregate

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// An aggregate of events has the same state whether it emits upserts or retractions. For retractions its store has a
// publisher, which takes the place of the window operator's own set of changes.

// WithModes implements step.Adaptive.
func (a *aggregate) WithModes(m step.Modes) step.Step {
	b := *a
	b.retracts = m.Out == step.Retractions
	if m.In == step.Retractions {
		b.takesRows = true
		return ofRows{&b}
	}
	return &b
}

// updater is a window operator that can emit updates.
type updater interface {
	// current returns the result under a key of the operator's choosing, or nil. It is valid until the next use of the operator.
	current(key []byte) (group []byte, r *result)
}

// remember is called before a result changes.
func (s *store) remember(op updater, key []byte) {
	if !s.publisher.changed.Has(key) {
		group, r := op.current(key)
		s.fail(s.publisher.remember(key, group, r))
	}
}

// publish is never called for a result that has gone, since that is emitted early.
func (s *store) publish(op updater, key, note []byte) {
	group, r := op.current(key)
	if r != nil && s.err == nil {
		_, s.err = s.publisher.replace(group, note, r, r.time)
	}
}

// publishEarly emits the change of a result whose state is about to be deleted, if it has one.
func (s *store) publishEarly(op updater, key []byte) {
	if note, ok := s.publisher.changed.Note(key); ok {
		s.publish(op, key, note)
		s.publisher.changed.Remove(key)
	}
}

// splitWindowKey reads a key that has a window's number behind its group and tag.
func splitWindowKey(key []byte) (group []byte, number int64) {
	at := len(key) - timeBytes
	return key[:at-1], record.ReadTime(key[at:])
}

// retractingReceiver is the receiver of an aggregate of events that emits retractions.
type retractingReceiver struct {
	*receiver
	updater updater
}

// EndEpoch implements step.EpochEnder.
func (r retractingReceiver) EndEpoch() (done bool, err error) {
	r.err = nil
	return r.publisher.changed.Drain(func(key, note []byte) error {
		r.publish(r.updater, key, note)
		return r.err
	})
}

func (r retractingReceiver) Flush() error {
	r.publisher.changed.Save()
	return nil
}

// Replay emits the result of a running aggregate's entry again, as an insertion.
func (r *receiver) Replay(key, _, _ []byte) (next []byte, err error) {
	k, isRunning := r.operator.(*running)
	if key == nil || !isRunning {
		return nil, nil
	}
	if rest, err := r.out.group.Read(key); err != nil || len(rest) > 0 {
		return nil, err
	}
	r.err = nil
	_, now := k.current(key)
	switch {
	case now == nil:
		return nil, r.err
	case r.publisher != nil:
		return nil, r.publisher.send(key, now, record.Change{Number: 1})
	}
	built, err := r.out.build(key, now)
	if err == nil && built.isRow() {
		r.out.deliver(record.Change{Number: 1}, nil)
	}
	return nil, err
}
