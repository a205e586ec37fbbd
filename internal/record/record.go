package record

import (
	"encoding/binary"
	"math"
)

// Limits on one record.
const (
	// MaxBytes bounds a record's value, and any value that a step builds.
	MaxBytes = 8_000_000
	// MaxDepth bounds the nesting of lists and objects.
	MaxDepth = 500
)

// NoTime is the watermark before any record has been read: nothing is late by it.
const NoTime = math.MinInt64

// Header is one Kafka header. A nil Value is a null header.
type Header struct {
	Name  string
	Value []byte
}

// Meta is all of a record but its value. Records that a step derives from one input share its Meta.
type Meta struct {
	Key     Value  // $key
	RawKey  []byte // what a sink writes by default; nil is no key
	Group   Value  // of a result: its group as a value, for a key format that has types
	Headers []Header

	Time      int64 // event time in epoch milliseconds
	Nanos     int32 // the nanoseconds of event time past that millisecond, 0 to 999,999; they only break ties in order
	Watermark int64 // of the source partition just before this record was read; NoTime for a result
	// SinceNewest is how many offsets before this record lies the one that moved Watermark, or zero if that is not known.
	SinceNewest int64

	Topic     string // empty for a record that a step made from nothing, whose $topic, $partition and $offset are null
	Partition int32
	Offset    int64

	// Origin is the source or the step that made the record, and Place tells apart the records that stem from one
	// offset or one step. They serve only to break ties in event-time order.
	Origin string
	Place  []byte
	// Result says that Origin is a step. A result is never late, and its offset has no say in its order.
	Result bool

	Change  Change
	Capture Capture

	Arena  *Arena
	Memo   *Memo   // nil, unless a step is emitting a long record over and over
	Locals []Value // a stack of the variables that an expression binds while it runs
}

// Record is a value as it was decoded, plus the edits that steps have made to it since.
//
// Steps edit a record in place, emit it, and then undo their edits, so that several readers of one step need no
// copies. Whoever is handed a Record leaves it as it was found.
type Record struct {
	*Meta

	// Columns holds the current value of each top-level field that the topology reads or sets, by Field.Column.
	Columns []Value
	// Body is the value as decoded, and null in a record that a step builds from nothing. Edits turn a body that is
	// no object into an object of just the edited fields. A source may defer it (see Defer), so read it through Decoded.
	Body      Value
	Tombstone bool

	edits   []edit
	outcome outcome // working space of AppendJSON

	renderer Renderer // of a deferred Body
	rendered []byte
}

type edit struct {
	field *Field
	was   Value
	drop  bool
}

// New returns an empty record with a column for each of fields, to which no name may be added afterwards.
func New(fields *Fields, meta *Meta) *Record {
	return &Record{Meta: meta, Columns: make([]Value, fields.Len())}
}

// Set replaces a field in place, or adds it at the end.
func (r *Record) Set(f *Field, v Value) {
	r.note(f, false)
	r.Columns[f.Column] = v
}

// Drop removes a field.
func (r *Record) Drop(f *Field) {
	r.note(f, true)
	r.Columns[f.Column] = Value{}
}

// note fills the edit where it lies: copying one that was just put together stalls the processor.
func (r *Record) note(f *Field, drop bool) {
	r.edits = append(r.edits, edit{})
	e := &r.edits[len(r.edits)-1]
	e.field, e.was, e.drop = f, r.Columns[f.Column], drop
}

// Mark returns the point to which Undo goes back.
func (r *Record) Mark() int { return len(r.edits) }

// Undo takes back every Set and Drop made since mark.
func (r *Record) Undo(mark int) {
	for i := len(r.edits) - 1; i >= mark; i-- {
		r.Columns[r.edits[i].field.Column] = r.edits[i].was
	}
	r.edits = r.edits[:mark]
}

// PushPlace notes that the record is the nth of several made from one, until PopPlace.
func (m *Meta) PushPlace(n int) { m.Place = binary.BigEndian.AppendUint32(m.Place, uint32(n)) }

// PopPlace takes back the last PushPlace.
func (m *Meta) PopPlace() { m.Place = m.Place[:len(m.Place)-4] }

// Reissue makes the record a result of a step, with that event time. The step then appends to Place whatever tells
// its results of one time apart.
func (m *Meta) Reissue(step string, time int64) {
	m.Origin, m.Time, m.Watermark, m.Result, m.Place = step, time, NoTime, true, m.Place[:0]
	m.Nanos = 0
}

// AppendTime appends eight bytes that sort as times do.
func AppendTime(dst []byte, t int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(t)^1<<63)
}

// ReadTime returns the time that AppendTime wrote at the start of b.
func ReadTime(b []byte) int64 { return int64(binary.BigEndian.Uint64(b) ^ 1<<63) }
