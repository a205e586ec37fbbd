package reshard

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/processor/internal/shuffle"
)

// Shard is one shard's part in the protocol. Its exported fields are what is stored, as JSON, with every batch that
// changes them.
type Shard struct {
	Number int32 `json:"number"`
	// Epoch is at least that of the last Move that it has resumed from, and Shards is the count that this left.
	Epoch  int64   `json:"epoch"`
	Shards int32   `json:"shards"`
	Moving *Moving `json:"moving,omitempty"`
	// Deleting is that Move, for as long as the shard has state of the slots that it lost in it.
	Deleting *Move `json:"deleting,omitempty"`
}

// Moving is a Move under way.
type Moving struct {
	Move
	// Marked lists, by segment and in order, the tasks whose Barrier has come, and in shard 0 Proposals lists the
	// shards whose Proposal has. Watermarks is the greatest of those so far, until it is Agreed.
	Marked     map[string][]int32 `json:"marked"`
	Proposals  []int32            `json:"stands"`
	Proposed   bool               `json:"stood"`          // it has sent its own
	Told       bool               `json:"told,omitempty"` // shard 0 has sent the Watermarks to all
	Watermarks *Watermarks        `json:"cut"`
	Agreed     bool               `json:"agreed"`
	Out        []Out              `json:"out"` // in the order of shards, as is In
	In         []In               `json:"in"`
	// Cursors has the scan's place in each store, until it has Scanned them all.
	Cursors map[string]Cursor `json:"cursors,omitempty"`
	Scanned bool              `json:"scanned,omitempty"`
	// SentLast says that the last StateChunks have been sent.
	SentLast bool `json:"emptied"`

	// settled says that a batch has ended at the Watermarks with nothing due, so that no step holds anything in memory for a
	// slot that moves. It is not stored, since one more batch finds it out again.
	settled     bool
	flowControl flowControl
}

// Out is what has gone to another shard.
type Out struct {
	Shard int32 `json:"shard"`
	Sent  int64 `json:"sent"`
	Acked int64 `json:"acked"`
	Done  bool  `json:"done"` // its last StateChunk is acknowledged
}

// In is what has come from another shard.
type In struct {
	Shard int32 `json:"shard"`
	Got   int64 `json:"got"`
	Whole bool  `json:"whole"`
	Owed  bool  `json:"owed"` // an Ack
	// The rows that wait for it are numbered from First up to Next.
	First int64 `json:"first"`
	Next  int64 `json:"next"`
}

func (in In) open() bool { return in.Whole && in.First == in.Next }

// Frozen reports whether the shard has had a Barrier, and has yet to resume.
func (s *Shard) Frozen() bool { return s.Moving != nil && len(s.Moving.Marked) > 0 }

// Dormant reports whether the shard has no slots, and gets no rows. It is to ignore progress, and to forget what it had
// heard when a Barrier wakes it: each task says it again behind its own.
func (s *Shard) Dormant() bool { return !s.Frozen() && s.Number >= s.Shards }

// MayBegin reports whether a Move is the next that the shard has a part in.
func (s *Shard) MayBegin(m Move) bool {
	return s.Moving == nil && m.Epoch > s.Epoch && s.Number < m.Width() && (s.Dormant() && s.Number >= m.From || s.Shards == m.From)
}

// Hear takes a message. Its Items must be stored in the same turn.
func (s *Shard) Hear(m Message) error {
	if m.Kind == Barrier && m.Epoch <= s.Epoch {
		return nil // of a partition that was added since, and has sent no row by the old count
	}
	if s.MayBegin(m.Move) { // even on an Ack, which an instance that the group has dropped can read
		s.Begin(m.Move)
	}
	mv := s.Moving
	if mv == nil || mv.Move != m.Move {
		return fmt.Errorf("it is a %s of a reshard from %d to %d, which this shard is not part of", m.Kind, m.From, m.To)
	}
	out := mv.out(m.Shard)
	in := mv.in(m.Shard)
	switch {
	case m.Kind == Barrier:
		for _, task := range m.Tasks {
			mv.Marked[m.Segment] = insert(mv.Marked[m.Segment], task)
		}
	case m.Kind == Proposal && m.Watermarks != nil && m.Shard < m.From && s.Number == 0:
		mv.Proposals = insert(mv.Proposals, m.Shard)
		mv.Watermarks = mv.Watermarks.raise(*m.Watermarks)
	case m.Kind == Agreed && m.Watermarks != nil:
		mv.Watermarks = mv.Watermarks.raise(*m.Watermarks)
		mv.Agreed = true
	case m.Kind == StateChunk && in != nil && !in.Whole:
		in.Got = in.Got + int64(len(m.Items))
		in.Whole = m.Last
		in.Owed = true
	case m.Kind == StateChanges && in != nil && !in.Whole:
	case m.Kind == Ack && out != nil:
		out.Acked = m.Bytes
		out.Done = m.Last
	default:
		return fmt.Errorf("it is a %s that shard %d cannot have sent", m.Kind, m.Shard)
	}
	return nil
}

func insert(sorted []int32, n int32) []int32 {
	if at, found := slices.BinarySearch(sorted, n); !found {
		return slices.Insert(sorted, at, n)
	}
	return sorted
}

// Begin starts the shard's part in a Move. It may learn of that from the Sharding, or from a message.
func (s *Shard) Begin(m Move) {
	var takers, givers []int32
	for slot := range uint16(shuffle.Slots) {
		switch from, to := m.Ends(slot); {
		case from == to:
		case from == s.Number:
			takers = insert(takers, to)
		case to == s.Number:
			givers = insert(givers, from)
		}
	}
	s.Shards = m.From
	s.Moving = &Moving{Move: m, Marked: map[string][]int32{}, Proposed: s.Number >= m.From, SentLast: len(takers) == 0}
	for _, shard := range takers {
		s.Moving.Out = append(s.Moving.Out, Out{Shard: shard})
	}
	for _, shard := range givers {
		s.Moving.In = append(s.Moving.In, In{Shard: shard})
	}
}

func (mv *Moving) out(shard int32) *Out {
	if at, found := slices.BinarySearchFunc(mv.Out, shard, func(o Out, n int32) int { return int(o.Shard - n) }); found {
		return &mv.Out[at]
	}
	return nil
}

func (mv *Moving) in(shard int32) *In {
	if at, found := slices.BinarySearchFunc(mv.In, shard, func(i In, n int32) int { return int(i.Shard - n) }); found {
		return &mv.In[at]
	}
	return nil
}

// Place is where a row waits: the shard that its state comes from, and its number among the rows that wait for that.
type Place struct {
	Shard  int32
	Number int64
}

var errStray = errors.New("it has a row for a slot that is not this shard's")

// Admit says of a row whether it must wait, and where. Otherwise it is to be processed now.
func (s *Shard) Admit(slot uint16) (at Place, wait bool, err error) {
	mv := s.Moving
	if mv == nil {
		if !s.Holds(slot) {
			err = errStray
		}
		return at, false, err
	}
	switch from, to := mv.Ends(slot); {
	case from == s.Number && (to == from || !mv.Proposed):
		return at, false, nil
	case to != s.Number:
		return at, false, errStray
	default:
		in := mv.in(from)
		if in.open() && mv.settled {
			return at, false, nil
		}
		in.Next++
		return Place{from, in.Next - 1}, true, nil
	}
}

// HasCurrentState reports whether the shard has the authoritative state of a slot. That passes from the old shard to the
// new one with the last StateChunk. Holds is stricter: while a slot's rows wait in a handover, neither shard holds it.
func (s *Shard) HasCurrentState(slot uint16) bool {
	mv := s.Moving
	if mv == nil {
		return shuffle.Owner(slot, s.Shards) == s.Number
	}
	from, to := mv.Ends(slot)
	if from == s.Number {
		return to == from || !mv.SentLast
	}
	return to == s.Number && mv.in(from).Whole
}

// Holds reports whether the shard has the whole state of a slot, with no row waiting for it.
func (s *Shard) Holds(slot uint16) bool {
	mv := s.Moving
	if mv == nil {
		return shuffle.Owner(slot, s.Shards) == s.Number
	}
	from, to := mv.Ends(slot)
	if from == s.Number {
		return to == from || !mv.Proposed
	}
	return to == s.Number && mv.in(from).open()
}
