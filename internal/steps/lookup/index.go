package lookup

import (
	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// IndexKind is the kind of a table's index in a plan and in the manifest.
const IndexKind = "table"

// IndexConfig describes a table.
type IndexConfig struct {
	Table, Definition string
	// Key is that by which lookups find a row, or nil for its Kafka key.
	Key      *expr.Expr
	Debezium bool
	// Reported says that another step makes the dead letter for a column that cannot be filled in.
	Reported bool
}

type index struct{ IndexConfig }

// NewIndex returns the step that stands between a table and its lookups. It keeps the rows by their Kafka key, and
// emits their insertions and retractions with the table's key as $key. So it can tell which row a delete, a changed key
// or a truncate removes, and can fill in the columns that an update leaves out.
func NewIndex(c IndexConfig) step.Step { return index{c} }

func (x index) Traits() step.Traits {
	t := step.Traits{
		Key: []*expr.Expr{expr.OfKey()}, ByText: true, Stores: true, Updates: true, Cost: 900, Definition: x.Definition,
		With: &step.With{From: diag.Reference{Name: x.Table}, Table: true},
	}
	if x.Key != nil {
		t.Reads = []*expr.Expr{x.Key}
	}
	return t
}

// The index's shuffle has marks, sweeps and confirmations as a lookup's has. Its other rows have a tag, an origin and a
// position: rowTag, which goes on with a record.Op and a packed record, deletionTag, and this.
const truncateTag = 15

// Limits on a row of a table. The second leaves room in a shuffle's row for its key and its place.
const (
	MaxKeyBytes = step.MaxKeyBytes / 2
	MaxRowBytes = step.MaxRowBytes - 1<<10
)

// rowKey returns the key by which lookups find r, and whether there is one. The source makes the dead letter if not.
func (x index) rowKey(r *record.Record, buffer *[]byte) (key record.Value, ok bool) {
	key = r.Key
	if x.Key != nil {
		var err error
		key, err = x.Key.Eval(r)
		if err != nil {
			return key, false
		}
	}
	*buffer, ok = step.AppendTextKey((*buffer)[:0], key, r.Arena)
	return key, ok && len(key.Text()) <= MaxKeyBytes
}

type indexSender struct {
	index
	rereader
	env      step.Env
	key, row []byte
}

func (x index) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &indexSender{index: x, rereader: rereader{shuffle: shuffle}, env: env}
}

func (s *indexSender) Record(r *record.Record) {
	s.sendPending()
	again := r.Offset < s.confirmBelow
	s.row = step.AppendOrigin(append(s.row[:0], deletionTag), r.Meta)
	if !again {
		s.row = step.AppendPosition(s.row, r.Position())
	}
	switch {
	case r.Capture.Op == record.Truncated:
		if !again {
			s.row[0] = truncateTag
			s.shuffle.(step.SlotShuffle).SendToEverySlot(s.row)
		}
		return
	case !s.identify(r):
		return
	case again:
		s.row[0] = confirmTag
	case !r.Tombstone && len(r.Decoded().Text()) <= MaxRowBytes:
		if row, ok := s.env.Pack(append(s.row, byte(r.Capture.Op)), r); ok {
			s.row = row
			s.row[0] = rowTag
		}
	}
	s.shuffle.Send(s.key, s.row)
}

// identify makes s.key of r's Kafka key, or of the table's key if that is absent or too long.
func (s *indexSender) identify(r *record.Record) bool {
	if len(r.RawKey) == 0 || len(r.RawKey) > MaxKeyBytes {
		_, ok := s.rowKey(r, &s.key)
		return ok
	}
	s.key = codec.AppendBytes(s.key[:0], r.RawKey)
	return true
}

func (s *indexSender) Flush() { s.sendPending() }
