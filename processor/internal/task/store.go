package task

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/watermark"
	"github.com/weirstream/weir/statestore"
)

// The task's own entries in a step's state, under a slot that no key has.
var (
	watermarkKey   = []byte{0xff, 0xff, 'w'}
	progressPrefix = []byte{0xff, 0xff, 'p'}
	partKey        = []byte{0xff, 0xff, 'r'} // its part in resharding
	waitingPrefix  = []byte{0xff, 0xff, 'q'} // rows that wait for their state
	movesKey       = []byte{0xff, 0xff, 'm'} // the label of progress and part: graph.Stored.Moves
	expiryKey      = []byte{0xff, 0xff, 'e'} // the label of timers: step.Traits.Expiry
)

// One turn fires at most so many timers, and stops once it has written so many bytes, so that a transaction stays
// short however many windows close at once.
const (
	timersPerTurn = 2048
	bytesPerTurn  = 8 << 20
)

// bytesPerTimer is how much of a timer's value counts as one more timer of the turn.
const bytesPerTimer = 64

// store runs a keyed step on its state. Where the step needs no shuffle, it is also the sender's step.Shuffle.
type store struct {
	*statestore.Shard
	storeTime
	at        *binding
	node      *graph.Node
	receiver  step.Receiver
	sender    step.Sender // nil behind a shuffle
	keys      *keyCheck   // nil unless the step relies on keyed_by
	watermark int64
	least     int64  // that a reshard has it go on to
	logged    int64  // the watermark as state has it
	early     bool   // the timer that is firing is not due
	value     []byte // of that timer
	fired     int    // timers in this turn
	slotless  bool   // all its timers are hidden, so looking for the next would read them all
	key       []byte
	// newReceiver is for a rebuild that has cleared the state.
	newReceiver func() step.Receiver
}

func newStore(at *binding, node *graph.Node, shard *statestore.Shard) (s *store, err error) {
	s = &store{Shard: shard, at: at, node: node, watermark: record.NoTime, least: record.NoTime}
	if stored := shard.Get(watermarkKey); len(stored) == 8 {
		s.watermark = record.ReadTime(stored)
	} else if stored != nil {
		err = s.damage(codec.ErrBroken)
	}
	s.logged = s.watermark
	if at.segment.Source != nil {
		s.keys = at.newKeyCheck(node.ID, at.partition)
	}
	return s, cmp.Or(err, s.checkLabels())
}

func (s *store) Watermark() int64 { return s.watermark }

func (s *store) Closing() bool { return s.early }

func (s *store) TimerValue() []byte { return s.value }

// TakeTimer counts a large value as several timers, since it may stand for many results.
func (s *store) TakeTimer() []byte {
	value := s.Shard.TakeTimer()
	s.fired += 1 + len(value)/bytesPerTimer
	return value
}

func (s *store) SetTimer(deadline int64, key []byte) { s.PutTimer(deadline, key, []byte{}) }

// PutTimer has the task take no further input until a timer that is already due has fired.
func (s *store) PutTimer(deadline int64, key, value []byte) {
	s.Shard.PutTimer(deadline, key, value)
	if deadline == step.Now {
		s.at.firing.Store(true)
	}
}

func (s *store) Floor() int64 { return s.watermark }

func (s *store) Send(key, row []byte) { s.at.fail(s.damage(s.receive(key, row))) }

func (s *store) SendTraced(key, row []byte, r *record.Record) {
	if err := s.receive(key, row); errors.Is(err, step.ErrLate) {
		s.at.reject(r, fault{step: s.node.ID, reason: step.Late, err: s.at.lateAtStep(s.node, err)})
	} else {
		s.at.fail(s.damage(err))
	}
}

func (s *store) receive(key, row []byte) error {
	if s.keys != nil {
		s.checkKey(key)
	}
	s.key = append(binary.BigEndian.AppendUint16(s.key[:0], shuffle.Slot(key)), key...)
	return s.receiver.Receive(s.key, row)
}

// advance fires the timers up to a watermark, or with closing all that close windows. It returns the watermark that
// the step can pass on, and whether it got through them.
func (s *store) advance(to int64, closing bool) (passed int64, done bool) {
	t := s.at.stage
	traits := &s.node.Traits
	if s.sender != nil {
		s.sender.Flush()
	}
	if closing && traits.Expiry != "" { // nothing older is to come, so neither grace nor a quiet partition keeps a key
		to = max(to, t.Watermarks.seen.Latest)
	}
	passed = to
	done = true
	if traits.Timed {
		s.watermark = max(s.watermark, to)
		passed, done = s.fire(closing && traits.Windowed)
		if passed != record.NoTime {
			passed -= traits.Lag
		}
	} else if traits.Yields {
		_, done = s.fire(false)
	}
	if closing && done && traits.Windowed && t.Watermarks.seen.Latest != record.NoTime {
		// Every shard shuts the same windows, whether or not it had them open.
		s.watermark = max(s.watermark, t.Watermarks.seen.Latest+traits.Span)
	}
	return passed, done
}

// flush has the step emit what it holds back until an epoch or a batch ends. The argument says whether all its due
// timers have fired. The result is true if they have, and the step has no more to emit for the end of the epoch.
func (s *store) flush(w *flushBarrier, fired bool) (done bool) {
	done = fired
	ends := w.endOfEpoch && fired && !w.firing && !s.at.rebuild.holds(s.node)
	if ender, ok := s.receiver.(step.EpochEnder); ok && ends {
		var err error
		done, err = ender.EndEpoch()
		s.at.fail(s.damage(err))
	}
	if w.endOfBatch || ends && done {
		s.at.fail(s.damage(s.receiver.Flush()))
	}
	return done
}

func (s *store) fire(closing bool) (passed int64, done bool) {
	t := s.at.stage
	defer func() {
		s.early = false
		s.value = nil
	}()
	for s.fired = 0; !t.failed.Load() && !s.slotless; {
		deadline, key, ok := s.NextTimer()
		if !ok {
			break
		}
		if deadline > s.watermark && !closing {
			if t.Watermarks.seen.Idle && s.node.Traits.Windowed {
				t.Warnings.waiting(s.node.ID)
			}
			break
		}
		if s.fired >= timersPerTurn || s.fired > 0 && t.turnOver() {
			return max(deadline, step.Now+1) - 1, false
		}
		s.early = closing && deadline > watermark.Delayed(t.Watermarks.seen.Watermark, s.delay)
		s.watermark = max(s.watermark, deadline) // a window that is closed early is closed for good
		s.value = s.TakeTimer()
		t.fail(s.damage(s.receiver.Fire(deadline, key)))
	}
	return s.watermark, true
}

func (s *store) logChanges() {
	if s.watermark != s.logged {
		s.Put(watermarkKey, record.AppendTime(nil, s.watermark))
		s.logged = s.watermark
	}
	t := s.at.stage
	topic := t.Topics[t.Graph.ChangelogTopic(s.node)].Index
	m := &record.Message{Timestamp: t.now}
	log := func(key, value []byte) {
		m.Key = key
		m.Value = value
		t.write(topic, t.partition, m)
	}
	if t.Resharding.UnderWay() {
		t.Resharding.mover.logAndSendChanges(s, log)
	} else {
		s.Changes(log)
	}
}

func (s *store) damage(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use the state of %s from %s, partition %d: %w; only weir may write to that topic",
		s.node.ID, s.at.Graph.ChangelogTopic(s.node), s.at.partition, s.at.Warnings.stopping(err))
}
