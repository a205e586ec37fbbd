package reshard

import (
	"maps"

	"github.com/weirstream/weir/processor/internal/shuffle"
)

// Move is one segment's change of shard count. Its Epoch is that of the Sharding under which the Barriers are sent.
type Move struct {
	Epoch int64 `json:"epoch"`
	From  int32 `json:"from"`
	To    int32 `json:"to"`
}

// Width returns the number of shards that take part.
func (m Move) Width() int32 { return max(m.From, m.To) }

// Ends returns the shard that has a slot before the move, and the one that has it after.
func (m Move) Ends(slot uint16) (from, to int32) {
	return shuffle.Owner(slot, m.From), shuffle.Owner(slot, m.To)
}

// Leaving returns, for each old shard, how many slots it has and how many of those it loses.
func (m Move) Leaving() (has, loses []int) {
	has = make([]int, m.From)
	loses = make([]int, m.From)
	for slot := range uint16(shuffle.Slots) {
		from, to := m.Ends(slot)
		has[from]++
		if from != to {
			loses[from]++
		}
	}
	return has, loses
}

// Slots returns those that a shard loses, in order.
func (m Move) Slots(shard int32) (slots []uint16) {
	for slot := range uint16(shuffle.Slots) {
		if from, to := m.Ends(slot); from == shard && to != shard {
			slots = append(slots, slot)
		}
	}
	return slots
}

// Watermarks is how far event time has come in a shard.
type Watermarks struct {
	// Passed is the watermark that it has passed on, and Stores has that of each step with state.
	Passed int64            `json:"passed"`
	Stores map[string]int64 `json:"stores"`
	// Epoch is the one of updating streams that it has begun, if it has a part in those.
	Epoch int64 `json:"epoch,omitempty"`
}

func (c *Watermarks) raise(other Watermarks) *Watermarks {
	if c == nil {
		return &Watermarks{other.Passed, maps.Clone(other.Stores), other.Epoch}
	}
	c.Passed = max(c.Passed, other.Passed)
	c.Epoch = max(c.Epoch, other.Epoch)
	for name, watermark := range c.Stores {
		if theirs, ok := other.Stores[name]; ok {
			c.Stores[name] = max(watermark, theirs)
		}
	}
	return c
}
