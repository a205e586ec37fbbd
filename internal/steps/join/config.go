package join

import (
	"time"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

// The types of join.
const (
	Inner = "inner"
	Left  = "left"
	Outer = "outer"
)

// Config describes a join.
type Config struct {
	// With names the second input.
	With diag.Reference
	// Key is evaluated on the first input, and WithKey on the second.
	Key, WithKey step.Tuple
	Within       time.Duration
	// As is the field that is set to the record of the second input.
	As *record.Field
	// Type is Inner, Left or Outer.
	Type string
}

// New returns the step that c describes.
func New(c Config) step.Step {
	return &join{
		with:   c.With,
		keys:   [2]*expr.Expr{fromSide: c.Key.Whole, withSide: c.WithKey.Whole},
		parts:  [2][]*expr.Expr{fromSide: c.Key.Parts, withSide: c.WithKey.Parts},
		within: c.Within.Milliseconds(),
		as:     c.As,
		kind:   c.Type,
	}
}

func parse(n spec.Node, _ step.Scope) step.Step {
	m := n.Mapping(options)
	c := Config{As: spec.ReadField(m.Get("as"))}
	c.With.Name, _ = spec.ReadText(m.Get("with"))
	c.With.At = m.Get("with").At()
	c.Key.Whole, c.Key.Parts = spec.ReadTuple(m.Get("key"))
	c.WithKey = c.Key
	if m.Has("with_key") {
		c.WithKey.Whole, c.WithKey.Parts = spec.ReadTuple(m.Get("with_key"))
	}
	// A single expression may itself give a list, so only two written lists can be known to differ.
	a := len(c.Key.Parts)
	b := len(c.WithKey.Parts)
	if c.Key.Whole != nil && c.WithKey.Whole != nil && a > 1 && b > 1 && a != b {
		m.Get("with_key").Errorf("`key` has %d parts and `with_key` has %d, so nothing would match; give both the same number", a, b)
	}
	c.Within, _ = spec.ReadDuration(m.Get("within"))
	c.Type, _ = spec.ReadEnum(m.Get("type"), Inner, Left, Outer)
	return New(c)
}
