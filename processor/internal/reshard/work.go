package reshard

import "slices"

// Reached returns the watermarks that the shard is to go on to, once they are known. Until then it stays where it is.
func (mv *Moving) Reached() (cut Watermarks, known bool) {
	if !mv.Agreed {
		return Watermarks{}, false
	}
	return *mv.Watermarks, true
}

// Settle notes that a batch has ended with no timer due.
func (mv *Moving) Settle() {
	_, known := mv.Reached()
	mv.settled = mv.settled || known
}

func (mv *Moving) releasable() int {
	if !mv.settled {
		return -1
	}
	return slices.IndexFunc(mv.In, func(in In) bool { return in.Whole && in.First < in.Next })
}

// Release returns the next waiting row whose state has come. It must be processed before any further row is admitted.
func (mv *Moving) Release() (at Place, ok bool) {
	i := mv.releasable()
	if i < 0 {
		return at, false
	}
	mv.In[i].First++
	return Place{mv.In[i].Shard, mv.In[i].First - 1}, true
}

// Busy reports whether there is state to send or to delete, or a row to release.
func (s *Shard) Busy() bool {
	mv := s.Moving
	return s.Deleting != nil || mv != nil && (mv.Room() > 0 || mv.MaySendLast() || mv.releasable() >= 0)
}

// Upstream is the number of tasks in each segment that feeds the shuffle, as of some epoch.
//
// A count from before the Move could lack a partition that was added meanwhile, and still routes by the old count.
type Upstream struct {
	Epoch int64
	Tasks map[string]int32
}

func (mv *Moving) mayPropose(up Upstream) bool {
	if mv.Proposed || up.Epoch < mv.Epoch {
		return false
	}
	for segment, tasks := range up.Tasks {
		if marked := mv.Marked[segment]; tasks < 1 || len(marked) < int(tasks) || marked[tasks-1] != tasks-1 {
			return false
		}
	}
	return true
}

func (mv *Moving) mayTell() bool { return !mv.Told && len(mv.Proposals) == int(mv.From) }

func (mv *Moving) over() bool {
	return mv.settled && mv.SentLast && !slices.ContainsFunc(mv.Out, func(out Out) bool { return !out.Done }) &&
		!slices.ContainsFunc(mv.In, func(in In) bool { return !in.open() })
}

// Due reports whether the end of a batch would take the protocol further.
func (mv *Moving) Due(up Upstream) bool {
	_, known := mv.Reached()
	return mv.mayPropose(up) || mv.mayTell() || known && !mv.settled || mv.over() || slices.ContainsFunc(mv.In, func(in In) bool { return in.Owed })
}

// EndBatch returns what to send with the batch that is ending, and resumes if the handover is over. own is where the
// shard stands.
func (s *Shard) EndBatch(up Upstream, own Watermarks) (send []Envelope) {
	mv := s.Moving
	if mv.mayPropose(up) {
		mv.Proposed = true
		send = append(send, Envelope{0, Message{Kind: Proposal, Move: mv.Move, Shard: s.Number, Watermarks: &own}})
	}
	if mv.mayTell() {
		mv.Told = true
		send = append(send, Envelope{Everyone, Message{Kind: Agreed, Move: mv.Move, Watermarks: (*Watermarks)(nil).raise(*mv.Watermarks)}})
	}
	for i := range mv.In {
		if in := &mv.In[i]; in.Owed {
			in.Owed = false
			send = append(send, Envelope{in.Shard, Message{Kind: Ack, Move: mv.Move, Shard: s.Number, Bytes: in.Got, Last: in.Whole}})
		}
	}
	if mv.over() {
		s.Epoch = mv.Epoch
		s.Shards = mv.To
		s.Moving = nil
		if len(mv.Out) > 0 {
			s.Deleting = &mv.Move
		}
	}
	return send
}

// Finished returns the epoch of the last Move that has left the shard nothing to do.
func (s *Shard) Finished() int64 {
	if s.Deleting != nil {
		return s.Deleting.Epoch - 1
	}
	return s.Epoch
}

// Phase is the part of a Move that a shard is in. It is empty outside one.
type Phase string

// The phases, in their order. A shard that loses no slots has nothing to copy or delete.
const (
	Copying     Phase = "copying"
	Copied      Phase = "copied"
	HandingOver Phase = "handing over"
	Deleting    Phase = "deleting"
)

// Phase returns the shard's.
func (s *Shard) Phase() Phase {
	switch {
	case s.Deleting != nil:
		return Deleting
	case s.Moving == nil:
		return ""
	case s.Frozen():
		return HandingOver
	case s.Moving.copied():
		return Copied
	}
	return Copying
}

// Progress is how far a shard has come in a Move.
type Progress struct {
	// Sent is the bytes of state that it has sent, and Waiting the rows that it holds.
	Sent, Waiting int64
}

// Progress returns the shard's.
func (mv *Moving) Progress() (p Progress) {
	p.Sent, _ = mv.totals()
	for _, in := range mv.In {
		p.Waiting += in.Next - in.First
	}
	return p
}
