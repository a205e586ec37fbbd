package avro

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/record"
)

// maxWriters bounds the writers' schemas for which one task keeps a decoder.
const maxWriters = 256

// topicDecoder finds the Decoder for each of a partition's keys, or values.
type topicDecoder struct {
	format.DecoderConfig

	last    *writer // of the record before
	writers map[int32]*writer
}

// writer is a writer's schema, with its decoder or else the reason why it cannot be read.
type writer struct {
	id      int32
	schema  *Schema
	decoder *Decoder
	err     error
}

func (codec) NewDecoder(c format.DecoderConfig) format.Decoder {
	return &topicDecoder{DecoderConfig: c}
}

func (d *topicDecoder) Decode(b []byte, r *record.Record) error {
	decoder, body, err := d.open(b, r.Meta)
	if err != nil {
		return err
	}
	if err := decoder.Decode(body, r); err != nil {
		return d.explain(b, err)
	}
	return nil
}

func (d *topicDecoder) Value(b []byte, m *record.Meta) (record.Value, error) {
	decoder, body, err := d.open(b, m)
	if err != nil {
		return record.Value{}, err
	}
	v, err := decoder.Value(body, m.Arena)
	if err != nil {
		return record.Value{}, d.explain(b, err)
	}
	return v, nil
}

// open returns the body in b, and its decoder.
func (d *topicDecoder) open(b []byte, m *record.Meta) (*Decoder, []byte, error) {
	if d.Schema != nil {
		if d.last == nil {
			d.last = d.resolve(0, d.Schema.(*Schema))
		}
		return d.last.decoder, b, d.last.err
	}
	id, body, ok := format.Unframe(b)
	if !ok {
		return nil, nil, d.notFramed(b)
	}
	if d.last == nil || d.last.id != id {
		w, err := d.writerOf(id, m.Offset)
		if err != nil {
			return nil, nil, err
		}
		d.last = w
	}
	return d.last.decoder, d.last.schema.fromFramed(body, m.Arena), d.last.err
}

func (d *topicDecoder) writerOf(id int32, offset int64) (*writer, error) {
	if w := d.writers[id]; w != nil {
		return w, nil
	}
	if id < 0 { // no registry gives out such ids, and not all would say so plainly
		return nil, format.UnknownID(id)
	}
	found, err := d.Schemas.ByID(id, offset)
	if err != nil {
		return nil, err
	}
	schema, err := fromRegistry(id, found)
	if err != nil {
		return nil, err
	}
	if d.writers == nil || len(d.writers) == maxWriters {
		d.writers = map[int32]*writer{}
	}
	d.writers[id] = d.resolve(id, schema)
	return d.writers[id], nil
}

func (d *topicDecoder) resolve(id int32, schema *Schema) *writer {
	reader, _ := d.Reader.(*Schema)
	reading, err := Resolve(schema, reader, d.Debezium)
	if err != nil {
		return &writer{id: id, schema: schema, err: fmt.Errorf("the schema with id %d cannot be read as %sreader_schema: %w", id, d.Part, err)}
	}
	return &writer{id: id, schema: schema, decoder: reading.NewDecoder(d.Reads)}
}

// explain adds to the error for a body in b.
func (d *topicDecoder) explain(b []byte, err error) error {
	if d.Schema != nil {
		return d.notBare(b, err)
	}
	return fmt.Errorf("with schema id %d: %w", d.last.id, err)
}

// notFramed says why b is not framed Avro.
func (d *topicDecoder) notFramed(b []byte) error {
	switch {
	case len(b) == 0:
		return errors.New("it is empty, which is not framed Avro")
	case b[0] == 0:
		return fmt.Errorf("it ends after %d bytes, inside the %d that frame Avro", len(b), format.FrameBytes)
	case format.LooksLikeJSON(b):
		return fmt.Errorf("it looks like JSON, not Avro: the magic byte is 0x%02x, not 0; set %sformat: json", b[0], d.Part)
	}
	return fmt.Errorf("the magic byte is 0x%02x, where framed Avro has 0; for Avro without a frame, set %sschema: FILE", b[0], d.Part)
}

// notBare adds to the error of bare Avro what else b may be.
func (d *topicDecoder) notBare(b []byte, err error) error {
	if format.LooksLikeJSON(b) {
		return fmt.Errorf("it looks like JSON, not Avro (%w); set %sformat: json", err, d.Part)
	}
	if id, _, ok := format.Unframe(b); ok && id > 0 {
		return fmt.Errorf("%w; if it is framed, with schema id %d, remove `%sschema`", err, id, d.Part)
	}
	return err
}
