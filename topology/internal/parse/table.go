package parse

import (
	"fmt"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var (
	tableKinds = []string{"false", "true", "global"}
	tables     = map[string]graph.Table{"true": graph.Sharded, "global": graph.Global}
)

func (pt *part) isTable() bool { return pt.source != nil && pt.source.Table != graph.Stream }

// readTable reads the keys that make a source a table.
func readTable(pt *part, m spec.Mapping) {
	s := pt.source
	kind, ok := m.Get("table").Enum(tableKinds...)
	pt.unknown = pt.unknown || !ok
	if s.Table = tables[kind]; s.Table == graph.Stream {
		if ok && m.Has("key") {
			m.Key("key").Errorf("`key` is the key of a table's row; add table: true, or remove it")
		}
		return
	}
	key, parts := m.Get("key").Tuple()
	if key != nil && !key.IsKey() {
		s.Key = key
		s.NamesDeleted = s.KeyInValue()
	}
	if s.Start != graph.Earliest {
		m.Key("start").Errorf("a table is always read from its start, or it would lack rows; remove `start`")
	}
	for _, name := range []string{"time", "time_unit", "zone", "grace", "idle_after", "when_idle", "max_future", "keyed_by", "as_events"} {
		if m.Has(name) {
			m.Key(name).Warnf("`%s` has no effect on a table; remove it", name)
		}
	}
	s.Time, s.KeyedBy, s.Advance, pt.reads = nil, nil, false, parts
}

func (sc scope) Table(n spec.Node) (step.Table, bool) {
	name, ok := n.Scalar("the name of a source that has table: true")
	pt := sc.byName[name]
	if pt != nil {
		pt.read = true
	}
	switch {
	case !ok || pt == nil && sc.lostName || pt != nil && pt.unknown && !pt.isTable():
	case pt == nil || pt.source == nil:
		n.Errorf("table names %q, which is no source; %s", name, sc.file.Suggest(name, sc.names[:len(sc.sources)]))
	case !pt.isTable():
		n.Errorf("%s is a stream; add table: true to it, or pair the two streams with join", pt.label)
	default:
		s, key := pt.source, "$key"
		if s.Key != nil {
			key = s.Key.String()
		}
		if s.Debezium {
			key += ", unwrapped"
		}
		return step.Table{Name: name, Global: s.Table == graph.Global, KeyInValue: s.KeyInValue(), Definition: fmt.Sprintf("in %s by %s", s.Topic, key)}, true
	}
	return step.Table{}, false
}
