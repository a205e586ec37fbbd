package trial

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/avro"
	"github.com/weirstream/weir/internal/record"
)

// Producer turns JSON into the bytes of one source's topic. The zero value is for a topic without Avro.
type Producer struct {
	keys, values *side // nil for a format other than Avro
	arena        record.Arena
}

// side is a source's Avro keys, or its values.
type side struct {
	trial    *Trial
	bare     bool
	schema   *avro.Schema                   // nil where each value gets one of its own
	encoders map[string]*format.AvroEncoder // by the text of their schemas
}

func (t *Trial) newSide(f format.Format, in format.AvroIn, supplied *avro.Schema) *side {
	if f != format.Avro {
		return nil
	}
	return &side{trial: t, bare: in.Schema != nil, schema: cmp.Or(in.Schema, supplied, in.Reader), encoders: map[string]*format.AvroEncoder{}}
}

// frameFor registers a writer's schema under a subject of its own, since a registry compares it with every version there.
func (t *Trial) frameFor(schema *avro.Schema) (format.AvroOut, format.Registered, error) {
	t.writers++
	subject := fmt.Sprint("weir input ", t.writers)
	id, err := t.register(subject, schema)
	return format.AvroOut{Subject: subject}, format.Registered{ID: id, Schema: schema}, err
}

func (s *side) encoderFor(v record.Value, a *record.Arena) (_ *format.AvroEncoder, err error) {
	var text string
	if s.schema == nil {
		text = infer(v, a)
	}
	if e := s.encoders[text]; e != nil {
		return e, nil
	}
	out, bound := format.AvroOut{}, format.Registered{Schema: s.schema}
	if s.schema == nil {
		if bound.Schema, err = avro.Parse(text); err != nil {
			return nil, fmt.Errorf("making up an Avro schema, since none is known: %w", err)
		}
	}
	if !s.bare {
		if out, bound, err = s.trial.frameFor(bound.Schema); err != nil {
			return nil, err
		}
	}
	s.encoders[text] = out.NewEncoder(bound)
	return s.encoders[text], nil
}

// Value returns the bytes for a value in JSON. It leaves a tombstone, and what goes to no Avro source, as it is.
func (p *Producer) Value(json []byte) ([]byte, error) {
	if p.values == nil || json == nil {
		return json, nil
	}
	p.arena.Reset()
	v, err := record.ParseJSON(record.String(json), &p.arena)
	if err != nil {
		return nil, fmt.Errorf("an Avro value is given as JSON: %w", err)
	}
	encoder, err := p.values.encoderFor(v, &p.arena)
	if err != nil {
		return nil, err
	}
	return encoder.Append([]byte{}, v, &p.arena)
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

// Written returns a function that gives the bytes for a value that is Avro already, by a schema of its own. A source
// that reads frames gets it as it is, and any other what it would for the same value in JSON.
func (p *Producer) Written(schema *avro.Schema) (func(body []byte) ([]byte, error), error) {
	if p.values != nil && !p.values.bare {
		_, bound, err := p.values.trial.frameFor(schema)
		return func(body []byte) ([]byte, error) {
			return append(format.AppendFrame(nil, bound.ID), schema.ToFramed(body)...), nil
		}, err
	}
	if p.values != nil && p.values.schema.Text() == schema.Text() {
		return func(body []byte) ([]byte, error) { return append([]byte{}, body...), nil }, nil
	}
	decoder, err := decoderOf(schema)
	return func(body []byte) ([]byte, error) {
		p.arena.Reset()
		v, err := decoder.Value(body, &p.arena)
		if err != nil {
			return nil, err
		}
		return p.Value(v.AppendJSON(nil))
	}, err
}
