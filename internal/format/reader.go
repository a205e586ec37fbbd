package format

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/record"
)

// Incoming is how the messages of a source are encoded.
type Incoming struct {
	Values, Keys Input
	// Debezium says that values are change events, and that keys may be rows of key columns.
	Debezium bool
	// NamesDeleted gives a tombstone the fields that are still known of its row, from a change event or else from a key
	// that is an object. A table finds the row to delete by them.
	NamesDeleted bool
	// KeyColumns gives a tombstone the columns of its key as fields, for a sink's key to be computed from.
	KeyColumns bool
	// Captures has each record's Capture filled.
	Captures bool
}

// Reader fills records from the messages of one source. Each task has its own.
type Reader struct {
	in           Incoming
	reads        []*record.Field
	values, keys Decoder
	binaryKeys   bool // keys have a schema, so their bytes mean nothing as text
	registry     registryView
	unwrapper    debezium.Unwrapper
}

// registryView lets a Reader change the Schemas that its decoders use.
type registryView struct{ Schemas }

// NewReader returns a Reader that fills the columns of reads. Only framed input needs schemas.
func NewReader(in Incoming, reads []*record.Field, schemas Schemas) *Reader {
	d := &Reader{in: in, reads: reads, binaryKeys: HasSchemas(in.Keys.Codec), registry: registryView{schemas}}
	values := DecoderConfig{Input: in.Values, Part: Values, Debezium: in.Debezium, Schemas: &d.registry}
	if !in.Debezium { // the columns of a change event's row are filled once it is unwrapped
		values.Reads = reads
	}
	d.values = in.Values.Codec.NewDecoder(values)
	d.keys = in.Keys.Codec.NewDecoder(DecoderConfig{Input: in.Keys, Part: Keys, Debezium: in.Debezium, Schemas: &d.registry})
	return d
}

// Consult changes where schemas come from. It must be another view of the same registry.
func (d *Reader) Consult(schemas Schemas) { d.registry.Schemas = schemas }

// Read sets r's value, its key and the reader's columns, which alias m or r's Arena. r's Offset must be m's. After an
// error the body and those columns are null, unless the fault is the key's. The error may be, or wrap, a Pending.
func (d *Reader) Read(m *record.Message, r *record.Record) error {
	var err error
	r.Tombstone = m.Value == nil
	switch {
	case r.Tombstone:
		d.clear(r)
	case d.in.Debezium:
		err = d.readChange(m, r)
	default:
		err = d.values.Decode(m.Value, r)
	}
	if d.in.Captures {
		d.capture(m, r, err)
	}
	if err != nil {
		d.clear(r)
		return err
	}
	if err := d.readKey(m.Key, r); err != nil {
		return fmt.Errorf("the key: %w", err)
	}
	if r.Tombstone && (d.in.NamesDeleted || d.in.KeyColumns && !d.in.Debezium) && r.Body.IsNull() {
		d.fill(r.Key, r)
	}
	return nil
}

// capture is given the fault of the message's value, if it has one.
func (d *Reader) capture(m *record.Message, r *record.Record, err error) {
	r.Capture = record.Capture{Millis: m.Timestamp}
	switch {
	case err != nil && !errors.Is(err, debezium.ErrTruncate):
		r.Capture.Op = record.Unreadable
	case !d.in.Debezium:
	case m.Value == nil:
		r.Capture.Op = record.Deleted
	default:
		r.Capture = d.unwrapper.Capture(m.Timestamp, r.Arena)
	}
}

// ReadKey makes r the tombstone of a message whose value cannot be used. The error may be, or wrap, a Pending.
func (d *Reader) ReadKey(m *record.Message, r *record.Record) error {
	r.RawKey = m.Key
	err := d.Read(&record.Message{Key: m.Key, Timestamp: m.Timestamp}, r)
	r.Capture.Op = record.Unreadable
	return err
}

// ReadBefore gives r what the update that was last read tells of the row before it, and reports whether it tells anything.
func (d *Reader) ReadBefore(r *record.Record) bool {
	d.clear(r)
	r.Body = d.unwrapper.Before(r.Arena)
	d.fill(r.Body, r)
	return !r.Body.IsNull()
}

func (d *Reader) clear(r *record.Record) {
	clearColumns(d.reads, r)
	r.Body = record.Value{}
}

func clearColumns(fields []*record.Field, r *record.Record) {
	for _, f := range fields {
		r.Columns[f.Column] = record.Value{}
	}
}

// readChange gives r the row that a change event leaves, or makes it a tombstone. Without a Kafka key, only `before`
// can name the columns of a deleted row.
func (d *Reader) readChange(m *record.Message, r *record.Record) error {
	d.clear(r)
	event, err := d.values.Value(m.Value, r.Meta)
	if err != nil {
		return err
	}
	row, deleted, err := d.unwrapper.Row(event, r.Arena)
	if err != nil {
		return err
	}
	r.Tombstone = deleted
	if !deleted || d.in.NamesDeleted || d.in.KeyColumns && m.Key == nil {
		r.Body = row
		d.fill(row, r)
	}
	return nil
}

// fill sets the columns from a row, if that is an object.
func (d *Reader) fill(row record.Value, r *record.Record) {
	if len(d.reads) == 0 {
		return
	}
	members := row.Members()
	for name, v, ok := members.Next(r.Arena); ok; name, v, ok = members.Next(r.Arena) {
		for _, f := range d.reads {
			if f.Name == name {
				r.Columns[f.Column] = v
			}
		}
	}
}

// readKey sets Key. Where it takes a binary or a Debezium key apart, it also sets RawKey to the text of what it found.
func (d *Reader) readKey(key []byte, r *record.Record) (err error) {
	m := r.Meta
	apart := key != nil && d.binaryKeys
	if key == nil {
		m.Key = record.Value{}
	} else {
		m.Key, err = d.keys.Value(key, m)
	}
	if err == nil && d.in.Debezium {
		if row := d.keyRow(key, m); row.Kind() == record.Object {
			apart = true
			m.Key, row, err = d.unwrapper.Key(row, m.Arena)
			if r.Tombstone && d.in.KeyColumns {
				d.fill(row, r)
			}
		}
	}
	if err != nil || !apart {
		return err
	}
	m.RawKey = nil
	if m.Key.IsNull() {
		return nil
	}
	m.RawKey = record.Bytes(m.Arena.Keep(m.Key.AppendText(m.Arena.Buffer())))
	if len(m.RawKey) == 0 {
		m.RawKey = []byte{}
	}
	return nil
}

// keyRow returns the key as an object if it is one, even where it is read as text.
func (d *Reader) keyRow(key []byte, m *record.Meta) record.Value {
	if !d.in.Keys.Codec.Structured() && bytes.IndexByte(key, '{') >= 0 {
		if row, err := record.ParseJSON(record.String(key), m.Arena); err == nil {
			return row
		}
	}
	return m.Key
}
