package reshard

import (
	"encoding/json"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// Kind is what a Message says.
type Kind string

// The kinds of Message.
const (
	Barrier    Kind = "marker"
	Proposal   Kind = "stand"
	Agreed     Kind = "agreed"
	StateChunk Kind = "piece"
	// StateChanges are not acknowledged. They are as many as the sender's input causes, so it could not hold them back.
	StateChanges Kind = "changes"
	Ack          Kind = "ack"
)

// Message is a record of the protocol.
type Message struct {
	Kind Kind `json:"kind"`
	Move
	// A Barrier is from some tasks of one upstream segment.
	Segment string  `json:"segment,omitempty"`
	Tasks   []int32 `json:"tasks,omitempty"`
	// Any other is from a shard.
	Shard      int32       `json:"shard,omitempty"`
	Watermarks *Watermarks `json:"cut,omitempty"`
	// Last marks the last StateChunk for its receiver, which is empty, and the Ack of that.
	Last bool `json:"last,omitempty"`
	// Bytes is, in an Ack, the length of the Items of all the StateChunks that have come.
	Bytes int64 `json:"bytes,omitempty"`
	// Items are entries and timers of the step that Store names.
	Store string `json:"store,omitempty"`
	Items []byte `json:"-"`
	// Expiry is the label under which the sender had set that step's timers.
	Expiry string `json:"expiry,omitempty"`
}

// HasState reports whether the message is one that must stay in order with the Items of others.
func (m Message) HasState() bool { return m.Kind == StateChunk || m.Kind == StateChanges }

// Everyone is the address of a Message for all the shards of its Move.
const Everyone = -1

// Envelope is a Message and the shard that it is for.
type Envelope struct {
	To int32
	Message
}

// Append appends the encoded message.
func (m Message) Append(dst []byte) []byte {
	head, _ := json.Marshal(m) // it has nothing that can fail
	return append(codec.AppendBytes(dst, head), m.Items...)
}

// Read reads what Append wrote. Items aliases encoded.
func Read(encoded []byte) (m Message, err error) {
	in := codec.Read(encoded)
	if head := in.Bytes(); in.Err() != nil || json.Unmarshal(head, &m) != nil {
		return m, codec.ErrBroken
	}
	m.Items = in.Rest()
	if min(m.From, m.To) < 1 || m.Width() > shuffle.MostShards || m.From == m.To || m.Shard < 0 || m.Shard >= m.Width() {
		return m, codec.ErrBroken
	}
	return m, nil
}
