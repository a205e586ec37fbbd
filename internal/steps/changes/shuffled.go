package changes

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/changed"
)

// shuffled is the form that nets a row's changes in each epoch. Between epochs its state is empty.
type shuffled struct {
	Config
	windowed bool
}

// Shuffled returns the form of a step from New that takes retractions and insertions in any order, and false for any other
// step. windowed says that the rows are results of windows, which their keys do not tell apart.
func Shuffled(s step.Step, windowed bool) (step.Step, bool) {
	p, ok := s.(paired)
	return shuffled{p.Config, windowed}, ok
}

func (s shuffled) Traits() step.Traits {
	t := s.traits()
	t.ByText = true
	t.Stores = true
	t.Definition = "by the row's key"
	return t
}

// The first byte of a row, which goes on with a version.
const (
	changeRow = iota + 1
	eventRow  // of an append-only stream that is merged with the rows
)

type sender struct {
	shuffled
	env            step.Env
	shuffle        step.Shuffle
	key, room, row []byte
}

func (s shuffled) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &sender{shuffled: s, env: env, shuffle: shuffle}
}

func (s *sender) Record(r *record.Record) {
	s.key = appendRowKey(s.key[:0], r)
	if s.windowed {
		s.key = codec.AppendBytes(s.key, r.Place)
	}
	if len(s.key) > step.MaxKeyBytes {
		s.env.Fail(r, step.TooLarge, fmt.Errorf("the key has %d bytes, and the limit is %d", len(s.key), step.MaxKeyBytes))
		return
	}
	tag := byte(changeRow)
	if !r.IsUpdate() {
		tag = eventRow
	}
	var v version
	s.room, v = newVersion(s.room[:0], r)
	s.row = v.append(append(s.row[:0], tag))
	if len(s.room) > step.MaxRowBytes {
		s.env.Fail(r, step.TooLarge, fmt.Errorf("the record has %d bytes, and this step takes at most %d", len(s.room), step.MaxRowBytes))
		return
	}
	s.shuffle.Send(s.key, s.row)
}

func (*sender) Flush() {}

// hashBytes is the length of a value's hash. A row's key has the list of those of its versions, and each version is
// stored under the key and the hash.
const hashBytes = 8

type receiver struct {
	emitter
	state    step.State
	changed  *changed.Keys
	versions []version

	name, hashes, value []byte // scratch
}

func (s shuffled) Receiver(env step.Env, state step.State) step.Receiver {
	return &receiver{emitter: newEmitter(s.Config, env), state: state, changed: changed.New(&env, state)}
}

func (c *receiver) Receive(key, row []byte) error {
	if len(row) == 0 || row[0] != changeRow && row[0] != eventRow {
		return codec.ErrBroken
	}
	v, err := readVersion(row[1:])
	if err != nil {
		return err
	}
	if v.weight != 1 && v.weight != -1 {
		return codec.ErrBroken
	}
	if row[0] == eventRow {
		c.versions = append(c.versions[:0], v)
		return c.emit(c.versions)
	}
	return c.add(key, v)
}

func (c *receiver) add(key []byte, v version) error {
	c.hashes = c.hashes[:0]
	if c.changed.Has(key) {
		if err := c.loadHashes(key); err != nil {
			return err
		}
	}
	c.changed.Add(key, nil)
	c.name = binary.BigEndian.AppendUint64(append(c.name[:0], key...), xxhash.Sum64(v.value))
	at := indexOfHash(c.hashes, c.name[len(key):])
	if at < 0 {
		c.hashes = append(c.hashes, c.name[len(key):]...)
	} else {
		earlier, err := readVersion(c.state.Get(c.name))
		if err != nil {
			return err
		}
		v = v.after(earlier)
	}
	if v.weight == 0 {
		c.hashes = slices.Delete(c.hashes, at, at+hashBytes)
		c.state.Delete(c.name)
	} else {
		c.value = v.append(c.value[:0])
		c.state.Put(c.name, c.value)
	}
	c.value = append(append(c.value[:0], formatVersion), c.hashes...)
	c.state.Put(key, c.value)
	return nil
}

func indexOfHash(hashes, hash []byte) int {
	for at := 0; at < len(hashes); at += hashBytes {
		if bytes.HasPrefix(hashes[at:], hash) {
			return at
		}
	}
	return -1
}

func (c *receiver) loadHashes(key []byte) error {
	hashes, err := codec.CutVersion(c.state.Get(key), formatVersion)
	if err == nil && len(hashes)%hashBytes != 0 {
		return codec.ErrBroken
	}
	c.hashes = append(c.hashes[:0], hashes...)
	return err
}

// EndEpoch implements step.EpochEnder.
func (c *receiver) EndEpoch() (done bool, err error) { return c.changed.Drain(c.settle) }

// settle emits a row's net change, and forgets the row.
func (c *receiver) settle(key, _ []byte) error {
	if err := c.loadHashes(key); err != nil {
		return err
	}
	c.versions = c.versions[:0]
	for hash := range slices.Chunk(c.hashes, hashBytes) {
		v, err := readVersion(c.state.Get(c.nameOf(key, hash)))
		if err != nil {
			return err
		}
		c.versions = append(c.versions, v)
	}
	err := c.emit(c.versions)
	for hash := range slices.Chunk(c.hashes, hashBytes) {
		c.state.Delete(c.nameOf(key, hash))
	}
	c.state.Delete(key)
	return err
}

func (c *receiver) nameOf(key, hash []byte) []byte {
	c.name = append(append(c.name[:0], key...), hash...)
	return c.name
}

// Fire is never called, since the step sets no timers.
func (*receiver) Fire(int64, []byte) error { return codec.ErrBroken }

func (c *receiver) Flush() error {
	c.changed.Save()
	return nil
}
