package lookup

import (
	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

// What can become of a record that finds no row.
const (
	Keep       = "keep"
	Drop       = "drop"
	DeadLetter = "dead_letter"
)

// Config describes a lookup.
type Config struct {
	Table step.Table
	// TableAt is where the table is named.
	TableAt diag.Position
	Key     step.Tuple
	// As is the field that is set to the row.
	As *record.Field
	// Missing is Keep, Drop or DeadLetter.
	Missing string
}

// New returns the step that c describes.
func New(c Config) step.Step {
	l := &lookup{table: c.Table, tableAt: c.TableAt, key: c.Key.Whole, parts: c.Key.Parts, as: c.As, missing: c.Missing}
	if c.Table.Global {
		return global{l}
	}
	return sharded{lookup: l}
}

func parse(n spec.Node, scope step.Scope) step.Step {
	m := n.Mapping(options)
	c := Config{TableAt: m.Get("table").At(), As: spec.ReadField(m.Get("as"))}
	c.Key.Whole, c.Key.Parts = spec.ReadTuple(m.Get("key"))
	c.Missing, _ = spec.ReadEnum(m.Get("missing"), policies...)
	var known bool
	c.Table, known = scope.Table(m.Get("table"))
	if !known {
		c.Table.Global = true // such a lookup keeps no state, so a missing id gets no second error
	}
	return New(c)
}
