package task

import (
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/statestore"
)

// stateChunkBytes is the size at which a message of items is sent.
const stateChunkBytes = 64 << 10

// itemSender gathers the items of one store into messages for the shards that take their slots.
type itemSender struct {
	store *store
	stage *stage // that writes them
	lost  *lostSlots
	// envelope is Shard.Chunk or Shard.Changes.
	envelope func(to int32, store string, items []byte) reshard.Envelope

	items  [][]byte // by shard
	buffer []byte
}

func (x *itemSender) add(item statestore.Item) {
	to, leaves := x.lost.receiverOf(item)
	if !leaves {
		return
	}
	if x.items == nil {
		x.items = make([][]byte, x.lost.move.To)
	}
	if len(x.items[to]) > 0 && len(x.items[to])+len(item.Key)+len(item.Value) > stateChunkBytes {
		x.send(to)
	}
	x.items[to] = reshard.Item(item).Append(x.items[to])
}

func (x *itemSender) send(to int32) {
	x.buffer = x.stage.writeEnvelope(x.buffer, x.store.withExpiryLabel(x.envelope(to, x.stage.Graph.StoredName(x.store.node), x.items[to])))
	x.items[to] = x.items[to][:0]
}

// flush sends what is left, and keeps only the buffers that were in use.
func (x *itemSender) flush() {
	for to, items := range x.items {
		if len(items) > 0 {
			x.send(int32(to))
		} else {
			x.items[to] = nil
		}
	}
}

// withExpiryLabel adds to a message the label under which the store's timers were set.
func (s *store) withExpiryLabel(e reshard.Envelope) reshard.Envelope {
	e.Expiry = string(s.Peek(expiryKey))
	return e
}

// copyLost sends state of the slots that leave, for as long as the turn and the receivers have room.
func (m *mover) copyLost() {
	mv := m.part.Moving
	if mv.Cursors == nil {
		mv.Cursors = map[string]reshard.Cursor{}
	}
	sender := &m.copier
	sender.stage = m.task.lastStage()
	sender.lost = m.lostIn(mv.Move)
	sender.envelope = m.part.Chunk
	mv.Scanned = sender.lost.scan(m.shard, mv.Cursors, mv.Room(), func(s *store, item statestore.Item) {
		if s != sender.store {
			sender.flush()
			sender.store = s
		}
		s.LogDeletion(item) // or the copy would keep an item that comes and goes within this batch
		sender.add(item)
	})
	sender.flush()
	if mv.Scanned {
		m.copier = itemSender{}
	}
	m.changed = true
}

// logAndSendChanges hands log a store's changes at the end of a batch, and sends on those of the slots that leave.
func (m *mover) logAndSendChanges(s *store, log func(key, value []byte)) {
	sends := m.part.SendsChanges() && m.maySend()
	sender := itemSender{store: s, stage: s.at.stage, lost: m.lost, envelope: m.part.Changes}
	s.Changes(func(key, value []byte) {
		log(key, value)
		if sends {
			sender.add(statestore.ItemOf(key, value))
		} else if invariant.Enabled {
			m.checkChange(statestore.ItemOf(key, value))
		}
	})
	sender.flush()
}

// handOver gives the receivers the slots whose state they have a copy of.
func (m *mover) handOver() error {
	m.changed = true
	if done, err := m.forwardBlocks(); !done {
		return m.head.damage(err)
	}
	m.unforwarded = nil
	for _, s := range m.task.stores {
		for _, out := range m.part.Moving.Out {
			m.send(s.withExpiryLabel(m.part.Chunk(out.Shard, m.task.Graph.StoredName(s.node), nil)))
		}
	}
	m.send(m.part.LastChunks()...)
	m.hideTimers()
	return nil
}

// slotsCopied is the mean over the stores, which are copied one after another.
func (m *mover) slotsCopied() (slots int) {
	for _, at := range m.part.Moving.Cursors {
		slots += at.Slots
	}
	return slots / len(m.task.stores)
}
