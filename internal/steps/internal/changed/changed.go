// Package changed remembers which keys of a step have changed in the open epoch, for a step.EpochEnder.
package changed

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/keyset"
)

// prefix is that of the keys that are saved in state. No key has its slot, so a reshard would not move them, but there
// are none between epochs.
var prefix = []byte{0xff, 0xff, 'c'}

const (
	// maxMemory is the size of keys and notes past which they are moved to state.
	maxMemory = 4 << 20
	// keyBytes is about how much memory a key takes beyond itself and its note.
	keyBytes = 24 + keyset.KeyBytes
	// pageKeys is how many saved keys are read back at a time.
	pageKeys = 256
	// keysPerCall bounds a Drain whose results are combined, and so write nothing.
	keysPerCall = 16 << 10
	// checkEvery is the number of keys between two looks at whether the turn is over.
	checkEvery = 16
	// filterBits is the size of Keys.filter.
	filterBits = 1 << 18
)

// Keys holds each changed key with a note, which is usually its result as it was last emitted. They are in memory, and
// go to state only if a batch ends before the epoch does.
type Keys struct {
	state    step.State
	turnOver func() bool
	buffer   *step.Buffer

	keys    keyset.Set
	notes   []byte
	places  []notePlace // by key
	drained int         // keys that have been visited

	saved    bool   // state may have keys
	from     []byte // the least of those, or less
	stateKey []byte
	// filter has a bit for the hash of each saved key, so that most others are not looked for in state. It is empty while
	// state has keys that an earlier Keys saved.
	filter []uint64
}

// notePlace is where a key's note lies in notes.
type notePlace struct {
	start, end int
	removed    bool
}

// New returns the keys that a step's state has.
func New(env *step.Env, state step.State) *Keys {
	k := &Keys{state: state, turnOver: env.TurnOver, buffer: env.NewBuffer()}
	state.Scan(prefix, nil, func(_, _ []byte) bool {
		k.saved = true
		return false
	})
	return k
}

// Has reports whether a key has been added, and not yet drained.
func (k *Keys) Has(key []byte) bool {
	_, ok := k.Note(key)
	return ok
}

// Note returns the note of a key that it Has, which is valid until the next call.
func (k *Keys) Note(key []byte) (note []byte, ok bool) {
	if k.drained > 0 {
		k.Save()
	}
	if n, found := k.keys.Find(key); found && !k.places[n].removed {
		return k.note(n), true
	}
	if k.mayBeSaved(key) {
		note = k.state.Get(k.savedKey(key))
	}
	return note, note != nil
}

// Remove forgets a key, whose change has been emitted before the end of the epoch.
func (k *Keys) Remove(key []byte) {
	if n, found := k.keys.Find(key); found && !k.places[n].removed {
		k.places[n].removed = true
	} else if k.mayBeSaved(key) {
		k.state.Delete(k.savedKey(key))
	}
}

// Add copies a key and its note, unless it Has the key. The first note of an epoch thus stays.
func (k *Keys) Add(key, note []byte) {
	if !k.Has(key) {
		k.AddNew(key, note)
	}
}

// AddNew is Add for a key that the caller has just found it not to have, or has removed.
func (k *Keys) AddNew(key, note []byte) {
	k.add(key, note)
	held := k.keys.Bytes() + len(k.notes)
	if k.buffer.Full(held+keyBytes*k.keys.Len()) || held > maxMemory {
		k.Save()
	}
}

func (k *Keys) add(key, note []byte) {
	n, fresh := k.keys.Add(key)
	if fresh {
		k.places = append(k.places, notePlace{})
	}
	k.places[n] = notePlace{start: len(k.notes), end: len(k.notes) + len(note)}
	k.notes = append(k.notes, note...)
}

func (k *Keys) note(n int) []byte {
	at := k.places[n]
	return k.notes[at.start:at.end:at.end]
}

func (k *Keys) savedKey(key []byte) []byte {
	k.stateKey = append(append(k.stateKey[:0], prefix...), key...)
	return k.stateKey
}

// Save moves the keys to state. A Receiver calls it from Flush.
func (k *Keys) Save() {
	for n := k.drained; n < k.keys.Len(); n++ {
		if k.places[n].removed {
			continue
		}
		k.state.Put(k.savedKey(k.keys.Key(n)), append([]byte{}, k.note(n)...))
		k.markSaved(k.keys.Key(n))
		if bytes.Compare(k.keys.Key(n), k.from) < 0 {
			k.from = append(k.from[:0], k.keys.Key(n)...)
		}
	}
	k.clear()
}

func (k *Keys) markSaved(key []byte) {
	if !k.saved {
		k.saved = true
		k.filter = append(k.filter[:0], make([]uint64, filterBits/64)...)
	}
	if len(k.filter) > 0 {
		bit := xxhash.Sum64(key) % filterBits
		k.filter[bit/64] |= 1 << (bit % 64)
	}
}

func (k *Keys) mayBeSaved(key []byte) bool {
	if !k.saved || len(k.filter) == 0 {
		return k.saved
	}
	bit := xxhash.Sum64(key) % filterBits
	return k.filter[bit/64]&(1<<(bit%64)) != 0
}

func (k *Keys) clear() {
	k.keys.Clear()
	k.notes = k.notes[:0]
	k.places = k.places[:0]
	k.drained = 0
	if k.buffer.Shrink() {
		k.keys = keyset.Set{}
		k.notes = nil
		k.places = nil
	}
}

// Drain visits and removes keys until there are none, which it reports, or the turn is over. visit may use the state
// in any way, but must not call k.
func (k *Keys) Drain(visit func(key, note []byte) error) (done bool, err error) {
	for visited := 1; ; visited++ {
		if k.drained == k.keys.Len() && !k.load() {
			return true, nil
		}
		if visited > keysPerCall || visited%checkEvery == 0 && k.turnOver() {
			return false, nil
		}
		k.drained++
		if k.places[k.drained-1].removed {
			continue
		}
		if err := visit(k.keys.Key(k.drained-1), k.note(k.drained-1)); err != nil {
			return false, err
		}
	}
}

// load moves a page of keys from state to memory, and reports whether there were any.
func (k *Keys) load() bool {
	k.clear()
	if !k.saved {
		return false
	}
	k.state.Scan(prefix, k.from, func(key, note []byte) bool {
		k.add(key[len(prefix):], note)
		k.state.Delete(key)
		return k.keys.Len() < pageKeys && len(k.notes) < maxMemory
	})
	k.saved = k.keys.Len() > 0
	k.from = k.from[:0]
	if k.saved {
		k.from = append(k.from, k.keys.Key(k.keys.Len()-1)...)
	}
	return k.saved
}
