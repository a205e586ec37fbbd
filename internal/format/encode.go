package format

import (
	"github.com/weirstream/weir/internal/format/avro"
	"github.com/weirstream/weir/internal/record"
)

// AvroEncoder writes a sink's Avro keys, or its values. Each task has its own.
type AvroEncoder struct {
	frame   []byte
	schema  *avro.Schema
	encoder *avro.Encoder
	names   []string // of a top-level record's fields
}

// NewEncoder returns an encoder for what Bind returned.
func (o AvroOut) NewEncoder(bound Registered) *AvroEncoder {
	e := &AvroEncoder{schema: bound.Schema, encoder: bound.Schema.NewEncoder()}
	if o.Subject != "" {
		e.frame = AppendFrame(nil, bound.ID)
	}
	fields, _ := bound.Schema.Fields()
	for _, f := range fields {
		e.names = append(e.names, f.Name)
	}
	return e
}

// Append appends v. dst must not be the Buffer of a.
func (e *AvroEncoder) Append(dst []byte, v record.Value, a *record.Arena) ([]byte, error) {
	start := len(dst) + len(e.frame)
	out, err := e.encoder.Append(append(dst, e.frame...), v, a)
	if err != nil || e.frame == nil {
		return out, err
	}
	body := e.schema.ToFramed(out[start:])
	if start+len(body) == len(out) {
		return out, nil
	}
	return append(out[:start], body...), nil
}

// AppendKey is Append, except that a record's fields may also be given in order: one as it is, and several as a list.
// Groups, and keys of several expressions, have that form.
func (e *AvroEncoder) AppendKey(dst []byte, key record.Value, a *record.Arena) ([]byte, error) {
	switch {
	case len(e.names) == 1 && key.Kind() != record.Object:
		key = e.named(a, key)
	case len(e.names) > 1 && key.Kind() == record.List && key.Len() == len(e.names):
		var room [8]record.Value
		parts, elements := room[:0], key.Elements()
		for v, ok := elements.Next(a); ok; v, ok = elements.Next(a) {
			parts = append(parts, v)
		}
		key = e.named(a, parts...)
	}
	return e.Append(dst, key, a)
}

func (e *AvroEncoder) named(a *record.Arena, parts ...record.Value) record.Value {
	object := append(a.Buffer(), '{')
	for i, v := range parts {
		object = append(v.AppendTyped(append(record.OfText(e.names[i]).AppendJSON(object), ':')), ',')
	}
	object[len(object)-1] = '}'
	return record.OfObject(a.Keep(object))
}
