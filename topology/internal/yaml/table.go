package yaml

import (
	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/topology/internal/check"
)

var (
	tableKinds = []string{"false", "true", "global"}
	tables     = map[string]graph.Table{"true": graph.Sharded, "global": graph.Global}
)

// readTable reads the keys that make a source a table, and those that say more about its rows.
func readTable(pt *check.Part, m spec.Mapping) {
	s := pt.Source
	kind, ok := spec.ReadEnum(m.Get("table"), tableKinds...)
	pt.Unknown = pt.Unknown || !ok
	s.Table = tables[kind]
	s.Partial, _ = spec.ReadBool(m.Get("partial"))
	if s.Table == graph.Stream && !s.Updates() {
		if ok && m.Has("key") {
			m.Key("key").Errorf("`key` is the key of a table's row; add table: true, or remove it")
		}
		if ok && m.Sound && m.Has("partial") {
			m.Key("partial").Errorf("`partial` is about the rows of a table; add table: true, or remove it")
		}
		return
	}
	key, parts := spec.ReadTuple(m.Get("key"))
	if key != nil && !key.IsKey() {
		s.Key = key
		s.NamesDeleted = s.KeyInValue()
	}
	pt.Reads = append(pt.Reads, parts...)
	pt.StartAt = m.Get("start").At()
	if s.Table == graph.Stream {
		return
	}
	if s.Start != graph.Earliest && !s.Partial {
		m.Key("start").Errorf("a table that is not read from its start lacks rows; remove `start`, or accept that with partial: true")
	}
	for _, name := range []string{"time", "time_unit", "zone", "grace", "idle_after", "when_idle", "max_future", "keyed_by", "as_events"} {
		if m.Has(name) {
			pt.ForSteps = append(pt.ForSteps, diag.Reference{Name: name, At: m.Key(name).At()})
		}
	}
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
