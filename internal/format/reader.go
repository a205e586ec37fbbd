package format

import (
	"bytes"
	"fmt"

	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/record"
)

// Incoming is how the messages of a source are encoded.
type Incoming struct {
	Format, KeyFormat Format
	Avro, KeyAvro     AvroIn
	// Debezium says that values are change events, and that keys may be rows of key columns.
	Debezium bool
	// NamesDeleted gives a tombstone the fields that are still known of its row, from a change event or else from a key
	// that is an object. A table finds the row to delete by them.
	NamesDeleted bool
	// KeyColumns gives a tombstone the columns of its Debezium key as fields, for a sink's key to be computed from.
	KeyColumns bool
}

// Reader fills records from the messages of one source. Each task has its own.
type Reader struct {
	in           Incoming
	reads        []*record.Field
	plain        *Decoder
	values, keys avroReader
	unwrapper    debezium.Unwrapper
}

// NewReader returns a Reader that fills the columns of reads. Only framed Avro needs schemas.
func NewReader(in Incoming, reads []*record.Field, schemas Schemas) *Reader {
	d := &Reader{
		in: in, reads: reads, plain: NewDecoder(in.Format, reads),
		values: avroReader{AvroIn: in.Avro, side: ofValues, debezium: in.Debezium},
		keys:   avroReader{AvroIn: in.KeyAvro, side: ofKeys, debezium: in.Debezium},
	}
	if !in.Debezium {
		d.values.reads = reads
	}
	d.Consult(schemas)
	return d
}

// Consult changes where schemas come from. It must be another view of the same registry.
func (d *Reader) Consult(schemas Schemas) { d.values.schemas, d.keys.schemas = schemas, schemas }

// Read sets r's value, its key and the reader's columns, which alias m or r's Arena. r's Offset must be m's. After an
// error the body and those columns are null, unless the fault is the key's. The error may be, or wrap, a Pending.
func (d *Reader) Read(m *record.Message, r *record.Record) error {
	if err := d.readValue(m.Value, r); err != nil {
		return err
	}
	if err := d.readKey(m.Key, r); err != nil {
		return fmt.Errorf("the key: %w", err)
	}
	if r.Tombstone && d.in.NamesDeleted && r.Body.IsNull() {
		d.fill(r.Key, r)
	}
	return nil
}

func (d *Reader) readValue(value []byte, r *record.Record) (err error) {
	switch {
	case value == nil || d.in.Format != Avro && !d.in.Debezium:
		return d.plain.Decode(value, r)
	case d.in.Debezium:
		return d.readChange(value, r)
	}
	r.Tombstone = false
	if err = d.values.decode(value, r); err != nil {
		d.plain.clear(r)
	}
	return err
}

// readChange gives r the row that a change event leaves, or makes it a tombstone.
func (d *Reader) readChange(value []byte, r *record.Record) error {
	d.plain.clear(r)
	r.Tombstone = false
	event, err := d.event(value, r.Meta)
	if err != nil {
		return err
	}
	row, deleted, err := d.unwrapper.Row(event, r.Arena)
	if err != nil {
		return err
	}
	r.Change.Insert = d.unwrapper.Inserted
	if r.Tombstone = deleted; !deleted || d.in.NamesDeleted {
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

func (d *Reader) event(value []byte, m *record.Meta) (record.Value, error) {
	switch {
	case d.in.Format == Avro:
		return d.values.value(value, m)
	case len(value) == 0:
		return record.Value{}, errEmpty
	}
	event, err := record.ParseJSON(record.String(value), m.Arena)
	if err != nil {
		return event, ofValues.notJSON(value, err)
	}
	return event, nil
}

// readKey sets Key. Where it takes an Avro or a Debezium key apart, it also sets RawKey to the text of what it found.
func (d *Reader) readKey(key []byte, r *record.Record) (err error) {
	m := r.Meta
	apart := key != nil && d.in.KeyFormat == Avro
	if apart {
		m.Key, err = d.keys.value(key, m)
	} else {
		m.Key, err = DecodeKey(d.in.KeyFormat, key, m.Arena)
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
	if m.RawKey = nil; !m.Key.IsNull() {
		if m.RawKey = record.Bytes(m.Arena.Keep(m.Key.AppendText(m.Arena.Buffer()))); len(m.RawKey) == 0 {
			m.RawKey = []byte{}
		}
	}
	return nil
}

// keyRow returns the key as an object if it is one, even where it is read as text.
func (d *Reader) keyRow(key []byte, m *record.Meta) record.Value {
	if d.in.KeyFormat == Text && bytes.IndexByte(key, '{') >= 0 {
		if row, err := record.ParseJSON(record.String(key), m.Arena); err == nil {
			return row
		}
	}
	return m.Key
}
