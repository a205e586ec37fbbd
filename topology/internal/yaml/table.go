package yaml

import (
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/topology/internal/check"
)

var (
	tableKinds = []string{"false", "true", "global"}
	tables     = map[string]graph.Table{"true": graph.Sharded, "global": graph.Global}
)

// readTable reads the keys that make a source a table.
func readTable(pt *check.Part, m spec.Mapping) {
	s := pt.Source
	kind, ok := spec.ReadEnum(m.Get("table"), tableKinds...)
	pt.Unknown = pt.Unknown || !ok
	s.Table = tables[kind]
	if s.Table == graph.Stream {
		if ok && m.Has("key") {
			m.Key("key").Errorf("`key` is the key of a table's row; add table: true, or remove it")
		}
		return
	}
	key, parts := spec.ReadTuple(m.Get("key"))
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
	s.Time = nil
	s.KeyedBy = nil
	s.Advance = false
	pt.Reads = parts
}

func (sc scope) Table(n spec.Node) (step.Table, bool) {
	name, ok := spec.ReadScalar(n, "the name of a source that has table: true")
	if !ok {
		return step.Table{}, false
	}
	table, found, err := sc.draft.Table(name, sc.file.Report)
	if err != nil {
		n.Errorf("%v", err)
	}
	return table, found
}
