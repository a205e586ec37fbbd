package task

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/statestore"
)

// offsetKey is where the first step behind a shuffle keeps the task's offset in that shuffle. The group's offsets can
// expire, or be moved by hand, and rows that were processed stay in a shuffle for some seconds.
var offsetKey = []byte{0xff, 0xff, 'o'}

// offsetPrefix names the shuffle, since an edit may move the step to another.
func offsetPrefix(shuffle string) []byte { return label([]byte(shuffle + "\x00")) }

// StoreOffset puts the offset that is about to be committed in the state of a shard's task. It comes before EndBatch.
func (t *Task) StoreOffset(offset int64) {
	t.rebuild.offset = offset
	if t.segment.Head == nil {
		return
	}
	value := binary.BigEndian.AppendUint64(offsetPrefix(t.Graph.InputTopic(t.segment)), uint64(offset))
	if head := t.stores[0]; !head.hasLabel(offsetKey, value) {
		head.Put(offsetKey, value)
	}
}

// StoredOffset returns the offset in a shuffle up to which the state of the step that heads it has taken rows.
func StoredOffset(head *statestore.Shard, shuffle string) (offset int64, found bool) {
	encoded, found := bytes.CutPrefix(head.Get(offsetKey), offsetPrefix(shuffle))
	if !found || len(encoded) != 8 {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64(encoded)), true
}

// logStartKey is that of a changelog's first record, which is never written again.
var logStartKey = []byte{0xff, 0xff, '0'}

// pinLogStart gives a new changelog a first record that compaction cannot remove. A changelog that starts after offset
// 0 is taken to have lost state, and some brokers, though not Apache Kafka, move the start to the first record left.
func (s *store) pinLogStart() {
	if s.Get(logStartKey) == nil {
		s.Put(logStartKey, []byte{labelVersion})
	}
}
