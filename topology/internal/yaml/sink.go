package yaml

import (
	"github.com/weirstream/weir/internal/format/codecs"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/topology/internal/check"
	"slices"
)

var sinkOptions = []spec.Option{
	{Name: "topic", Type: spec.Text, Required: true, Doc: "the topic to write"},
	fromOption,
	{Name: "format", Type: spec.Enum, Default: "json", Values: codecs.Names(), Doc: "the encoding of values"},
	{Name: "schema", Type: spec.Text, Doc: "the Avro schema file for values, where it is not the subject's latest version"},
	{Name: "subject", Type: spec.Text, Doc: "the registry's subject for values, where it is not TOPIC-value"},
	{Name: "framing", Type: spec.Enum, Default: "confluent", Values: framings, Doc: "whether Avro keys and values start with their schema's id"},
	{Name: "key", Type: spec.Exprs, Doc: "the key, where it is not $key"},
	{Name: "key_format", Type: spec.Enum, Default: "text", Values: codecs.Names(), Doc: "the encoding of keys"},
	{Name: "key_schema", Type: spec.Text, Doc: "as schema, for keys"},
	{Name: "key_subject", Type: spec.Text, Doc: "the registry's subject for keys, where it is not TOPIC-key"},
	{Name: "headers", Type: spec.NamedExprs, Doc: "headers to set"},
	{Name: "timestamp", Type: spec.Expr, Doc: "the Kafka timestamp, where it is not the time of writing"},
}

func (p *parser) readSinks(n spec.Node) {
	var items []spec.Node
	if n.IsEmpty() {
		n.Errorf("sinks is empty; name a topic to write, as in - topic: results")
	} else {
		items, _ = p.items(n, "- topic: results")
	}
	for _, item := range items {
		p.draft.Sinks = append(p.draft.Sinks, p.readSink(item.Called("a sink").Mapping(sinkOptions)))
	}
}

func (p *parser) readSink(m spec.Mapping) *check.Part {
	s := &graph.Sink{}
	pt := &check.Part{Sink: s, At: m.At(), TopicAt: m.Get("topic").At(), Unknown: !m.IsMapping()}
	p.readFrom(pt, m.Get("from"))

	s.Topic = p.readTopic(m.Get("topic"))
	s.ID = s.Topic
	p.readSinkEncoding(pt, m)
	s.Key, s.KeyParts = spec.ReadTuple(m.Get("key"))
	pt.Reads = slices.Clone(s.KeyParts)
	s.Timestamp = spec.ReadExpr(m.Get("timestamp"))
	pt.Reads = append(pt.Reads, s.Timestamp)
	for _, pair := range m.Get("headers").Pairs("{name: EXPRESSION}") {
		if pair.Name == "" {
			pair.Key.Errorf("a header has no name; give it one")
		}
		h := graph.Header{Name: pair.Name, Value: spec.ReadExpr(pair.Value)}
		s.Headers = append(s.Headers, h)
		pt.Reads = append(pt.Reads, h.Value)
	}
	return pt
}
