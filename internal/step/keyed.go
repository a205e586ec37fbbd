package step

import (
	"errors"

	"github.com/weirstream/weir/internal/record"
)

// Limits on what a keyed step sends and stores. A record that would pass one is a too_large dead letter.
const (
	MaxKeyBytes = 64 << 10
	MaxRowBytes = 4 << 20
)

// ErrLate is what Receive returns for a row whose time has passed.
var ErrLate = errors.New("its window had already been closed")

// Keyed is a step with state. It runs in two halves: a Sender wherever its input is, and a Receiver in the task that
// owns the key. Rows, in an encoding of the step's own, pass between them through a shuffle, or by a function call
// where the input is already partitioned by the key.
type Keyed interface {
	Step
	Sender(Env, Shuffle) Sender
	Receiver(Env, State) Receiver
}

// Sender evaluates keys, judges lateness and turns records into rows.
type Sender interface {
	Record(*record.Record)
	// Flush sends whatever is held back. It is called before the batch ends.
	Flush()
}

// Shuffle takes rows to the task that owns their key. It copies what it is given.
type Shuffle interface {
	// Send sends a row that cannot be late.
	Send(key, row []byte)
	// Floor returns the greatest watermark that a receiver may have reached without waiting for this task, which
	// happens once the task has been idle. A row that a watermark of Floor would make late goes by SendTraced.
	Floor() int64
	// SendTraced sends a row that the receiver may find late. The row must stand for r alone, and travels with all that
	// r's dead letter would need.
	SendTraced(key, row []byte, r *record.Record)
}

// Receiver keeps the state of one shard. An error other than ErrLate means damaged data, and stops the instance.
type Receiver interface {
	// Receive takes a row. key is the slot that the sender's key hashes to, in SlotBytes bytes, and then that key. Every
	// state key and timer for the row must start with all of it, so that a reshard can move a slot as one range.
	Receive(key, row []byte) error
	// Fire is called once for each timer, in order, when the watermark reaches its deadline, unless an earlier call has
	// taken it with State.TakeTimer. Nothing that it emits may be earlier than the deadline less 1 ms and Traits.Lag.
	Fire(deadline int64, key []byte) error
	// Flush emits whatever is emitted once per batch.
	Flush() error
}

// Rearmer is a Receiver that can set its timers anew after an edit has changed its Traits.Expiry, such as a ttl.
type Rearmer interface {
	// Rearm is given the first state key of each slot, once the step has an Expiry that its state was not kept under. It
	// is called for all slots in one turn, so it leaves the work to a timer at Now. The timers that were set before stay.
	Rearm(first []byte) error
}

// Now is the deadline of a timer that fires before any other, whatever the watermark. Work too large for one call goes
// on in such timers, over as many transactions as it takes. Further rows may be received in between.
const Now = record.NoTime

// SlotBytes is the length of the slot that starts a state key.
const SlotBytes = 2

// State is the durable state of one step on one shard. It copies what it is given; what it returns is valid until
// that key is next written.
type State interface {
	// Get returns nil where there is no entry.
	Get(key []byte) []byte
	Put(key, value []byte)
	Delete(key []byte)
	// Scan visits, in order, the entries whose keys start with prefix and go on with from or more, until visit returns
	// false. visit may get, put and delete, but not scan, and what it is given is valid only until it returns.
	Scan(prefix, from []byte, visit func(key, value []byte) bool)
	// SetTimer sets a timer with an empty value. Setting it twice is the same as once.
	SetTimer(deadline int64, key []byte)
	// PutTimer sets a timer with a value. Timers are stored in the order in which they fire, so that is the cheapest place
	// for what is last needed at a known time: it comes with the timer, where an entry would have to be read and deleted.
	PutTimer(deadline int64, key, value []byte)
	// GetTimer returns nil for a timer that is not set. A value stays valid until the timer is set again.
	GetTimer(deadline int64, key []byte) []byte
	ClearTimer(deadline int64, key []byte)
	// TimerValue returns the value of the timer that is firing, which is no longer set.
	TimerValue() []byte
	// NextTimer returns the timer that would fire next. If that has the deadline of the one that is firing, TakeTimer may
	// then clear it and return its value, so that one call of Fire does the work of several timers.
	NextTimer() (deadline int64, key []byte, ok bool)
	TakeTimer() []byte
	// Closing reports whether the timer that is firing is not yet due, and fires only because every window is closed.
	Closing() bool
	// Watermark returns the step's watermark, which never falls.
	Watermark() int64
}
