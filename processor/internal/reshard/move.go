package reshard

import (
	"maps"
	"slices"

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

// Slots returns those that a shard loses, in the order in which it sends them. A stored Cursor depends on that order.
//
// It sends to one receiver after another, so that a transaction writes to few partitions and a receiver flushes much at
// once. Each sender begins with another receiver.
func (m Move) Slots(shard int32) []uint16 {
	byReceiver := make([][]uint16, m.To)
	for slot := range uint16(shuffle.Slots) {
		if from, to := m.Ends(slot); from == shard && to != shard {
			byReceiver[to] = append(byReceiver[to], slot)
		}
	}
	byReceiver = slices.DeleteFunc(byReceiver, func(slots []uint16) bool { return slots == nil })
	first := int(shard) % max(len(byReceiver), 1)
	return slices.Concat(slices.Concat(byReceiver[first:]...), slices.Concat(byReceiver[:first]...))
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
