package cmd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/cmd/internal/broker"
	"github.com/weirstream/weir/cmd/internal/input"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/codecs"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/trial"
)

// newTrial fills the registry. It changes g, so that a sink whose schema only a real registry has writes JSON.
func (d *dev) newTrial(g *graph.Graph, registry *broker.Registry) (*trial.Trial, error) {
	values, err := byTopic(g, d.schemas, false)
	if err != nil {
		return nil, fmt.Errorf("--schema: %w", err)
	}
	keys, err := byTopic(g, d.keySchemas, true)
	if err != nil {
		return nil, fmt.Errorf("--key-schema: %w", err)
	}
	t, err := trial.New(g, trial.Supplied{Values: values, Keys: keys}, func(subject string, schema format.Schema) (int32, error) {
		id, err := registry.Register(subject, schema.Text())
		return int32(id), err
	})
	if err != nil {
		return nil, failed(err)
	}
	for _, subject := range t.Unchecked {
		d.config.Logger.Warn("no schema is known for a sink's subject, so its records are not checked; give one with --schema or --key-schema",
			"subject", subject)
	}
	for _, s := range g.Sinks {
		if slices.Contains(t.Unchecked, s.Values.Subject) {
			s.Values = format.Output{Codec: format.JSON}
		}
		if slices.Contains(t.Unchecked, s.Keys.Subject) {
			s.Keys = format.Output{Codec: format.Text}
		}
	}
	return t, nil
}

// byTopic puts topics in place of the names of sources, and refuses a schema that nothing would use.
func byTopic(g *graph.Graph, given input.Schemas, keys bool) (map[string]format.Schema, error) {
	open := map[string]string{} // the topic of each name that can take a schema
	for _, s := range g.Sources {
		in := s.Values
		if keys {
			in = s.Keys
		}
		if in.Framed() {
			open[s.Topic] = s.Topic
			if open[s.Name] == "" {
				open[s.Name] = s.Topic
			}
		}
	}
	for _, s := range g.Sinks {
		out := s.Values
		if keys {
			out = s.Keys
		}
		if format.HasSchemas(out.Codec) && out.Schema == nil {
			open[s.Topic] = s.Topic
		}
	}
	schemas := map[string]format.Schema{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if open[name] == "" {
			titles, _ := codecs.SchemaFormats()
			return nil, fmt.Errorf("%.250q is no topic that is %s there and lacks a schema in the file; those are %q", name, titles, slices.Sorted(maps.Keys(open)))
		}
		schemas[open[name]] = given[name]
	}
	return schemas, nil
}
