package lookup

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/redact"
	"github.com/weirstream/weir/internal/step"
)

// The first byte of a row in the shuffle. State has, under each key, a table's row as it was sent, so rowTag is also
// the version of that.
const (
	rowTag      = 1 // and then an origin and a stored value
	deletionTag = 2 // and then an origin
	recordTag   = 3 // and then a packed record
	nullKeyTag  = 4 // likewise

	// For a table that is read again: see step.TableSender.
	markTag    = 5 // and then a partition and an offset
	sweepTag   = 6 // likewise
	confirmTag = 7 // and then an origin
	markedTag  = 8 // in state only, in place of rowTag
)

// Bits that recordTag and nullKeyTag have for a record of an updating stream. A tombstone is packed as a record, with
// the fields that are read later.
const (
	updateBit    = 0x10
	tombstoneBit = 0x20
	filteredBit  = 0x40
	changeBits   = updateBit | tombstoneBit | filteredBit
)

type sharded struct{ *lookup }

func (s sharded) Traits() step.Traits {
	t := s.traits()
	t.Key = s.parts
	t.ByText = true
	t.PassesUpserts = true
	t.Cost = 600
	t.With = &step.With{From: diag.Reference{Name: s.table.Name, At: s.tableAt}, Table: true}
	t.Definition = s.table.Definition
	t.PassesThrough = s.missing != DeadLetter // a dead letter is worth more whole
	t.Enriches = s.missing == Keep
	return t
}

type sender struct {
	*lookup
	env      step.Env
	shuffle  step.Shuffle
	watch    watch
	key, row []byte

	pending      [][]byte // rows for every slot
	confirmBelow int64
}

func (s sharded) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &sender{lookup: s.lookup, env: env, shuffle: shuffle, watch: newWatch(&env, nil)}
}

func (s *sender) Record(r *record.Record) {
	switch {
	case s.env.With:
		s.sendRow(r)
	case r.Tombstone && !r.IsUpdate():
		s.env.Skip()
	default:
		s.sendRecord(r)
	}
}

// sendRow takes a row of the table, whose source has made its key $key and checked its size.
func (s *sender) sendRow(r *record.Record) {
	var findable bool
	s.key, findable = s.env.AppendTextKey(s.key[:0], r.Key, r.Arena)
	if !findable {
		return
	}
	s.Flush()
	s.row = step.AppendOrigin(append(s.row[:0], deletionTag), r.Meta)
	if r.Offset < s.confirmBelow {
		s.row[0] = confirmTag
	} else if !r.Tombstone {
		s.row[0] = rowTag
		s.row = record.AppendValue(s.row, r.Value())
	}
	s.shuffle.Send(s.key, s.row)
}

func (s *sender) sendRecord(r *record.Record) {
	var null, ok bool
	s.key, null, ok = s.env.TextKey(s.key, s.lookup.key, r)
	if !ok || s.env.Unwanted(r) {
		return
	}
	tag := byte(recordTag)
	if null && !r.Tombstone {
		s.watch.miss(nil)
		if s.refuse(&s.env, r, nil) {
			return
		}
	}
	if null {
		s.key = step.Unmatched(s.key, r)
		tag = nullKeyTag
	}
	if r.IsUpdate() {
		tag |= updateBit
	}
	if r.Tombstone {
		s.sendTombstone(tag, r)
		return
	}
	s.row, ok = s.env.Pack(append(s.row[:0], tag), r)
	if ok {
		s.shuffle.Send(s.key, s.row)
	}
}

func (s *sender) sendTombstone(tag byte, r *record.Record) {
	tag |= tombstoneBit
	if r.Change.Filtered {
		tag |= filteredBit
	}
	r.Tombstone = false
	s.row = r.PackOnly(append(s.row[:0], tag), s.env.Reads)
	r.Tombstone = true
	s.shuffle.Send(s.key, s.row)
}

type receiver struct {
	*lookup
	env      step.Env
	state    step.State
	unpacker *record.Unpacker
	watch    watch
}

func (s sharded) Receiver(env step.Env, state step.State) step.Receiver {
	r := &receiver{lookup: s.lookup, env: env, state: state, unpacker: env.NewUnpacker()}
	r.watch = newWatch(&env, r.anyKey)
	return r
}

func (rc *receiver) anyKey() (found []byte) {
	rc.state.Scan(nil, nil, func(key, _ []byte) bool {
		if key[0] != 0xff { // the task's own entries
			found = slices.Clone(key[step.SlotBytes:])
		}
		return false
	})
	return found
}

func (rc *receiver) Receive(key, row []byte) error {
	if len(row) == 0 {
		return codec.ErrBroken
	}
	tag := row[0] &^ changeBits
	switch {
	case row[0] == rowTag || row[0] == deletionTag:
		return rc.store(key, row)
	case row[0] == markTag || row[0] == sweepTag:
		return rc.markOrSweep(key, row)
	case row[0] == confirmTag:
		rc.confirm(key, row)
		return nil
	case tag != recordTag && tag != nullKeyTag:
		return codec.ErrBroken
	}
	r, err := rc.unpacker.Unpack(row[1:])
	if err != nil {
		return err
	}
	r.Tombstone = r.Tombstone || row[0]&tombstoneBit != 0
	r.Change = record.Change{Filtered: row[0]&filteredBit != 0}
	if row[0]&updateBit != 0 {
		r.Change.Number = 1 // the task numbers it anew
	}
	if tag == nullKeyTag || r.Tombstone {
		rc.emit(&rc.env, r, record.Value{})
		return nil
	}
	return rc.find(key, r)
}

// load returns the origin and the value of a key's row, or nil.
func (rc *receiver) load(key []byte) ([]byte, error) {
	switch stored := rc.state.Get(key); {
	case stored == nil:
		return nil, nil
	case len(stored) <= step.OriginBytes:
		return nil, codec.ErrBroken
	case stored[0] != rowTag && stored[0] != markedTag:
		return nil, fmt.Errorf("reading a row: %w", codec.CheckVersion(stored[0], rowTag))
	default:
		return stored[1:], nil
	}
}

func (rc *receiver) store(key, row []byte) error {
	stored, err := rc.load(key)
	switch {
	case err != nil:
		return err
	case len(row) <= step.OriginBytes:
		return codec.ErrBroken
	case stored != nil && !step.Replaces(row[1:], stored):
	case row[0] == rowTag:
		rc.state.Put(key, row)
		rc.watch.row(key[step.SlotBytes:])
	case stored != nil:
		rc.state.Delete(key)
	case rc.table.KeyInValue:
		rc.env.Warn(step.StrayTombstone, "table", rc.table.Name, "key", redact.Key(formatKey(key[step.SlotBytes:])))
		rc.env.Skip()
	}
	return nil
}

func (rc *receiver) find(key []byte, r *record.Record) error {
	stored, err := rc.load(key)
	if err != nil {
		return err
	}
	if stored == nil {
		rc.watch.miss(key[step.SlotBytes:])
		if rc.refuse(&rc.env, r, key[step.SlotBytes:]) {
			if !r.IsUpdate() {
				return nil
			}
			r.Tombstone = true // an earlier update of the row may have found one
			r.Change.Filtered = true
		}
		rc.emit(&rc.env, r, record.Value{})
		return nil
	}
	row, _, err := record.ReadValue(stored[step.OriginBytes:])
	if err == nil {
		rc.watch.found()
		rc.emit(&rc.env, r, row)
	}
	return err
}

// Fire is never called, since a lookup sets no timers.
func (*receiver) Fire(int64, []byte) error { return codec.ErrBroken }

func (*receiver) Flush() error { return nil }
