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
	"github.com/weirstream/weir/statestore"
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
	part           reshard.Shard
	changed        bool              // part has, in this batch
	chunks         []reshard.Message // that have come in this turn
	added          int               // rows that have begun to wait in this turn
	lost           *lostSlots        // of the move that it is copying or deleting, once that has begun
	copier         itemSender
	deletedInBatch bool // deleteLost has had its one scan of this batch
	hiding         bool // the stores hide timers
	// unforwarded has the blocks that forwardBlocks has yet to look at, and is nil before its first call.
	unforwarded []blockKey
	key         []byte
	value       []byte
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

// nextMove returns the move of the instance's Sharding, if the shard has yet to begin it.
func (m *mover) nextMove() (move reshard.Move, found bool) {
	t := m.task
	if t.Sharding.Target == 0 {
		return move, false
	}
	move, moving := t.Sharding.Move(t.Graph.InputTopic(t.segment))
	return move, moving && m.part.MayBegin(move)
}

// followSharding is called as a turn begins.
func (m *mover) followSharding() {
	if move, found := m.nextMove(); found {
		m.part.Begin(move)
		m.changed = true
	}
}

// due reports whether a batch would take the reshard further.
func (m *mover) due() bool {
	_, begins := m.nextMove()
	return begins || m.part.Moving != nil && m.part.Moving.Due(m.feeders())
}

// hear takes a record of the protocol.
func (m *mover) hear(encoded []byte) error {
	message, err := reshard.Read(encoded)
	if err != nil {
		return err
	}
	m.changed = true
	if message.HasState() {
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
	m.added++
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

// exchange stores the state that has come, and then copies, hands over or deletes the slots that leave.
func (m *mover) exchange() (err error) {
	for _, chunk := range m.chunks {
		if err := m.install(chunk); err != nil {
			return fmt.Errorf("cannot use a record of %s, partition %d: %w; only weir may write to that topic",
				m.task.Graph.InputTopic(m.task.segment), m.task.partition, err)
		}
	}
	m.chunks = nil
	mv := m.part.Moving
	if mv != nil {
		mv.Clock(m.task.now, m.task.context.Behind)
	}
	switch {
	case m.part.Deleting != nil:
		m.deleteLost()
	case mv == nil || !m.maySend():
	case mv.Room() > 0:
		m.copyLost()
		mv.Clock(m.task.now, m.task.context.Behind)
	case mv.MaySendLast():
		err = m.handOver()
	}
	if m.part.Deleting == nil { // a deletion scans once in a batch, for the rows of all its turns
		m.applied = 0
	}
	return err
}

func (m *mover) install(chunk reshard.Message) error {
	if err := m.part.Hear(chunk); err != nil {
		return err
	}
	if chunk.Last || !m.hiding {
		m.hideTimers()
	}
	if chunk.Last {
		return nil
	}
	t := m.task
	at := slices.IndexFunc(t.stores, func(s *store) bool { return t.Graph.StoredName(s.node) == chunk.Store })
	if at < 0 {
		return fmt.Errorf("it has state of %.100q, which is no step of this segment", chunk.Store)
	}
	s := t.stores[at]
	// Until it is frozen, the sender follows edits itself. After that, another label means that all timers must be set anew.
	if m.part.Frozen() && string(s.Get(expiryKey)) != chunk.Expiry {
		s.Delete(expiryKey)
		t.followed = false
	}
	return reshard.ReadItems(chunk.Items, func(item reshard.Item) { s.Write(statestore.Item(item)) })
}

// hideTimers keeps the timers of slots that the shard does not have from firing. It is called whenever those slots change.
func (m *mover) hideTimers() {
	var hidden func(key []byte) bool
	slotless := false
	m.hiding = m.task.Resharding.UnderWay()
	if m.hiding {
		has := new([shuffle.Slots]bool) // since the stages of a pipeline may not read part
		for slot := range has {
			has[slot] = m.part.HasCurrentState(uint16(slot))
		}
		slotless = !slices.Contains(has[:], true)
		hidden = func(key []byte) bool { return !has[binary.BigEndian.Uint16(key)] }
	}
	for _, s := range m.task.stores {
		s.HideTimers(hidden)
		s.slotless = slotless
	}
}

// maySend reports whether the instance knows of the partitions that the move has added. One that the group has dropped
// may not, and yet see the shard's new owner take the protocol further. It can commit nothing.
func (m *mover) maySend() bool {
	t := m.task
	return m.part.Moving.Width() <= t.Sharding.Width(t.Graph.InputTopic(t.segment))
}

// send is for use between turns of the stages, when only the last of them may write.
func (m *mover) send(envelopes ...reshard.Envelope) {
	for _, e := range envelopes {
		m.value = m.task.lastStage().writeEnvelope(m.value, e)
	}
}

// writeEnvelope writes to the task's own shuffle. It encodes the message in buffer, and returns that.
func (s *stage) writeEnvelope(buffer []byte, e reshard.Envelope) []byte {
	topic := s.Topics[s.Graph.InputTopic(s.segment)].Index
	buffer = e.Append(shuffle.FormatOf(s.segment.Head).StartMove(buffer[:0]))
	first, end := e.To, e.To+1
	if e.To == reshard.Everyone {
		first, end = 0, e.Width()
	}
	for shard := first; shard < end; shard++ {
		s.write(topic, shard, &record.Message{Value: buffer, Timestamp: s.now})
	}
	return buffer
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
		if m.part.Moving == nil {
			m.hideTimers()
		}
	}
	if m.part.SendsChanges() {
		m.lostIn(m.part.Moving.Move) // for the stages, which may not set it
	}
	if !m.changed {
		return nil
	}
	m.changed = false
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

// note brings the position up to date, after the last flush barrier of a batch.
func (m *mover) note(at *Position) {
	mv := m.part.Moving
	m.deletedInBatch = false
	at.Finished = m.part.Finished()
	at.Moving.Phase = m.part.Phase()
	at.Moving.Waiting = 0
	if mv == nil {
		return
	}
	if !m.task.Firing() {
		mv.Settle()
	}
	p := mv.Progress()
	at.Moving = Moving{Epoch: mv.Epoch, Phase: m.part.Phase(), Slots: m.slotsCopied(), Bytes: p.Sent, Waiting: p.Waiting}
}
