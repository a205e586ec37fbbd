package format

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/format/avro"
	"github.com/weirstream/weir/internal/record"
)

// frameBytes is the length of Confluent's framing: a zero, and the schema's id in four bytes.
const frameBytes = 5

// maxWriters bounds the writers' schemas for which one task keeps a decoder.
const maxWriters = 256

// AppendFrame appends what stands before a framed Avro body.
func AppendFrame(dst []byte, id int32) []byte {
	return binary.BigEndian.AppendUint32(append(dst, 0), uint32(id))
}

// Unframe splits framed Avro into its schema's id and its body. ok is false where b has no frame.
func Unframe(b []byte) (id int32, body []byte, ok bool) {
	if len(b) < frameBytes || b[0] != 0 {
		return 0, nil, false
	}
	return int32(binary.BigEndian.Uint32(b[1:])), b[frameBytes:], true
}

// side is keys or values, for the messages that name a key of the file: it is that key's prefix.
type side string

const (
	ofValues side = ""
	ofKeys   side = "key_"
)

// notFramed says why b is not framed Avro.
func (s side) notFramed(b []byte) error {
	switch {
	case len(b) == 0:
		return errors.New("it is empty, which is not framed Avro")
	case b[0] == 0:
		return fmt.Errorf("it ends after %d bytes, inside the %d that frame Avro", len(b), frameBytes)
	case looksLikeJSON(b):
		return fmt.Errorf("it looks like JSON, not Avro: the magic byte is 0x%02x, not 0; set %sformat: json", b[0], s)
	}
	return fmt.Errorf("the magic byte is 0x%02x, where framed Avro has 0; for Avro without a frame, set %sschema: FILE", b[0], s)
}

// notJSON adds to the error of JSON that b may be Avro.
func (s side) notJSON(b []byte, err error) error {
	if id, _, ok := Unframe(b); ok {
		return fmt.Errorf("it looks like framed Avro with schema id %d, not JSON; set %sformat: avro", id, s)
	}
	return err
}

// notBare adds to the error of bare Avro what else b may be.
func (s side) notBare(b []byte, err error) error {
	if looksLikeJSON(b) {
		return fmt.Errorf("it looks like JSON, not Avro (%w); set %sformat: json", err, s)
	}
	if id, _, ok := Unframe(b); ok && id > 0 {
		return fmt.Errorf("%w; if it is framed, with schema id %d, remove `%sschema`", err, id, s)
	}
	return err
}

func looksLikeJSON(b []byte) bool {
	b = bytes.TrimLeft(bytes.TrimPrefix(b, []byte("\ufeff")), " \t\r\n")
	return bytes.HasPrefix(b, []byte(`{"`)) || json.Valid(b)
}

// avroReader finds the decoder for each of a partition's Avro keys, or values.
type avroReader struct {
	AvroIn
	side     side
	debezium bool
	reads    []*record.Field
	schemas  Schemas

	last    *writer // of the record before
	writers map[int32]*writer
}

// writer is a writer's schema, resolved for good or ill.
type writer struct {
	id      int32
	schema  *avro.Schema
	decoder *avro.Decoder
	err     error
}

// open returns the body in b, and its decoder.
func (a *avroReader) open(b []byte, m *record.Meta) (*avro.Decoder, []byte, error) {
	if a.Schema != nil {
		if a.last == nil {
			a.last = a.resolve(0, a.Schema)
		}
		return a.last.decoder, b, a.last.err
	}
	id, body, ok := Unframe(b)
	if !ok {
		return nil, nil, a.side.notFramed(b)
	}
	if a.last == nil || a.last.id != id {
		if err := a.turnTo(id, m.Offset); err != nil {
			return nil, nil, err
		}
	}
	return a.last.decoder, a.last.schema.FromFramed(body, m.Arena), a.last.err
}

func (a *avroReader) turnTo(id int32, offset int64) error {
	w := a.writers[id]
	if w == nil {
		if id < 0 { // no registry gives out such ids, and not all would say so plainly
			return UnknownID(id)
		}
		schema, err := a.schemas.ByID(id, offset)
		if err != nil {
			return err
		}
		if a.writers == nil || len(a.writers) == maxWriters {
			a.writers = map[int32]*writer{}
		}
		w = a.resolve(id, schema)
		a.writers[id] = w
	}
	a.last = w
	return nil
}

func (a *avroReader) resolve(id int32, schema *avro.Schema) *writer {
	reading, err := avro.Resolve(schema, a.Reader, a.debezium)
	if err != nil {
		return &writer{id: id, schema: schema, err: fmt.Errorf("the schema with id %d cannot be read as %sreader_schema: %w", id, a.side, err)}
	}
	return &writer{id: id, schema: schema, decoder: reading.NewDecoder(a.reads)}
}

// explain adds to the error for a body in b.
func (a *avroReader) explain(b []byte, err error) error {
	if a.Schema != nil {
		return a.side.notBare(b, err)
	}
	return fmt.Errorf("with schema id %d: %w", a.last.id, err)
}

func (a *avroReader) decode(b []byte, r *record.Record) error {
	decoder, body, err := a.open(b, r.Meta)
	if err != nil {
		return err
	}
	if err := decoder.Decode(body, r); err != nil {
		return a.explain(b, err)
	}
	return nil
}

func (a *avroReader) value(b []byte, m *record.Meta) (record.Value, error) {
	decoder, body, err := a.open(b, m)
	if err != nil {
		return record.Value{}, err
	}
	v, err := decoder.Value(body, m.Arena)
	if err != nil {
		return record.Value{}, a.explain(b, err)
	}
	return v, nil
}
