package trial

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/record"
)

// Producer turns JSON into the bytes of one source's topic. The zero value is for a topic without schemas.
type Producer struct {
	keys, values *side // nil for a format without schemas
	arena        record.Arena
}

// side is a source's keys, or its values, in a format with schemas.
type side struct {
	trial    *Trial
	codec    format.SchemaCodec
	bare     bool
	schema   format.Schema             // nil where each value gets one of its own
	encoders map[string]format.Encoder // by the text of their schemas
}

func (t *Trial) newSide(in format.Input, supplied format.Schema) *side {
	codec, ok := in.Codec.(format.SchemaCodec)
	if !ok {
		return nil
	}
	return &side{trial: t, codec: codec, bare: in.Schema != nil, schema: cmp.Or(in.Schema, supplied, in.Reader), encoders: map[string]format.Encoder{}}
}

// frameFor registers a writer's schema under a subject of its own, since a registry compares it with every version there.
func (t *Trial) frameFor(schema format.Schema) (format.Registered, error) {
	t.writers++
	subject := fmt.Sprint("weir input ", t.writers)
	id, err := t.register(subject, schema)
	return format.Registered{ID: id, Schema: schema}, err
}

func (s *side) encoderFor(v record.Value, a *record.Arena) (_ format.Encoder, err error) {
	var text string
	if s.schema == nil {
		text = s.codec.InferSchema(v, a)
	}
	if e := s.encoders[text]; e != nil {
		return e, nil
	}
	bound := format.Registered{Schema: s.schema}
	if s.schema == nil {
		bound.Schema, err = s.codec.ParseSchema(text)
		if err != nil {
			return nil, fmt.Errorf("making up an %s schema, since none is known: %w", s.codec.Title(), err)
		}
	}
	if !s.bare {
		bound, err = s.trial.frameFor(bound.Schema)
		if err != nil {
			return nil, err
		}
	}
	s.encoders[text] = s.codec.NewEncoder(format.EncoderConfig{Registered: bound, Framed: !s.bare})
	return s.encoders[text], nil
}

// Value returns the bytes for a value in JSON. It leaves a tombstone, and what goes to a source without schemas, as it is.
func (p *Producer) Value(json []byte) ([]byte, error) {
	if p.values == nil || json == nil {
		return json, nil
	}
	p.arena.Reset()
	v, err := record.ParseJSON(record.String(json), &p.arena)
	if err != nil {
		return nil, fmt.Errorf("an %s value is given as JSON: %w", p.values.codec.Title(), err)
	}
	encoder, err := p.values.encoderFor(v, &p.arena)
	if err != nil {
		return nil, err
	}
	return encoder.AppendValue([]byte{}, &record.Record{Meta: &record.Meta{Arena: &p.arena}, Body: v})
}

// Key returns the bytes for a key, which is text if it was quoted and else JSON. Where that does not fit the schema
// the other is tried, so that a key can be given as it is printed.
func (p *Producer) Key(key []byte, quoted bool) ([]byte, error) {
	if p.keys == nil || key == nil {
		return key, nil
	}
	p.arena.Reset()
	first := record.OfText(record.String(key))
	second, notJSON := record.ParseJSON(record.String(key), &p.arena)
	if notJSON == nil && !quoted {
		first, second = second, first
	}
	encoder, err := p.keys.encoderFor(first, &p.arena)
	if err != nil {
		return nil, fmt.Errorf("the key: %w", err)
	}
	b, err := encoder.AppendKey([]byte{}, first, &p.arena)
	if err == nil {
		return b, nil
	}
	if notJSON == nil && (quoted || first.Kind() < record.List) {
		if b, other := encoder.AppendKey([]byte{}, second, &p.arena); other == nil {
			return b, nil
		}
	}
	return nil, fmt.Errorf("the key: %w", err)
}

// Written returns a function that gives the bytes for a value that is encoded already, by a schema of its own. A source
// that reads frames gets it as it is, and any other what it would for the same value in JSON.
func (p *Producer) Written(schema format.Schema) (func(body []byte) ([]byte, error), error) {
	if p.values != nil && !p.values.bare && p.values.codec == schema.Codec() {
		bound, err := p.values.trial.frameFor(schema)
		return func(body []byte) ([]byte, error) {
			return schema.AppendFramed(nil, bound.ID, body), nil
		}, err
	}
	if p.values != nil && p.values.bare && p.values.schema.Text() == schema.Text() {
		return func(body []byte) ([]byte, error) { return append([]byte{}, body...), nil }, nil
	}
	decoder := newDecoder(format.Registered{Schema: schema}, false)
	return func(body []byte) ([]byte, error) {
		p.arena.Reset()
		v, err := decoder.Value(body, &record.Meta{Arena: &p.arena})
		if err != nil {
			return nil, err
		}
		return p.Value(v.AppendJSON(nil))
	}, nil
}
