package upsert

import (
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// Replay implements step.Replayer. It emits each key's newest row. A row of a sink that an edit has removed goes to the last one.
func (rc *receiver) Replay(key, value, _ []byte) (next []byte, err error) {
	if len(key) <= step.SlotBytes {
		return nil, nil
	}
	length, size := binary.Uvarint(key[step.SlotBytes:])
	if uint64(len(key)-step.SlotBytes-size) > length { // an id follows
		return nil, nil
	}
	newest, err := readEntry(value, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	r, err := rc.after.Unpack(newest.packed)
	if err != nil {
		return nil, err
	}
	r.Change = record.Change{Number: 1}
	rc.env.Outputs[min(newest.sink, len(rc.Keys)-1)](r)
	return nil, nil
}

// filling reports whether the topic may have a row under a key for which none is stored yet.
func (rc *receiver) filling() bool {
	state, ok := rc.state.(step.RebuildState)
	return ok && state.Filling()
}

// retraction returns the row that takes an insertion back.
func (r row) retraction() row {
	r.change = step.ChangeByte(&record.Record{Meta: &record.Meta{Change: record.Change{Number: 1, Retract: true}}})
	return r
}
