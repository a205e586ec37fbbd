package aggregate

import (
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/window"
)

func parse(n spec.Node, _ step.Scope) step.Step {
	m := n.Mapping(options)
	by := spec.ReadBy(m.Get("by"))
	windowed := m.Has("window")
	c := Config{By: step.Assignments(by), Updates: !windowed, Secrets: n.File().Secrets}
	var unaligned bool
	if windowed {
		unaligned = c.parseWindow(m.Get("window").Mapping(windowOptions))
		c.Start = n.File().Fields.Named("window_start")
		c.End = n.File().Fields.Named("window_end")
	}
	if emit, ok := spec.ReadEnum(m.Get("emit"), "final", "updates"); ok {
		c.Updates = emit == "updates"
		if !c.Updates && !windowed {
			m.Get("emit").Errorf("a running aggregate has no final result; add a window, or remove `emit`")
		} else if c.Updates && unaligned {
			m.Get("emit").Errorf("only tumbling and hopping windows have updates, since the bounds of no other are known before it closes; remove `emit`")
		}
	}
	if ttl, ok := spec.ReadPositiveDuration(m.Get("ttl")); ok {
		c.TTL = ttl
		if windowed {
			m.Key("ttl").Errorf("`ttl` is for running aggregates, since a window is forgotten when it closes; remove one of them")
		}
	}
	for _, part := range by {
		if part.Field == c.Start || part.Field == c.End {
			part.Node.Errorf("the window sets %q itself; group by it under another name, as in {earlier_start: window_start}", part.Field.Name)
		}
	}
	c.parseFields(m.Get("fields"), parseFromNow(m))
	return New(c)
}

// parseWindow reports whether m asks for a session, sliding or count window, even a wrong one.
func (c *Config) parseWindow(m spec.Mapping) (unaligned bool) {
	if aligned, given := window.Parse(m); given {
		c.Window = &aligned
	}
	for _, name := range []string{"session", "sliding", "count"} {
		if !m.Has(name) {
			continue
		}
		if c.Window != nil || unaligned {
			m.Key(name).Errorf("a window is of one kind; remove `%s` or the other", name)
			continue
		}
		unaligned = true
		switch name {
		case "session":
			c.Session, _ = spec.ReadPositiveDuration(m.Get(name))
		case "sliding":
			c.Sliding, _ = spec.ReadPositiveDuration(m.Get(name))
		case "count":
			c.Count, _ = spec.ReadInt(m.Get(name), 1, maxCount)
		}
	}
	if c.Window == nil && !unaligned && m.Sound && !m.Has("every") {
		m.Errorf("the window has no kind; add one of tumbling, hopping, session, sliding and count, as in {tumbling: 1h}")
	}
	return unaligned
}

// parseFromNow returns the fields that `from_now` lists.
func parseFromNow(m spec.Mapping) []spec.Named {
	if !m.Has("from_now") {
		return nil
	}
	if m.Has("window") {
		m.Key("from_now").Errorf("`from_now` is for running aggregates, since a new field is null in the windows that are open, " +
			"and whole in later ones; remove it")
		return nil
	}
	return spec.ReadFields(m.Get("from_now"))
}

func (c *Config) parseFields(n spec.Node, fromNow []spec.Named) {
	faults := n.File().Faults()
	callsOf := map[*expr.Expr][]expr.Call{}
	nodeOf := map[*expr.Expr]spec.Node{}
	fields := spec.ReadNamedExprs(n, func(value spec.Node) *expr.Expr {
		outer, calls := spec.ReadAggregate(value, IsFunction)
		if outer != nil {
			callsOf[outer] = calls
			nodeOf[outer] = value
		}
		return outer
	})
	sound := n.File().Faults() == faults
	given := groupFields(c.By, c.Start, c.End)
	for _, field := range fields {
		check(nodeOf[field.Expr], field.Expr, callsOf[field.Expr], given, sound)
		if slices.Contains(given, field.Field) {
			field.Node.Errorf("the result has a field %q already, from `by` or the window; choose another name", field.Field.Name)
		}
		given = append(given, field.Field)
		c.Fields = append(c.Fields, Field{
			Assignment: step.Assignment{Field: field.Field, Expr: field.Expr},
			Calls:      callsOf[field.Expr],
			FromNow:    hasField(fromNow, field.Field),
		})
	}
	for _, listed := range fromNow {
		if sound && !hasField(fields, listed.Field) {
			listed.Node.Errorf("`fields` has no %q; name one of them, or remove it", listed.Field.Name)
		}
	}
}

func hasField(all []spec.Named, f *record.Field) bool {
	return slices.ContainsFunc(all, func(named spec.Named) bool { return named.Field == f })
}

// check allows, outside functions, only the fields given so far. Unless sound, some of those may have been unreadable.
func check(value spec.Node, outer *expr.Expr, calls []expr.Call, given []*record.Field, sound bool) {
	for _, c := range calls {
		if f := functions[c.Name]; len(c.Args) < f.least || len(c.Args) > f.most {
			spec.ErrorInExpr(value, c.Offset, "wrong number of arguments for %s; write %s", c.Name, f.usage)
		}
	}
	for _, use := range outer.Fields() {
		if name := use.Field.Name; sound && !slices.Contains(given, use.Field) {
			spec.ErrorInExpr(value, use.Offset, "%q has many values in a group; put it in `by`, or in a function such as last(%s)", name, name)
		}
	}
	if outer.Whole() {
		value.Errorf("$value has many values in a group; put it in a function such as last($value)")
	}
}
