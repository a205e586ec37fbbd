package use

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// version starts every row and stored value.
const version = 1

// typedHeadVersion starts a head that has a typed key in front of its other contents.
const typedHeadVersion = 2

// What follows a group's key in state. The key alone is its head: the number of held rows, the number for the next
// one, and the timers. Of two timers with one deadline, the operator's sorts first.
const (
	tagTimer = 'a' // and the name
	tagEntry = 'e' // and the name
	tagHeld  = 'h' // and the number
)

type timer struct {
	name     string
	deadline int64
}

// write is a change to an entry: values[from:to], or a deletion where that is empty.
type write struct {
	name     string
	from, to int
}

// group is the state of one key while a row or a timer is handled, with the changes that the operator has asked for.
type group struct {
	state step.State
	key   []byte
	// horizon is how far event time has come for this call, and firing says that the call is a timer's.
	horizon int64
	firing  bool
	damage  error

	head         []byte // as it was read; the names of timers alias it
	typedKey     []byte // of the group's latest record; see step.By.TypedKey
	held, serial uint64
	timers, next []timer // as they are set, and as the operator wants them

	writes  []write
	values  []byte
	scratch []byte
}

func (g *group) open(key []byte) error {
	g.key = append(g.key[:0], key...)
	g.head = append(g.head[:0], g.state.Get(key)...)
	g.held = 0
	g.serial = 0
	g.timers = g.timers[:0]
	g.damage = nil
	g.typedKey = g.typedKey[:0]
	if len(g.head) == 0 {
		return nil
	}
	in := codec.Read(g.head)
	if g.head[0] == version {
		in.Version(version)
	} else {
		in.Version(typedHeadVersion)
		g.typedKey = append(g.typedKey, in.Bytes()...)
	}
	for g.held, g.serial = in.Uvarint(), in.Uvarint(); in.More() && in.Err() == nil; {
		g.timers = append(g.timers, timer{record.String(in.Bytes()), in.Varint()})
	}
	return in.Err()
}

// close stores the head.
func (g *group) close() {
	if g.held == 0 && len(g.timers) == 0 {
		if len(g.head) > 0 {
			g.state.Delete(g.key)
		}
		return
	}
	head := append(g.scratch[:0], version)
	if len(g.typedKey) > 0 {
		head = codec.AppendBytes(append(head[:0], typedHeadVersion), g.typedKey)
	}
	head = binary.AppendUvarint(binary.AppendUvarint(head, g.held), g.serial)
	for _, t := range g.timers {
		head = binary.AppendVarint(codec.AppendBytes(head, t.name), t.deadline)
	}
	g.scratch = head
	if !slices.Equal(head, g.head) {
		g.state.Put(g.key, head)
	}
}

func (g *group) keyOf(tag byte, name string) []byte {
	g.scratch = append(append(append(g.scratch[:0], g.key...), tag), name...)
	return g.scratch
}

// begin forgets the changes of the last call.
func (g *group) begin(horizon int64, firing bool) {
	g.horizon = horizon
	g.firing = firing
	g.next = append(g.next[:0], g.timers...)
	g.writes = g.writes[:0]
	g.values = g.values[:0]
}

// entry returns an entry behind its version, as this call has left it, or nil.
func (g *group) entry(name string) []byte {
	for _, w := range slices.Backward(g.writes) {
		if w.name == name && w.from == w.to {
			return nil
		} else if w.name == name {
			return g.values[w.from:w.to]
		}
	}
	stored := g.state.Get(g.keyOf(tagEntry, name))
	if _, err := codec.CutVersion(stored, version); stored != nil && err != nil {
		g.damage = err
		return nil
	}
	return stored
}

func (g *group) write(name string, value []byte, remove bool) error {
	if len(g.writes) == maxWrites || len(g.values)+len(value) > maxWrittenBytes+maxWrites {
		return fmt.Errorf("it passed the limit of %d changes to state, or %d MiB, in one call", maxWrites, maxWrittenBytes>>20)
	}
	from := len(g.values)
	if !remove {
		g.values = append(append(g.values, version), value...)
	}
	g.writes = append(g.writes, write{name, from, len(g.values)})
	return nil
}

// apply makes the changes of a call that went well.
func (g *group) apply() {
	for _, w := range g.writes {
		if key := g.keyOf(tagEntry, w.name); w.from == w.to {
			g.state.Delete(key)
		} else {
			g.state.Put(key, g.values[w.from:w.to])
		}
	}
	for _, t := range g.timers {
		if !slices.Contains(g.next, t) {
			g.state.ClearTimer(t.deadline, g.keyOf(tagTimer, t.name))
		}
	}
	for _, t := range g.next {
		if !slices.Contains(g.timers, t) {
			g.state.SetTimer(t.deadline, g.keyOf(tagTimer, t.name))
		}
	}
	g.timers, g.next = g.next, g.timers
}

// waits reports whether something of the group's comes before a row with that horizon.
func (g *group) waits(horizon int64) bool {
	return g.held > 0 || slices.ContainsFunc(g.timers, func(t timer) bool { return t.deadline <= horizon })
}

// hold stores a row until the watermark reaches its horizon.
func (g *group) hold(row []byte, horizon int64) {
	key := binary.BigEndian.AppendUint64(g.keyOf(tagHeld, ""), g.serial)
	g.state.Put(key, row)
	g.state.SetTimer(horizon, key)
	g.scratch = key
	g.held = g.held + 1
	g.serial = g.serial + 1
}
