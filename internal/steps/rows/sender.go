package rows

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

var errNullKey = errors.New("the record has no Kafka key, and the source's `key` is null, so nothing says which row it is")

type sender struct {
	rows
	env      step.Env
	shuffle  step.Shuffle
	key, row []byte
	sweeps   []entry // that have yet to be sent
}

func (s rows) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &sender{rows: s, env: env, shuffle: shuffle}
}

// Record takes a change whose source has made $key that of its row.
func (s *sender) Record(r *record.Record) {
	s.Flush()
	change := entry{tag: byte(r.Capture.Op), pass: r.Capture.Pass, position: r.Position()}
	switch {
	case r.Capture.Again && (r.Tombstone || r.Key.IsNull()):
	case r.Capture.Op == record.Truncated:
		s.sendToEverySlot(change)
	case r.Key.IsNull():
		s.sendUnkeyed(change, r)
	default:
		s.sendKeyed(change, r)
	}
}

func (s *sender) sendUnkeyed(change entry, r *record.Record) {
	switch {
	case r.Capture.Silent || r.Capture.Op == record.Unreadable:
	case s.Key != nil:
		s.env.Fail(r, step.Eval, errNullKey)
	default:
		change.tag |= unkeyedBit
		s.key = step.Unmatched(s.key, r)
		if s.pack(change, r) {
			s.shuffle.Send(s.key, s.row)
		}
	}
}

func (s *sender) sendKeyed(change entry, r *record.Record) {
	s.key = s.env.AppendKey(s.key[:0], r.Key, r.Arena)
	if len(s.key) > step.MaxKeyBytes {
		if r.Capture.Op != record.Unreadable {
			s.env.Fail(r, step.TooLarge, fmt.Errorf("the key has %d bytes, and the limit is %d", len(s.key), step.MaxKeyBytes))
		}
		return
	}
	if r.Capture.Silent {
		change.tag |= silentBit
	}
	if r.Capture.OwnKey {
		change.tag |= ownKeyBit
	}
	switch {
	case r.Capture.Again:
		change.tag = confirmTag
		s.row = change.append(s.row[:0])
	case !s.pack(change, r): // the stored row is outdated all the same
		change.tag = change.tag&^opMask | byte(record.Unreadable) | tombstoneBit
		bare := record.Record{Meta: &record.Meta{Time: r.Time, Watermark: record.NoTime}, Tombstone: true}
		s.row = bare.Pack(change.append(s.row[:0]))
	}
	s.shuffle.Send(s.key, s.row)
}

// pack makes s.row of a change, or else fails its record.
func (s *sender) pack(change entry, r *record.Record) (ok bool) {
	watermark := r.Watermark
	r.Watermark = record.NoTime // a row is never late
	if r.Tombstone {
		change.tag |= tombstoneBit
		r.Tombstone = false
		s.row = r.PackOnly(change.append(s.row[:0]), s.env.Reads)
		r.Tombstone = true
		ok = len(s.row) <= step.MaxRowBytes
	} else {
		s.row, ok = s.env.Pack(change.append(s.row[:0]), r)
	}
	r.Watermark = watermark
	return ok
}

// SweepRows implements step.RowsSender.
func (s *sender) SweepRows(partition int32, from int64, pass uint32) {
	s.sweeps = append(s.sweeps, entry{tag: sweepTag, pass: pass, position: record.Position{Partition: partition, Offset: from}})
}

// Flush sends the sweeps that are pending.
func (s *sender) Flush() {
	for _, sweep := range s.sweeps {
		s.sendToEverySlot(sweep)
	}
	s.sweeps = nil
}

func (s *sender) sendToEverySlot(e entry) {
	s.row = e.append(s.row[:0])
	s.shuffle.(step.SlotShuffle).SendToEverySlot(s.row)
}
