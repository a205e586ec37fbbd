package task

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// The versions of a stored reshard.Shard, and of a row that waits.
const (
	partVersion    = 1
	waitingVersion = 1
)

// releasesPerTurn is how many waiting rows a turn processes, beyond two for each that it has added.
const releasesPerTurn = 2048

// mover does for a shard what package reshard decides.
//
// In a pipeline the stores belong to several goroutines. So during a turn it touches only the head's, and it stores and
// sends state after the turn's flush barrier, when nothing is under way.
type mover struct {
	*shard
	part    reshard.Shard
	changed bool              // part has, in this batch
	chunks  []reshard.Message // that have come in this turn
	added   int               // rows that have begun to wait in this turn
	leaving *extraction
	key     []byte
	value   []byte
}

func (s *shard) newMover() (*mover, error) {
	t := s.task
	m := &mover{shard: s, part: t.Sharding.Shard(t.Graph.InputTopic(t.segment), t.partition)}
	stored := s.head.Get(partKey)
	if len(stored) == 0 || s.arrived() {
		return m, nil
	}
	if err := codec.CheckVersion(stored[0], partVersion); err != nil {
		return nil, err
	}
	m.part = reshard.Shard{}
	return m, json.Unmarshal(stored[1:], &m.part)
}

// hear takes a record of the protocol.
func (m *mover) hear(encoded []byte) error {
	message, err := reshard.Read(encoded)
	if err != nil {
		return err
	}
	m.changed = true
	if message.Kind == reshard.StateChunk {
		message.Items = slices.Clone(message.Items)
		m.chunks = append(m.chunks, message)
		return nil
	}
	dormant := m.part.Dormant()
	err = m.part.Hear(message)
	if dormant && !m.part.Dormant() {
		m.forgetProgress()
	}
	return err
}

func (m *mover) waitingKey(at reshard.Place) []byte {
	m.key = binary.BigEndian.AppendUint16(append(m.key[:0], waitingPrefix...), uint16(at.Shard))
	m.key = binary.BigEndian.AppendUint64(m.key, uint64(at.Number))
	return m.key
}

// admit processes a row, or stores it until its slot's state has come.
func (m *mover) admit(row shuffle.Row) error {
	at, wait, err := m.part.Admit(binary.BigEndian.Uint16(row.Key))
	if err != nil {
		return err
	}
	if !wait {
		return m.receive(row)
	}
	m.value = row.Append(append(m.value[:0], waitingVersion))
	m.head.Put(m.waitingKey(at), m.value)
	m.added = m.added + 1
	m.changed = true
	return nil
}

// release processes rows whose state has come, faster than others join them.
func (m *mover) release() error {
	t := m.task
	left := releasesPerTurn + 2*m.added
	for m.added = 0; left > 0 && !t.failed.Load() && !t.Firing() && t.first.written < bytesPerTurn; left-- {
		at, ok := m.part.Moving.Release()
		if !ok {
			break
		}
		m.value = append(m.value[:0], m.head.Get(m.waitingKey(at))...)
		m.changed = true
		m.head.Delete(m.key)
		in := codec.Read(m.value)
		in.Version(waitingVersion)
		row := shuffle.ReadRow(&in)
		if in.Err() == nil {
			in.Fail(m.receive(row))
		}
		if in.Err() != nil || t.OverBudget() {
			return m.head.damage(in.Err())
		}
	}
	return nil
}

// exchange stores the state chunks that have come, and sends those that there is room for.
func (m *mover) exchange() error {
	for _, chunk := range m.chunks {
		if err := m.install(chunk); err != nil {
			return fmt.Errorf("cannot use a record of %s, partition %d: %w; only weir may write to that topic",
				m.task.Graph.InputTopic(m.task.segment), m.task.partition, err)
		}
	}
	m.chunks = nil
	if mv := m.part.Moving; mv != nil {
		mv.Clock(m.task.now)
		if m.maySend() && mv.Room() > 0 {
			m.extract()
			mv.Clock(m.task.now)
		}
	}
	return nil
}

func (m *mover) install(chunk reshard.Message) error {
	if err := m.part.Hear(chunk); err != nil || len(chunk.Items) == 0 {
		return err
	}
	t := m.task
	at := slices.IndexFunc(t.stores, func(s *store) bool { return t.Graph.StoredName(s.node) == chunk.Store })
	if at < 0 {
		return fmt.Errorf("it has state of %.100q, which is no step of this segment", chunk.Store)
	}
	if s := t.stores[at]; string(s.Get(expiryKey)) != chunk.Expiry { // an edit has come between, so all are to be set anew
		s.Delete(expiryKey)
		t.followed = false
	}
	return reshard.ReadItems(chunk.Items, func(item reshard.Item) {
		if item.Timer {
			t.stores[at].SetTimer(item.Deadline, item.Key)
		} else {
			t.stores[at].Put(item.Key, item.Value)
		}
	})
}

// maySend reports whether the instance knows of the move, and so of the partitions that it has added. One that the group
// has dropped may not, and yet hear the shard's new owner take the protocol further.
func (m *mover) maySend() bool { return m.part.Moving.Epoch <= m.task.Sharding.Epoch }

func (m *mover) send(envelopes ...reshard.Envelope) {
	t := m.task
	topic := t.Topics[t.Graph.InputTopic(t.segment)].Index
	format := shuffle.FormatOf(t.segment.Head)
	for _, e := range envelopes {
		m.value = e.Append(format.StartMove(m.value[:0]))
		first := e.To
		end := e.To + 1
		if e.To == reshard.Everyone {
			first = 0
			end = e.Width()
		}
		for shard := first; shard < end; shard++ {
			t.out.Write(topic, shard, &record.Message{Value: m.value, Timestamp: t.now})
			t.stages[len(t.stages)-1].written += len(m.value)
		}
	}
}

func (m *mover) feeders() reshard.Upstream {
	t := m.task
	up := reshard.Upstream{Epoch: min(t.context.Epoch, t.Sharding.Epoch), Tasks: map[string]int32{}}
	for i, segment := range t.segment.Upstream {
		up.Tasks[m.topics[i]] = t.context.Tasks[segment.Name]
	}
	return up
}

// endBatch takes the protocol as far as this batch can, and stores it. It comes before the batch's last flush barrier.
func (m *mover) endBatch() error {
	t := m.task
	if mv := m.part.Moving; mv != nil && m.maySend() && mv.Due(m.feeders()) {
		own := reshard.Watermarks{Passed: t.position.Passed, Stores: map[string]int64{}, Epoch: t.Epochs.proposal()}
		for _, s := range t.stores {
			own.Stores[t.Graph.StoredName(s.node)] = s.watermark
		}
		m.send(m.part.EndBatch(m.feeders(), own)...)
		m.changed = true
	}
	if !m.changed {
		return nil
	}
	m.changed = false
	if m.part.Moving == nil {
		m.leaving = nil
	}
	encoded, err := json.Marshal(m.part)
	m.head.Put(partKey, append([]byte{partVersion}, encoded...))
	return err
}

// frozen returns the input's progress while the shard moves, and has the stores go on to the cut once it is known.
func (m *mover) frozen() watermark.Progress {
	t := m.task
	cut, known := m.part.Moving.Reached()
	if !known {
		return watermark.Progress{Watermark: t.position.Passed}
	}
	for _, s := range t.stores {
		if least, ok := cut.Stores[t.Graph.StoredName(s.node)]; ok {
			s.least = least
		}
	}
	return watermark.Progress{Watermark: cut.Passed}
}

// Moving is how far a shard has come in a reshard.
type Moving struct {
	Epoch int64 `json:"epoch"`
	// Slots is how many it has sent whole, and Bytes their size. Waiting counts the rows that it holds.
	Slots   int   `json:"slots,omitempty"`
	Bytes   int64 `json:"bytes,omitempty"`
	Waiting int64 `json:"waiting,omitempty"`
}

// note brings the position up to date, after the last flush barrier of a batch.
func (m *mover) note(at *Position) {
	mv := m.part.Moving
	at.Finished = m.part.Epoch
	at.Moving.Waiting = 0
	if mv == nil {
		return
	}
	if !m.task.Firing() {
		mv.Settle()
	}
	p := mv.Progress()
	at.Moving = (Moving{Epoch: mv.Epoch, Bytes: p.Sent, Waiting: p.Waiting})
	if m.leaving != nil {
		at.Moving.Slots = m.leaving.slot
	} else if mv.Emptied && len(mv.Out) > 0 {
		at.Moving.Slots = len(mv.Slots(m.part.Number))
	}
}
