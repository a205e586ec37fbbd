package yaml

import (
	"fmt"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/format/codecs"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/topology/internal/check"
)

var sourceOptions = []spec.Option{
	{Name: "topic", Type: spec.Text, Doc: "the topic to read, where it differs from the source's name"},
	{Name: "format", Type: spec.Enum, Default: "json", Values: codecs.Names(), Doc: "the encoding of values"},
	{Name: "key_format", Type: spec.Enum, Default: "text", Values: codecs.Names(), Doc: "the encoding of keys"},
	{Name: "schema", Type: spec.Text, Doc: "the Avro schema file that values were written with, where they have no frame"},
	{Name: "reader_schema", Type: spec.Text, Doc: "an Avro schema file as which values are read, whatever they were written with"},
	{Name: "key_schema", Type: spec.Text, Doc: "as schema, for keys"},
	{Name: "key_reader_schema", Type: spec.Text, Doc: "as reader_schema, for keys"},
	{Name: "unwrap", Type: spec.Enum, Values: unwrappers, Doc: "reads change events as the rows that they leave"},
	{Name: "as_events", Type: spec.Bool, Default: "false", Doc: "takes each record of a table, a Debezium source or a compacted topic for an event of its own"},
	{Name: "start", Type: spec.Text, Default: "earliest", Doc: "earliest, latest or a time: where a new group begins"},
	{Name: "time", Type: spec.Expr, Doc: "the event time, where it is not the Kafka timestamp"},
	{Name: "time_unit", Type: spec.Enum, Values: timeUnitNames, Doc: "what a number in time counts, where its magnitude is not to decide"},
	{Name: "zone", Type: spec.Text, Doc: "the time zone of times that have none, as in Europe/Berlin or +05:30, where it is not UTC"},
	{Name: "grace", Type: spec.Duration, Default: "5s", Doc: "the disorder that is allowed within a partition; left out, joins, sessions, sliding windows and match allow up to 5m"},
	{Name: "idle_after", Type: spec.Text, Default: "10s", Doc: "the silence after which a partition is idle, or never; left out, one with recent records is given 130s"},
	{Name: "when_idle", Type: spec.Enum, Default: "wait", Values: idlePolicies, Doc: "what event time does while all partitions are idle"},
	{Name: "max_future", Type: spec.Duration, Default: "1m", Doc: "how far an event time may be ahead of the clock"},
	{Name: "keyed_by", Type: spec.Names, Doc: "the fields, or $key, by which the topic is already partitioned"},
	{Name: "rare_fields", Type: spec.Names, Doc: "the fields that are spelled right although a sample of the records may lack them"},
	{Name: "table", Type: spec.Enum, Default: "false", Values: tableKinds, Doc: "makes each record the new row of its key; lookups keep the rows in shards (true) or on every instance (global)"},
	{Name: "key", Type: spec.Exprs, Doc: "the key by which lookups find a row, and that of a row without a Kafka key"},
	{Name: "partial", Type: spec.Bool, Default: "false", Doc: "accepts results over a table that is not read from its start, or whose topic has lost rows"},
}

func (p *parser) readSources(n spec.Node) {
	var pairs []spec.Pair
	ok := p.sound(func() {
		if n.IsEmpty() {
			n.Errorf("sources is empty; name a topic to read, as in sources: {orders: {}}")
			return
		}
		pairs = n.Pairs("a mapping, as in sources: {orders: {}}")
		if len(pairs) > maxParts {
			pairs[maxParts].Key.Errorf("this source passes the limit of %d; split the topology", maxParts)
			pairs = nil
		}
	})
	p.draft.LostName = !ok || !n.Exists()
	for _, pair := range pairs {
		pt := p.readSource(pair)
		p.draft.Declare(pt, diag.Reference{Name: pair.Name, At: pair.Key.At()}, p.file.Report)
		p.draft.Sources = append(p.draft.Sources, pt)
	}
}

func (p *parser) readSource(pair spec.Pair) *check.Part {
	s := &graph.Source{Name: pair.Name}
	pt := &check.Part{Source: s, Label: fmt.Sprintf("source %q", s.Name), At: pair.Key.At(), TopicAt: pair.Key.At()}
	m := pair.Value.Called(pt.Label).Mapping(sourceOptions)
	pt.Unknown = !m.Sound

	named := spec.IsID(s.Name)
	if !named {
		pair.Key.Errorf("a source's name takes only letters, digits, - and _; choose such a name, and add topic: %q", s.Name)
	}
	if m.Has("topic") {
		pt.TopicAt = m.Get("topic").At()
		s.Topic = p.readTopic(m.Get("topic"))
	} else if named && p.legalTopic(pair.Key, s.Name) {
		s.Topic = s.Name
	}

	p.readEncoding(pt, m)
	s.Start = readStart(m.Get("start"))
	s.EventTime = readEventTime(m)
	s.KeyedBy = readKeyedBy(m.Get("keyed_by"))
	for _, item := range m.Get("rare_fields").OneOrList() {
		name, _ := spec.ReadScalar(item, "the name of a field, or a path such as user.nickname")
		s.RareFields = append(s.RareFields, name)
	}
	pt.Reads = append([]*expr.Expr{s.Time}, s.KeyedBy...)
	readTable(pt, m)
	s.KeyColumns = s.Updates()
	s.Captures = s.Updates() || s.Table != graph.Stream
	if s.Debezium && s.Updates() && s.KeyedBy != nil {
		m.Key("keyed_by").Warnf("`keyed_by` has no effect on a Debezium source, since a truncate must reach the rows of every partition; remove it")
		s.KeyedBy = nil
	}
	return pt
}

func readKeyedBy(n spec.Node) []*expr.Expr {
	if n.IsEmpty() {
		n.Errorf("keyed_by is empty; write a field, a list of fields or $key")
		return nil
	}
	var keys []*expr.Expr
	for _, item := range n.OneOrList() {
		if !spec.LooksLikeExpr(item) {
			if spec.ReadField(item) != nil {
				keys = append(keys, spec.ReadFields(item)[0].Expr)
			}
		} else if e := spec.ReadExpr(item); e != nil {
			if _, isPath := e.Path(); !isPath && !e.IsKey() {
				item.Errorf("keyed_by cannot compute; write a field, a path such as user.id, or $key")
			}
			keys = append(keys, e)
		}
	}
	return keys
}
