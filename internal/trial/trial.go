// Package trial lets weir dev and weir test take and show topics that have schemas as JSON. It stands where producers and
// consumers do, so the topology itself decodes and encodes as it would on a cluster.
package trial

import (
	"slices"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
)

// Register adds a schema to the registry that the topology will use. Equal schemas must share an id.
type Register func(subject string, schema format.Schema) (id int32, err error)

// Supplied has schemas that the topology file lacks, by the topic of a source or a sink.
type Supplied struct{ Values, Keys map[string]format.Schema }

// Trial is the outside of one run. It is not safe for concurrent use.
type Trial struct {
	// Unchecked lists the subjects of sinks for which no schema is known. The run must write them as JSON.
	Unchecked []string

	register     Register
	producers    map[string]*Producer
	latest       map[string]format.Registered // by subject
	keys, values map[string][]format.Decoder  // by topic
	writers      int                          // the schemas registered for input
	arena        record.Arena
}

// New registers the schemas of g's sinks.
func New(g *graph.Graph, supplied Supplied, register Register) (*Trial, error) {
	t := &Trial{
		register: register, producers: map[string]*Producer{}, latest: map[string]format.Registered{},
		keys: map[string][]format.Decoder{}, values: map[string][]format.Decoder{},
	}
	for _, s := range g.Sources {
		t.producers[s.Topic] = &Producer{
			keys:   t.newSide(s.Keys, supplied.Keys[s.Topic]),
			values: t.newSide(s.Values, supplied.Values[s.Topic]),
		}
	}
	var outputs []output
	for _, s := range g.Sinks {
		if format.HasSchemas(s.Keys.Codec) {
			outputs = append(outputs, output{s.Keys, s.Topic, supplied.Keys[s.Topic], t.keys})
		}
		if format.HasSchemas(s.Values.Codec) {
			outputs = append(outputs, output{s.Values, s.Topic, supplied.Values[s.Topic], t.values})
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

// output is the keys, or values, of one sink.
type output struct {
	format.Output
	topic     string
	supplied  format.Schema
	consumers map[string][]format.Decoder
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
		bound.ID, err = t.register(o.Subject, o.Schema)
		if err != nil {
			return err
		}
	case bound.Schema == nil:
		if !slices.Contains(t.Unchecked, o.Subject) {
			t.Unchecked = append(t.Unchecked, o.Subject)
		}
		return nil
	}
	o.consumers[o.topic] = append(o.consumers[o.topic], newDecoder(bound, o.Subject != ""))
	return nil
}

// newDecoder returns a decoder for what was written with one schema.
func newDecoder(bound format.Registered, framed bool) format.Decoder {
	codec := bound.Schema.Codec()
	config := format.DecoderConfig{Input: format.Input{Codec: codec}, Schemas: oneSchema(bound)}
	if !framed {
		config.Schema = bound.Schema
	}
	return codec.NewDecoder(config)
}

// oneSchema is a registry that knows a single id.
type oneSchema format.Registered

func (s oneSchema) ByID(id int32, _ int64) (format.Schema, error) {
	if id != s.ID {
		return nil, format.UnknownID(id)
	}
	return s.Schema, nil
}

// Producer returns the one for the topic of a source.
func (t *Trial) Producer(topic string) *Producer { return t.producers[topic] }

// Show returns a sink's record with its value as JSON and its key as text, where they have schemas. Anything else is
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

func (t *Trial) read(consumers []format.Decoder, b []byte) (record.Value, bool) {
	if b == nil {
		return record.Value{}, false
	}
	t.arena.Reset()
	for _, decoder := range consumers {
		if v, err := decoder.Value(b, &record.Meta{Arena: &t.arena}); err == nil {
			return v, true
		}
	}
	return record.Value{}, false
}
