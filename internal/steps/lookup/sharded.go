package lookup

import (
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/results"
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

	// For the insertions and retractions that look a row up.
	changeTag        = 9  // and then what results.AppendChange wrote
	nullKeyChangeTag = 10 // likewise

	// For the rows of a table that has an index.
	addTag    = 11 // and then an origin and a stored value
	removeTag = 12 // and then an origin
	swapTag   = 13 // and then what each of removeTag and addTag has
	sharedTag = 14 // in state only, in place of addTag
)

// Bits that recordTag and nullKeyTag have for an upsert or a tombstone. A tombstone is packed as a record, with
// the fields that are read later.
const (
	updateBit    = 0x10
	tombstoneBit = 0x20
	filteredBit  = 0x40
	changeBits   = updateBit | tombstoneBit | filteredBit
)

type sharded struct {
	*lookup
	modes step.Modes
}

func (s sharded) Traits() step.Traits {
	t := s.traits()
	t.Key = s.parts
	t.ByText = true
	t.PassesUpserts = true
	t.Cost = 600
	t.With = &step.With{From: diag.Reference{Name: s.table.Name, At: s.tableAt}, Table: true}
	t.Definition = s.table.Definition
	t.Stores = s.modes.In == step.Retractions              // a row is known by all its bytes
	t.PassesThrough = s.missing != DeadLetter && !t.Stores // a dead letter is worth more whole
	t.Timed = s.modes.FinalAfter > 0
	return t
}

type sender struct {
	*lookup
	rereader
	env      step.Env
	watch    watch
	key, row []byte
	writer   tableWriter
}

func (s sharded) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	writer := tableWriter{env: &env, send: shuffle.Send}
	return &sender{lookup: s.lookup, env: env, rereader: rereader{shuffle: shuffle}, watch: newWatch(&env, nil), writer: writer}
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

// sendRow takes a change of the table, whose $key is the row's key and whose size has been checked.
//
// A table with an index still sends its tombstones, marks and sweeps straight here. They remove the rows that the lookup
// stored before the table had one.
func (s *sender) sendRow(r *record.Record) {
	s.sendPending()
	switch {
	case r.IsUpdate():
		s.writer.change(r)
	case s.table.Indexed && !r.Tombstone:
	case r.Offset >= s.confirmBelow:
		s.writer.upsert(r)
	case !s.table.Indexed && s.writer.setKey(r):
		s.row = step.AppendOrigin(append(s.row[:0], confirmTag), r.Meta)
		s.shuffle.Send(s.writer.key, s.row)
	}
}

func (s *sender) Flush() {
	s.sendPending()
	s.writer.flush()
}

func (s *sender) sendRecord(r *record.Record) {
	var null, ok bool
	s.key, null, ok = s.env.TextKey(s.key, s.lookup.key, r)
	if !ok || s.env.Unwanted(r) {
		return
	}
	if r.IsUpdate() && !r.Tombstone && !r.Change.Upsert {
		s.sendChange(r, null)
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
	rows     tableRows
	changes  *results.Reader
	results  *results.Store
}

func (s sharded) Receiver(env step.Env, state step.State) step.Receiver {
	r := &receiver{lookup: s.lookup, env: env, state: state, unpacker: env.NewUnpacker()}
	r.changes = results.NewReader(&env, true)
	r.results = results.New(state, s.modes.FinalAfter)
	r.watch = newWatch(&env, r.anyKey)
	return r
}

func (rc *receiver) anyKey() (found []byte) {
	rc.state.Scan(nil, nil, func(key, _ []byte) bool {
		if key[0] != 0xff && isTextKey(key[step.SlotBytes:]) { // 0xff starts the task's own entries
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
	case row[0] == rowTag || row[0] == addTag || row[0] == swapTag:
		rc.watch.row(key[step.SlotBytes:])
		return rc.rows.apply(rc.state, key, row)
	case row[0] == deletionTag || row[0] == removeTag:
		return rc.rows.apply(rc.state, key, row)
	case row[0] == changeTag || row[0] == nullKeyChangeTag:
		return rc.receiveChange(key, row)
	case row[0] == markTag || row[0] == sweepTag:
		return markOrSweep(rc.state, key, row, func(key, _ []byte) error {
			rc.state.Delete(key)
			return nil
		})
	case row[0] == confirmTag:
		confirm(rc.state, key, row)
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

func (rc *receiver) find(key []byte, r *record.Record) error {
	stored, err := loadRow(rc.state, key)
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
	rc.watch.found()
	return rc.emitValue(r, stored[step.OriginBytes:])
}

func (*receiver) Flush() error { return nil }
