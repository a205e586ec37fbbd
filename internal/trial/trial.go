// Package trial lets weir dev and weir test take and show Avro topics as JSON. It stands where producers and consumers
// do, so the topology itself decodes and encodes as it would on a cluster. It imports the graph, format and record.
package trial

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/avro"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
)

// Register adds a schema to the registry that the topology will use. Equal schemas must share an id.
type Register func(subject string, schema *avro.Schema) (id int32, err error)

// Supplied has schemas that the topology file lacks, by the topic of a source or a sink.
type Supplied struct{ Values, Keys map[string]*avro.Schema }

// Trial is the outside of one run. It is not safe for concurrent use.
type Trial struct {
	// Unchecked lists the subjects of sinks for which no schema is known. The run must write them as JSON.
	Unchecked []string

	register     Register
	producers    map[string]*Producer
	latest       map[string]format.Registered // by subject
	keys, values map[string][]consumer        // by topic
	writers      int                          // the schemas registered for input
	arena        record.Arena
}

// consumer reads what one sink writes.
type consumer struct {
	framed  bool
	id      int32
	schema  *avro.Schema
	decoder *avro.Decoder
}

// New registers the schemas of g's sinks.
func New(g *graph.Graph, supplied Supplied, register Register) (*Trial, error) {
	t := &Trial{
		register: register, producers: map[string]*Producer{}, latest: map[string]format.Registered{},
		keys: map[string][]consumer{}, values: map[string][]consumer{},
	}
	for _, s := range g.Sources {
		t.producers[s.Topic] = &Producer{
			keys:   t.newSide(s.KeyFormat, s.KeyAvro, supplied.Keys[s.Topic]),
			values: t.newSide(s.Format, s.Avro, supplied.Values[s.Topic]),
		}
	}
	var outputs []output
	for _, s := range g.Sinks {
		if s.KeyFormat == format.Avro {
			outputs = append(outputs, output{s.KeyAvro, s.Topic, supplied.Keys[s.Topic], t.keys})
		}
		if s.Format == format.Avro {
			outputs = append(outputs, output{s.Avro, s.Topic, supplied.Values[s.Topic], t.values})
		}
	}
	for _, o := range outputs {
		if err := t.publish(o); err != nil {
			return nil, err
		}
	}
	for _, o := range outputs {
		if err := t.subscribe(o); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// output is the Avro keys, or values, of one sink.
type output struct {
	format.AvroOut
	topic     string
	supplied  *avro.Schema
	consumers map[string][]consumer
}

// publish comes before any subscribe, since one sink may name the subject that another registers.
func (t *Trial) publish(o output) error {
	schema := o.Schema
	if schema == nil {
		schema = o.supplied
	}
	if schema == nil || o.Subject == "" {
		return nil
	}
	id, err := t.register(o.Subject, schema)
	t.latest[o.Subject] = format.Registered{ID: id, Schema: schema}
	return err
}

func (t *Trial) subscribe(o output) (err error) {
	bound := t.latest[o.Subject]
	switch {
	case o.Subject == "":
		bound.Schema = o.Schema
	case o.Schema != nil:
		bound.Schema = o.Schema
		if bound.ID, err = t.register(o.Subject, o.Schema); err != nil {
			return err
		}
	case bound.Schema == nil:
		if !slices.Contains(t.Unchecked, o.Subject) {
			t.Unchecked = append(t.Unchecked, o.Subject)
		}
		return nil
	}
	decoder, err := decoderOf(bound.Schema)
	o.consumers[o.topic] = append(o.consumers[o.topic], consumer{o.Subject != "", bound.ID, bound.Schema, decoder})
	return err
}

func decoderOf(schema *avro.Schema) (*avro.Decoder, error) {
	reading, err := avro.Resolve(schema, nil, false)
	if err != nil {
		return nil, fmt.Errorf("preparing to read a schema: %w", err)
	}
	return reading.NewDecoder(nil), nil
}

// Producer returns the one for the topic of a source.
func (t *Trial) Producer(topic string) *Producer { return t.producers[topic] }

// Show returns a sink's record with an Avro value as JSON, and an Avro key as the text of its value. Anything else is
// returned as it is.
func (t *Trial) Show(topic string, key, value []byte) (shownKey, shownValue []byte) {
	if v, ok := t.read(t.keys[topic], key); ok {
		key = v.AppendText([]byte{})
	}
	if v, ok := t.read(t.values[topic], value); ok {
		value = v.AppendJSON(nil)
	}
	return key, value
}

func (t *Trial) read(consumers []consumer, b []byte) (record.Value, bool) {
	if b == nil {
		return record.Value{}, false
	}
	t.arena.Reset()
	id, framed, hasFrame := format.Unframe(b)
	for _, c := range consumers {
		body := b
		if c.framed {
			if !hasFrame || id != c.id {
				continue
			}
			body = c.schema.FromFramed(framed, &t.arena)
		}
		if v, err := c.decoder.Value(body, &t.arena); err == nil {
			return v, true
		}
	}
	return record.Value{}, false
}
