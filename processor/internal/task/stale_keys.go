package task

import (
	"bytes"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
)

// stalePrefix is that of staleKeys in state. A topic and a Kafka key follow.
var stalePrefix = []byte{0xff, 0xff, 'S'}

// staleKeys has the keys that a task had written to its sinks before a rebuild, and has not written since.
type staleKeys struct {
	task  *Task
	state *store // nil where the task clears no step
	key   []byte
	swept []byte // where the next page starts
}

func (k *staleKeys) inState(topic string, key []byte) []byte {
	k.key = append(codec.AppendBytes(append(k.key[:0], stalePrefix...), topic), key...)
	return k.key
}

func (k *staleKeys) add(topic string, key []byte) {
	k.state.Put(k.inState(topic, key), []byte{labelVersion})
}

func (k *staleKeys) remove(topic string, key []byte) {
	if k.state.Get(k.inState(topic, key)) != nil {
		k.state.Delete(k.key)
	}
}

// sweepPage writes tombstones for some keys, and reports whether there were none left.
func (k *staleKeys) sweepPage() (done bool) {
	if k.state == nil {
		return true
	}
	t := k.task
	swept := 0
	k.state.Scan(stalePrefix, k.swept, func(key, _ []byte) bool {
		k.swept = bytes.Clone(key[len(stalePrefix):])
		in := codec.Read(k.swept)
		topic, known := t.Topics[string(in.Bytes())]
		if !known {
			t.first.fail(k.state.damage(codec.ErrBroken))
			return false
		}
		t.first.write(topic.Index, byKey, &record.Message{Key: k.swept[len(k.swept)-len(in.Rest()):], Timestamp: t.now})
		k.state.Delete(key)
		swept++
		return swept < pageEntries
	})
	return swept == 0
}
