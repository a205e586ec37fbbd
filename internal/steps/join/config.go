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
	Semi  = "semi"
	Anti  = "anti"
)

var types = []string{Inner, Left, Outer, Semi, Anti}

// Config describes a join.
type Config struct {
	// With names the second input.
	With diag.Reference
	// Key is evaluated on the first input, and WithKey on the second.
	Key, WithKey step.Tuple
	// Within is nil for a regular join.
	Within *time.Duration
	// As is the field that is set to the record of the second input. Semi and Anti set it only for Where, and may leave it nil.
	As *record.Field
	// Where, unless nil, is a further condition on the first input's record with As set.
	Where *expr.Expr
	// Type is Inner, Left, Outer, Semi or Anti.
	Type string
	// TTL, unless zero, is how long a regular join keeps the records of an append-only input.
	TTL time.Duration
}

// New returns the step that c describes.
func New(c Config) step.Step {
	p := &pairing{
		with:  c.With,
		keys:  [2]*expr.Expr{fromSide: c.Key.Whole, withSide: c.WithKey.Whole},
		parts: [2][]*expr.Expr{fromSide: c.Key.Parts, withSide: c.WithKey.Parts},
		where: c.Where,
		as:    c.As,
		kind:  c.Type,
	}
	if c.Within != nil {
		return &interval{pairing: p, within: c.Within.Milliseconds()}
	}
	return &regular{pairing: p, ttl: c.TTL.Milliseconds()}
}

func parse(n spec.Node, _ step.Scope) step.Step {
	m := n.Mapping(options)
	c := Config{As: spec.ReadField(m.Get("as")), Where: spec.ReadExpr(m.Get("where"))}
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
	c.TTL, _ = spec.ReadPositiveDuration(m.Get("ttl"))
	if m.Has("within") {
		within, _ := spec.ReadDuration(m.Get("within"))
		c.Within = &within
		if m.Has("ttl") {
			m.Key("ttl").Errorf("`ttl` is for joins without `within`, which already says how long records are kept; remove one of them")
		}
	}
	var typed bool
	c.Type, typed = spec.ReadEnum(m.Get("type"), types...)
	if typed && m.Sound && !m.Has("as") && c.Type != Semi && c.Type != Anti {
		n.Errorf("join lacks the key \"as\"; add it: the field that takes the `with` record")
	}
	return New(c)
}
