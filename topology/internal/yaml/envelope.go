package yaml

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
)

const (
	// Both limits are those of weir dev, so that an envelope serves for either.
	maxTestPartition = 1023
	maxTimestamp     = math.MaxInt64 / int64(time.Millisecond)
	// deadLetters stands for the dead-letter topic, whose full name may depend on the environment.
	deadLetters = "dead-letters"
)

var envelopeOptions = []spec.Option{
	{Name: "topic", Type: spec.Text, Doc: "the record's topic, where there is a choice"},
	{Name: "partition", Type: spec.Int, Doc: "the partition, counted from 0"},
	{Name: "key", Type: spec.Any, Doc: "the key: text, other JSON as its compact text, or null for none"},
	{Name: "value", Type: spec.Any, Doc: "the value as JSON, or null for a tombstone"},
	{Name: "raw", Type: spec.Text, Doc: "the exact bytes, in place of value"},
	{Name: "raw_base64", Type: spec.Text, Doc: "the exact bytes in Base64, in place of value; it goes before raw"},
	{Name: "key_base64", Type: spec.Text, Doc: "the exact bytes of the key in Base64; it goes before key"},
	{Name: "timestamp", Type: spec.Text, Doc: "the Kafka timestamp, in epoch milliseconds or ISO 8601"},
	{Name: "headers", Type: spec.Any, Doc: "a mapping of names to text"},
}

// ends has the topics that an envelope can name.
type ends struct {
	*parser
	sourceOf map[string]*graph.Source // by topic, and failing that by name
	streams  []*graph.Source
	textOut  map[string]bool // by the topic of each sink: whether its values are text
	// unsure says that the file has faults, so a topic that is not found may be no mistake.
	unsure bool
}

func (p *parser) ends() *ends {
	e := &ends{parser: p, sourceOf: map[string]*graph.Source{}, textOut: map[string]bool{}}
	e.unsure = p.graph.Name == "" || len(p.draft.Sources) == 0 || len(p.draft.Sinks) == 0
	for _, pt := range p.draft.Sources {
		e.sourceOf[pt.Source.Name] = pt.Source
		if !pt.IsTable() {
			e.streams = append(e.streams, pt.Source)
		}
	}
	onlyTables := len(e.streams) == 0
	for _, pt := range p.draft.Sources {
		if onlyTables {
			e.streams = append(e.streams, pt.Source)
		}
		e.sourceOf[pt.Source.Topic] = pt.Source
		e.unsure = e.unsure || pt.Unknown || pt.Source.Topic == ""
	}
	for _, pt := range p.draft.Sinks {
		e.textOut[pt.Sink.Topic] = !pt.Sink.Values.Codec.Structured()
		e.unsure = e.unsure || pt.Sink.Topic == ""
	}
	return e
}

func (e *ends) readInput(m spec.Mapping) (*graph.Source, graph.Envelope) {
	if m.IsEmpty() {
		m.Errorf("this entry is empty; write a record, as in value: {amount: 5}, or a move, as in advance: 10s")
	}
	source := &graph.Source{}
	switch topic := e.readTopic(m.Get("topic")); {
	case e.unsure || m.Has("topic") && topic == "":
	case e.sourceOf[topic] != nil:
		source = e.sourceOf[topic]
	case topic != "":
		m.Get("topic").Errorf("no source reads %q; %s", topic, e.file.Report.Suggest(topic, e.draft.SourceNames()))
	case len(e.streams) == 1:
		source = e.streams[0]
	case m.Sound:
		m.Errorf("this record could be for any of %d streams; add its `topic`", len(e.streams))
	}
	isText := source.Values.Codec != nil && !source.Values.Codec.Structured()
	return source, readEnvelope(m, source.Topic, isText)
}

func (e *ends) readOutput(m spec.Mapping) graph.Envelope {
	topic := e.readTopic(m.Get("topic"))
	switch _, written := e.textOut[topic]; {
	case written || e.unsure || m.Has("topic") && topic == "" || e.file.Report.Full():
	case topic == deadLetters || topic == e.graph.DeadLetterTopic():
		topic = e.graph.DeadLetterTopic()
	case topic != "":
		m.Get("topic").Errorf("no sink writes %q; %s", topic, e.file.Report.Suggest(topic, append(slices.Sorted(maps.Keys(e.textOut)), deadLetters)))
	case len(e.textOut) == 1:
		topic = e.draft.Sinks[0].Sink.Topic
	case m.Sound:
		m.Errorf("this record could be in any of %d topics; add its `topic`", len(e.textOut))
	}
	return readEnvelope(m, topic, e.textOut[topic])
}

func readEnvelope(m spec.Mapping, topic string, isText bool) graph.Envelope {
	e := graph.Envelope{Line: m.Line(), Topic: topic}
	partition, named := spec.ReadInt(m.Get("partition"), 0, maxTestPartition)
	e.Partition = int32(partition)
	e.Has.Partition = named
	key := spec.AppendJSON(m.Get("key"), nil)
	e.Key = content(key)
	e.Has.Key = m.Has("key")
	e.QuotedKey = key[0] == '"'
	if m.Has("key_base64") {
		e.Key = readBase64(m.Get("key_base64"))
		e.Has.Key = true
		e.ExactKey = true
	}
	e.Timestamp, e.Has.Timestamp = readTimestamp(m.Get("timestamp"))
	for _, h := range m.Get("headers").Pairs("a mapping, as in {source: web}") {
		e.Headers = append(e.Headers, record.Header{Name: h.Name, Value: content(spec.AppendJSON(h.Value, nil))})
	}
	switch value := spec.AppendJSON(m.Get("value"), nil); {
	case m.Has("raw") && m.Has("value"):
		m.Key("raw").Errorf("both `value` and `raw` are given; keep `value` for JSON, or `raw` for exact bytes")
	case m.Has("raw_base64") && m.Has("value"):
		m.Key("raw_base64").Errorf("both `value` and `raw_base64` are given; keep `value` for JSON, or `raw_base64` for exact bytes")
	case m.Has("raw_base64"): // weir dev prints it beside raw
		e.Value = readBase64(m.Get("raw_base64"))
		e.Has.Raw = true
	case m.Has("raw"):
		text, _ := spec.ReadScalar(m.Get("raw"), "text, in single quotes if it looks like JSON")
		e.Value = append([]byte{}, text...)
		e.Has.Raw = true
	case string(value) == "null":
		e.Has.Value = m.Has("value")
	case isText && value[0] == '"':
		e.Value = content(value)
		e.Has.Raw = true
	default:
		e.Value = value
		e.Has.Value = true
	}
	return e
}

func readBase64(n spec.Node) []byte {
	const want = "padded standard Base64, as in AAAAAAE="
	text, _ := spec.ReadScalar(n, want)
	exact, err := base64.StdEncoding.AppendDecode([]byte{}, []byte(text))
	if err != nil {
		n.Errorf("%.60q is not Base64; write %s", text, want)
	}
	return exact
}

// content returns the bytes that JSON stands for: none for null, the text of a string, or else the JSON itself.
func content(value []byte) []byte {
	var text *string
	switch {
	case json.Unmarshal(value, &text) != nil:
		return value
	case text == nil:
		return nil
	}
	return append([]byte{}, *text...)
}

func readTimestamp(n spec.Node) (int64, bool) {
	const want = "a time from 1970 to 2262, as 2024-01-15T08:00:00Z or in epoch milliseconds"
	text, ok := spec.ReadScalar(n, want)
	if !ok {
		return 0, false
	}
	ms, err := record.KafkaTimestamp(text)
	if err != nil || ms < 0 || ms > maxTimestamp {
		n.Errorf("%.60q is not a time that Kafka can hold; write %s", text, want)
		return 0, false
	}
	return ms, true
}
