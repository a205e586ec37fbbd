// Package format turns the bytes of Kafka keys and values into records, and back. Each format is a [Codec].
//
// JSON and text are in this package. Any other format is a package below it, listed in package codecs.
// A format with schemas implements [SchemaCodec]. A frame is Confluent's prefix of a zero byte and a schema id.
// Debezium's change events are not a format: a [Reader] unwraps them from whatever its codec has decoded.
//
// A decoder does not build every field. It keeps the whole value as the record's Body, and fills a column, which is the
// decoded value of one field, only for each field that the topology reads. text.go is the smallest codec to copy.
package format

import "github.com/weirstream/weir/internal/record"

// Codec is an encoding of keys or values. It never changes, and all tasks share it.
type Codec interface {
	// String returns the name that a topology file uses.
	String() string
	// Structured reports whether values can have fields. If not, a key or a value is just its bytes, as text.
	Structured() bool
	NewDecoder(DecoderConfig) Decoder
	NewEncoder(EncoderConfig) Encoder
}

// DecoderConfig is what a Decoder is made from.
type DecoderConfig struct {
	Input
	Part Part
	// Reads lists the fields whose columns Decoder.Decode fills.
	Reads []*record.Field
	// Debezium says that Kafka Connect wrote the data, so that its own logical types apply.
	Debezium bool
	// Schemas finds the schemas that frames name.
	Schemas Schemas
}

// Decoder reads the keys, or the values, of one task. It is never given nil, and its results alias b or the record's
// Arena. An error may be, or wrap, a Pending.
type Decoder interface {
	// Decode sets r's Body and the columns of DecoderConfig.Reads.
	Decode(b []byte, r *record.Record) error
	// Value returns all of b as one value. It is for keys and for change events.
	Value(b []byte, m *record.Meta) (record.Value, error)
}

// EncoderConfig is what an Encoder is made from. It is zero for a codec without schemas.
type EncoderConfig struct {
	Registered
	// Framed says that each key or value starts with the id of its schema.
	Framed bool
}

// Encoder writes the keys, or the values, of one task. dst must not be the Buffer of the Arena.
type Encoder interface {
	// AppendValue appends the value of r, which is no tombstone.
	AppendValue(dst []byte, r *record.Record) ([]byte, error)
	// AppendKey appends a key. It fails for null unless the format can hold one.
	AppendKey(dst []byte, key record.Value, a *record.Arena) ([]byte, error)
}

// Part is the keys or the values of a topic. Its text is the prefix of their options in a topology file, as in
// key_format, which messages name.
type Part string

// The parts of a message.
const (
	Values Part = ""
	Keys   Part = "key_"
)

// Input is how a source's keys, or its values, are read.
type Input struct {
	Codec Codec
	// Schema is what data without frames was written with.
	Schema Schema
	// Reader, unless nil, is what each writer's schema is resolved against.
	Reader Schema
}

// Framed reports whether each key or value names its schema by a registry's id.
func (in Input) Framed() bool { return HasSchemas(in.Codec) && in.Schema == nil }

// Output is how a sink's keys, or its values, are written.
type Output struct {
	Codec Codec
	// Schema is registered under Subject. Without it, the latest version of Subject is taken.
	Schema Schema
	// Subject is empty where no frames are written.
	Subject string
}

// Bind returns the schema to write with, if the codec has schemas. Only framed output makes use of subjects.
func (o Output) Bind(subjects Subjects) (Registered, error) {
	switch {
	case o.Subject == "":
		return Registered{Schema: o.Schema}, nil
	case o.Schema == nil:
		return subjects.Latest(o.Subject)
	}
	id, err := subjects.Register(o.Subject, o.Schema)
	return Registered{id, o.Schema}, err
}

// NewEncoder returns an encoder for what Bind returned. Where that has no schema, as can happen in a run without a
// registry (see [Catalog]), it writes values as JSON and keys as text.
func (o Output) NewEncoder(bound Registered) Encoder {
	if HasSchemas(o.Codec) && bound.Schema == nil {
		return &uncheckedEncoder{}
	}
	return o.Codec.NewEncoder(EncoderConfig{Registered: bound, Framed: o.Subject != ""})
}

type uncheckedEncoder struct{ jsonEncoder }

func (*uncheckedEncoder) AppendKey(dst []byte, key record.Value, _ *record.Arena) ([]byte, error) {
	if key.IsNull() {
		return key.AppendJSON(dst), nil
	}
	return key.AppendText(dst), nil
}
