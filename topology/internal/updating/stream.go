package updating

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// stream is what is known of the rows on an edge. It is shared between edges, and so its maps are never changed.
type stream struct {
	mode step.Mode
	// events says that it has append-only records, perhaps beside its rows.
	events bool
	// origin is the step that made all the rows, if that PairsChanges and nothing since has parted the pairs.
	origin *graph.Node
	// parted says that a retraction and the insertion that replaces it may be in different tasks.
	parted bool
	// unique says that it has only rows, and that no two have the same step.RowKey when an epoch ends.
	unique bool
	// windowed says that the rows are results of windows. Their default key is their group, without the window.
	windowed bool
	// finalAfter is that of step.Modes.
	finalAfter int64
	// deletes says that a row can go away.
	deletes bool

	// fixed has the fields that are the same in all versions of a row, and fixedKey says so of $key.
	fixed    map[*record.Field]bool
	fixedKey bool
	// identity has, for each field that is a copy of one of the origin's Traits.Identity, which one. parts is their
	// number, or -1 where no fields tell the rows apart. multiplied says that $key does not.
	identity   map[*record.Field]int
	parts      int
	multiplied bool
}

// startOf returns the output of a step that makes rows of its own.
func startOf(n *graph.Node, mode step.Mode) stream {
	t := n.Traits
	s := stream{
		mode: mode, windowed: t.Windowed, deletes: mode == step.Retractions || t.Expiry != "", fixedKey: t.KeyIsIdentity,
		fixed: map[*record.Field]bool{}, identity: map[*record.Field]int{}, parts: len(t.Identity),
	}
	for i, f := range t.Identity {
		s.fixed[f] = true
		s.identity[f] = i
	}
	if len(t.Identity) == 0 && !t.CreatesRecords {
		s.parts = -1
	}
	if t.Windowed {
		s.finalAfter = t.Span + 1
	}
	s.parted = !t.PairsChanges
	if t.PairsChanges {
		s.origin = n
		s.unique = mode == step.Retractions && !t.Windowed
	}
	return s
}

// through returns a step's output, which has that mode.
func (s stream) through(n *graph.Node, mode step.Mode) stream {
	t := n.Traits
	_, keyed := n.Step.(step.Keyed)
	switch {
	case mode == step.AppendOnly:
		return stream{events: true}
	case keyed && !t.PassesUpserts || t.Updates:
		return startOf(n, mode)
	}
	after := s
	after.fixed = maps.Clone(s.fixed)
	after.identity = maps.Clone(s.identity)
	lost := slices.Concat(t.Sets, t.Drops)
	for f := range s.fixed {
		if t.Replaces || t.Opaque || len(t.Body) > 0 || slices.Contains(lost, f) {
			delete(after.fixed, f)
			delete(after.identity, f)
		}
	}
	for f, e := range t.Copies {
		if s.fixes([]*expr.Expr{e}) {
			after.fixed[f] = true
		}
		if part, copied := s.identity[e.Field()]; copied {
			after.identity[f] = part
		}
	}
	if t.Multiplies || t.Opaque {
		after.multiplied = true
		after.parts = -1
	}
	after.parted = s.parted || keyed && !t.PairsChanges && mode == step.Retractions
	if t.Opaque || after.parted {
		after.origin = nil
	}
	after.unique = s.unique && !t.Opaque && (!keyed || t.PairsChanges)
	return after
}

// merge returns what holds for two streams together.
func (s stream) merge(other stream) stream {
	events := s.events || other.events
	if s.mode == step.AppendOnly {
		s, other = other, s
	}
	s.events = events
	s.unique = false
	if other.mode == step.AppendOnly {
		return s
	}
	s.mode = max(s.mode, other.mode)
	s.windowed = s.windowed || other.windowed
	if s.finalAfter > 0 && other.finalAfter > 0 {
		s.finalAfter = max(s.finalAfter, other.finalAfter)
	} else {
		s.finalAfter = 0
	}
	s.parted = s.parted || other.parted
	s.deletes = s.deletes || other.deletes
	s.multiplied = s.multiplied || other.multiplied
	s.fixedKey = s.fixedKey && other.fixedKey
	if s.origin != other.origin {
		s.origin = nil
	}
	if s.parts != other.parts {
		s.parts = -1
	}
	s.fixed = maps.Clone(s.fixed)
	maps.DeleteFunc(s.fixed, func(f *record.Field, _ bool) bool { return !other.fixed[f] })
	s.identity = maps.Clone(s.identity)
	maps.DeleteFunc(s.identity, func(f *record.Field, part int) bool {
		theirs, copied := other.identity[f]
		return !copied || theirs != part
	})
	return s
}

func (s stream) contents() step.Contents {
	if s.mode != step.Retractions {
		return step.Contents{}
	}
	return step.Contents{Events: s.events, Windows: s.windowed}
}

// fixes reports whether a key is the same in all versions of a row. One without parts is the default key, which is.
func (s stream) fixes(key []*expr.Expr) bool {
	fieldVaries := func(use expr.Use) bool { return !s.fixed[use.Field] }
	metadataVaries := func(path expr.Path) bool {
		return strings.HasPrefix(path[0].Name, "$") && (path[0].Name != "$key" || !s.fixedKey)
	}
	return !slices.ContainsFunc(key, func(e *expr.Expr) bool {
		return slices.ContainsFunc(e.Fields(), fieldVaries) || slices.ContainsFunc(e.Paths(), metadataVaries)
	})
}

// hasOneRowPerKey reports whether it has only rows, which $key tells apart.
func (s stream) hasOneRowPerKey() bool {
	return s.origin != nil && !s.events && s.identifiedBy([]*expr.Expr{expr.OfKey()})
}

// alwaysUnique reports whether it is unique within an epoch too.
func (s stream) alwaysUnique() bool { return s.unique && s.origin != nil }

// identifiedBy reports whether each row has a key to itself, for all its life.
func (s stream) identifiedBy(key []*expr.Expr) bool {
	if len(key) == 0 {
		return !s.windowed
	}
	covered := map[int]bool{}
	for _, e := range key {
		if part, copied := s.identity[e.Field()]; copied {
			covered[part] = true
		}
	}
	byKey := slices.ContainsFunc(key, (*expr.Expr).IsKey) && !s.multiplied && !s.windowed
	return s.fixes(key) && (byKey || len(covered) == s.parts)
}
