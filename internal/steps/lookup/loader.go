package lookup

import (
	"cmp"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// Copy is where an instance keeps a global table. Each store is released before it is asked for again.
type Copy interface {
	// Rows returns the store that has a key's rows, for Find.
	Rows(key []byte) Lease
	// Index returns the store of the table's index.
	Index() Lease
}

// Lease is a Store that is locked until it is released.
type Lease interface {
	Store
	Release() error
}

// Find appends what step.Global's Row does.
func Find(rows Store, dst, key []byte) []byte {
	if stored := rows.Get(key); len(stored) > step.OriginBytes {
		dst = append(dst, stored[1+step.OriginBytes:]...)
	}
	return dst
}

// AnyKey returns the key of some row, or nil.
func AnyKey(rows Store) (found []byte) {
	rows.Scan(nil, nil, func(key, _ []byte) bool {
		found = append(found, key...) // a key's newest row sorts before its others
		return false
	})
	return found
}

// Loader keeps a Copy up to date. It runs the code of a sharded table, with function calls in place of the shuffles.
type Loader struct {
	stores Copy
	writer tableWriter
	rows   tableRows
	// These two are nil unless the table has an index.
	sender   step.Sender
	receiver *indexReceiver

	key []byte
	err error
}

// NewLoader returns the Loader of a Copy. c is nil for a table without an index. Of env it needs Fields, Reads
// and Fail.
func NewLoader(stores Copy, c *IndexConfig, env step.Env) *Loader {
	l := &Loader{stores: stores}
	l.writer = tableWriter{env: &env, send: l.store}
	if c != nil {
		env.Outputs = []step.Emit{l.writer.change}
		l.sender = index{*c}.Sender(env, localShuffle{l})
		l.receiver = index{*c}.receiver(env, nil)
	}
	return l
}

// Apply takes a change of the table, whose $key is its Kafka key.
func (l *Loader) Apply(r *record.Record) error {
	if l.sender == nil {
		l.writer.upsert(r)
		return l.err
	}
	l.sender.Record(r)
	l.writer.flush()
	return l.err
}

func (l *Loader) store(key, row []byte) {
	rows := l.stores.Rows(key)
	err := l.rows.apply(rows, key, row)
	l.err = cmp.Or(l.err, rows.Release(), err)
}

// localShuffle takes rows to the Loader's index. Its slots let a truncate release the store between parts of the table.
type localShuffle struct{ *Loader }

const localSlots = 256

func (s localShuffle) Send(key, row []byte) { s.receive(xxhash.Sum64(key)%localSlots, key, row) }

func (s localShuffle) SendToEverySlot(row []byte) {
	for slot := range uint64(localSlots) {
		s.receive(slot, nil, row)
	}
}

func (s localShuffle) receive(slot uint64, key, row []byte) {
	s.key = append(append(s.key[:0], 0, byte(slot)), key...)
	state := s.stores.Index()
	s.receiver.state = state
	err := s.receiver.Receive(s.key, row)
	s.err = cmp.Or(s.err, state.Release(), err)
}

func (localShuffle) Floor() int64 { return record.NoTime }

func (s localShuffle) SendTraced(key, row []byte, _ *record.Record) { s.Send(key, row) }
