package render

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/graph"
)

// cargo is what crosses a shuffle.
type cargo string

const (
	wholeRecords   cargo = "whole records"
	someFields     cargo = "fields"
	partialResults cargo = "partial results"
)

func cargoOf(n *graph.Node, o Options) cargo {
	switch {
	case n.Packing.Fields != nil:
		return someFields
	case n.WhyWhole != "" || n.Projection != nil && o.NoOptimize:
		return wholeRecords
	case n.Projection != nil:
		return someFields
	}
	return partialResults
}

func describeShuffle(g *graph.Graph, n *graph.Node, o Options) shuffle {
	s := shuffle{Step: n.ID, Topic: g.ShuffleTopic(n), Key: keyOf(g, n), Carries: cargoOf(n, o), Fields: []string{}}
	switch s.Carries {
	case someFields:
		s.Fields = carriedNames(n)
	case partialResults:
		s.Fields = append(s.Fields, each(n.Traits.Parts, g.Secrets.Named)...)
	case wholeRecords:
		s.Reason = n.WhyWhole
		if s.Reason == "" {
			s.Reason = "the optimiser is off"
		}
	}
	if with := n.Traits.With; with != nil && with.Table {
		s.Table = with.From.Name
	} else if with != nil {
		s.WithKey = formatExprs(g, with.Reads)
		s.WithFields = n.WithPacking.FieldNames()
	}
	return s
}

func carriedNames(n *graph.Node) []string {
	if n.Packing.Fields != nil {
		return n.Packing.FieldNames()
	}
	return n.ProjectedNames()
}

func (s shuffle) keys() string {
	if s.WithKey == nil || slices.Equal(s.Key, s.WithKey) {
		return list(s.Key, oneGroup)
	}
	return fmt.Sprintf("%s, or on the with side %s", list(s.Key, ""), list(s.WithKey, ""))
}

func (s shuffle) load() string {
	switch {
	case s.WithFields != nil:
		return fmt.Sprintf("%s; on the with side only %s", s.fromLoad(), list(s.WithFields, "the key"))
	case s.WithKey != nil && s.Carries == someFields:
		return s.fromLoad() + "; on the with side whole records"
	}
	return s.fromLoad()
}

func (s shuffle) fromLoad() string {
	switch s.Carries {
	case wholeRecords:
		return fmt.Sprintf("%s, since %s", s.Carries, s.Reason)
	case someFields:
		return "only " + list(s.Fields, "the key")
	}
	return fmt.Sprintf("%s for %s", s.Carries, list(s.Fields, "each group"))
}

// rewrites lists what is done to cut traffic, segment by segment.
func rewrites(g *graph.Graph, o Options) (all []rewrite) {
	for _, s := range g.Segments {
		by := "the shuffle of " + s.Name
		if s.Source != nil {
			by = "the keyed_by of " + s.Name
			all = append(all, rewrite{"fields decoded", s.Name, list(names(s.Source.Reads), "none") + "; the rest stay undecoded"})
		} else if !o.NoOptimize {
			all = append(all, savings(s.Head)...)
		}
		for _, n := range s.Stores {
			all = append(all, prunedRows(n)...)
			if !n.Shuffled {
				all = append(all, rewrite{"shuffle saved", n.ID, by + " already keeps each of its groups together"})
			}
		}
	}
	return all
}

// prunedRows says which fields a step stores, unless it stores all.
func prunedRows(n *graph.Node) (all []rewrite) {
	add := func(rows string, fields []string) {
		if fields != nil {
			all = append(all, rewrite{"fields pruned", n.ID, fmt.Sprintf("its %s keep %s; an edit that reads other fields rebuilds it", rows, list(fields, "no fields"))})
		}
	}
	add("rows", n.Packing.FieldNames())
	add("with rows", n.WithPacking.FieldNames())
	return all
}

// savings lists the optional rewrites at a step's shuffle.
func savings(n *graph.Node) (all []rewrite) {
	filter := n
	for range n.PushedFilters { // they follow the step in a line
		filter = filter.Readers()[0].Node
		all = append(all, rewrite{"early filter", filter.ID, fmt.Sprintf("also applied before the shuffle of %s, since it reads nothing that is looked up", n.ID)})
	}
	switch {
	case n.Projection != nil:
		all = append(all, rewrite{"fields pruned", n.ID, "its shuffle keeps " + list(n.ProjectedNames(), "no fields") + "; nothing from there on reads any other"})
	case n.Traits.Combines:
		reason := "a batch's records are merged by group"
		if n.Traits.Windowed {
			reason += " and window"
		}
		all = append(all, rewrite{"rows combined", n.ID, reason + " before its shuffle"})
	}
	return all
}
