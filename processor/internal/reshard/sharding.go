package reshard

import "slices"

// Sharding is how many shards each shuffle of a topology has. Shuffles go by their topics, and move one at a time.
type Sharding struct {
	Shards int32 `json:"shards"`
	// Epoch rises with every change of the Sharding.
	Epoch int64 `json:"epoch,omitempty"`
	// Target is the count that a reshard is under way to, or zero. The shuffles in Moved have it, and those in Left do
	// not; the first of these is moving.
	Target int32    `json:"target,omitempty"`
	Moved  []string `json:"moved,omitempty"`
	Left   []string `json:"left,omitempty"`
	// Copying says that the state of the moving shuffle is still being copied, so no task is to send its Barrier yet.
	Copying bool `json:"copying,omitempty"`
}

// Begin returns the Sharding in which the first of the shuffles moves. No reshard may be under way.
func (s Sharding) Begin(target int32, shuffles []string) Sharding {
	return Sharding{Shards: s.Shards, Epoch: s.Epoch + 1, Target: target, Left: shuffles, Copying: true}
}

// Next returns the Sharding that follows once every shard has copied its state, or after that has finished the Move.
func (s Sharding) Next() Sharding {
	s.Epoch++
	if s.Copying {
		s.Copying = false
		return s
	}
	if len(s.Left) == 1 {
		return Sharding{Shards: s.Target, Epoch: s.Epoch}
	}
	s.Moved = append(slices.Clip(s.Moved), s.Left[0])
	s.Left = s.Left[1:]
	s.Copying = true
	return s
}

// Move returns that of a shuffle, if it is the one that is moving.
func (s Sharding) Move(shuffle string) (m Move, moving bool) {
	if len(s.Left) == 0 || s.Left[0] != shuffle {
		return m, false
	}
	m = Move{s.Epoch, s.Shards, s.Target}
	if s.Copying {
		m.Epoch++
	}
	return m, true
}

// Count returns the shards of a shuffle, as they were before any Move that is under way.
func (s Sharding) Count(shuffle string) int32 {
	if slices.Contains(s.Moved, shuffle) {
		return s.Target
	}
	return s.Shards
}

// Width returns the number of tasks that read a shuffle, which takes in those that are starting or retiring.
func (s Sharding) Width(shuffle string) int32 {
	if m, moving := s.Move(shuffle); moving {
		return m.Width()
	}
	return s.Count(shuffle)
}

// Route returns the count by which a task sends rows, given the Epoch as of its last commit. owed says that the task has
// yet to send its Barrier.
func (s Sharding) Route(shuffle string, committed int64) (shards int32, owed bool) {
	m, moving := s.Move(shuffle)
	if moving && committed >= m.Epoch {
		return m.To, false
	}
	return s.Count(shuffle), moving && !s.Copying
}

// Shard returns a shard that has never stored itself, and so has not been part of any Move.
func (s Sharding) Shard(shuffle string, number int32) Shard {
	shard := Shard{Number: number, Epoch: s.Epoch, Shards: s.Count(shuffle)}
	if m, moving := s.Move(shuffle); moving {
		shard.Epoch = m.Epoch - 1
	}
	return shard
}
