package top

import (
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/window"
)

// Config describes a top step.
type Config struct {
	By step.By
	// Window is zero for the current best of all rows.
	Window step.Window
	// N is from 1 to maxN.
	N int
	// Highest has at least one expression. Those after the first break ties.
	Highest []*expr.Expr
	// Rank is the field that is set to a result's rank.
	Rank *record.Field
}

// New returns the step that c describes.
func New(c Config) step.Step {
	k := ranking{by: c.By, n: c.N, highest: c.Highest, rank: c.Rank}
	if c.Window == (step.Window{}) {
		return current{ranking: k}
	}
	return &top{ranking: k, windows: window.New(c.Window)}
}

func parse(n spec.Node, _ step.Scope) step.Step {
	m := n.Mapping(options)
	c := Config{By: step.Assignments(spec.ReadBy(m.Get("by"))), Rank: n.File().Fields.Named("rank")}
	c.N, _ = spec.ReadInt(m.Get("n"), 1, maxN)
	_, c.Highest = spec.ReadTuple(m.Get("highest"))
	if !m.Has("window") {
		return New(c)
	}
	windows := m.Get("window").Mapping(window.Options)
	var given bool
	c.Window, given = window.Parse(windows)
	if !given && windows.Sound {
		windows.Errorf("the window has no length; write {tumbling: 1h}, or {hopping: 1h, every: 10m}")
	}
	return New(c)
}
