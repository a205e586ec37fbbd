package avro

import (
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/record"
)

// topicEncoder writes a sink's keys, or its values. Each task has its own.
type topicEncoder struct {
	frame   []byte
	schema  *Schema
	encoder *Encoder
	names   []string // of a top-level record's fields
}

func (codec) NewEncoder(c format.EncoderConfig) format.Encoder {
	schema := c.Schema.(*Schema)
	e := &topicEncoder{schema: schema, encoder: schema.NewEncoder()}
	if c.Framed {
		e.frame = format.AppendFrame(nil, c.ID)
	}
	fields, _ := schema.Fields()
	for _, f := range fields {
		e.names = append(e.names, f.Name)
	}
	return e
}

func (e *topicEncoder) AppendValue(dst []byte, r *record.Record) ([]byte, error) {
	return e.append(dst, r.Value(), r.Arena)
}

func (e *topicEncoder) append(dst []byte, v record.Value, a *record.Arena) ([]byte, error) {
	start := len(dst) + len(e.frame)
	out, err := e.encoder.Append(append(dst, e.frame...), v, a)
	if err != nil || e.frame == nil {
		return out, err
	}
	body := e.schema.toFramed(out[start:])
	if start+len(body) == len(out) {
		return out, nil
	}
	return append(out[:start], body...), nil
}

// AppendKey also takes a record's fields in order: one as it is, and several as a list.
// Groups, and keys of several expressions, have that form.
func (e *topicEncoder) AppendKey(dst []byte, key record.Value, a *record.Arena) ([]byte, error) {
	switch {
	case len(e.names) == 1 && key.Kind() != record.Object:
		key = e.named(a, key)
	case len(e.names) > 1 && key.Kind() == record.List && key.Len() == len(e.names):
		var room [8]record.Value
		parts := room[:0]
		elements := key.Elements()
		for v, ok := elements.Next(a); ok; v, ok = elements.Next(a) {
			parts = append(parts, v)
		}
		key = e.named(a, parts...)
	}
	return e.append(dst, key, a)
}

func (e *topicEncoder) named(a *record.Arena, parts ...record.Value) record.Value {
	object := append(a.Buffer(), '{')
	for i, v := range parts {
		object = append(v.AppendTyped(append(record.OfText(e.names[i]).AppendJSON(object), ':')), ',')
	}
	object[len(object)-1] = '}'
	return record.OfObject(a.Keep(object))
}
