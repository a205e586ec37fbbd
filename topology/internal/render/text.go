package render

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/weirstream/weir/internal/graph"
)

// page writes headings, and lines of a label and its text.
type page struct{ out *bytes.Buffer }

func (p page) heading(text string) { fmt.Fprintf(p.out, "\n%s\n", text) }

func (p page) line(label, format string, args ...any) {
	fmt.Fprintf(p.out, "  %-15s %s\n", label, printable(fmt.Sprintf(format, args...)))
}

func writeText(out *bytes.Buffer, v view) {
	p := page{out}
	fmt.Fprintf(out, "topology %s\n", v.Name)
	p.line("planned", "%s", v.Parallelism)
	if v.Shards > 0 {
		p.line("shards", "%d", v.Shards)
	}
	p.asWritten(v)
	p.added(v)
	p.updating(v)
	if len(v.Subgraphs) > 0 {
		p.heading("subgraphs")
	}
	for _, s := range v.Subgraphs {
		p.line(string(s.Kind), "%s", list(s.Steps, ""))
	}
	p.heading("rewrites")
	for _, r := range v.Rewrites {
		p.line(r.Kind, "%s: %s", r.At, r.Reason)
	}
	p.segments(v)
}

func (p page) asWritten(v view) {
	p.heading("as written")
	for _, s := range v.Sources {
		p.line(s.role(), "%s, from topic %s as %s", s.Name, s.Topic, s.Format)
	}
	for _, s := range v.Steps {
		if !s.inserted {
			in := s.written
			p.line(s.Kind, "%s%s%s%s%s", s.ID, clause("from", list(in.from, "")), clause("in loop", s.Loop), clause("with", in.with), clause("table", in.table))
		}
	}
	for _, s := range v.Sinks {
		note := ""
		if s.Compacted {
			note = "; compacted if weir creates the topic"
		}
		p.line("sink", "%s, from %s; as %s with key %s%s", s.Topic, list(s.writtenFrom, ""), s.Format, s.Key, note)
	}
}

func (p page) added(v view) {
	added := slices.DeleteFunc(slices.Clone(v.Steps), func(s stepView) bool { return s.Added == "" })
	if len(added) > 0 {
		p.heading("added by the planner")
	}
	for _, s := range added {
		p.line(s.Kind, "%s, which %s", s.ID, s.Added)
	}
}

func (p page) updating(v view) {
	if len(v.Updating) > 0 {
		p.heading("updating streams")
	}
	for _, e := range v.Updating {
		p.line(e.Mode, "from %s to %s", e.From, cmp.Or(e.To, "the sink "+e.Sink))
	}
}

func (p page) segments(v view) {
	shuffles := index(v.Shuffles, func(s shuffle) string { return s.Step })
	stores := index(v.Stores, func(s store) string { return s.Step })
	for i, s := range v.Segments {
		p.heading("segment " + s.Name)
		p.line("reads", "%s", s.Topic)
		if i < len(v.Sources) && v.Sources[i].Table == tableKinds[graph.Global] { // the sources' segments come first
			p.line("copies", "every row to every instance")
		}
		if len(s.Tables) > 0 {
			p.line("waits for", "%s to be loaded", list(s.Tables, ""))
		}
		if len(s.Epochs) > 0 {
			p.line("waits for", "%s", s.epochs())
		}
		for at, stage := range s.stages {
			p.line(fmt.Sprintf("stage %d", at+1), "%s (cost %d)", list(stage.Steps, ""), stage.Cost)
		}
		for _, note := range explain(s.stages) {
			p.line(note.verb, "%s: %s", note.places, note.reason)
		}
		for _, id := range s.Stores {
			p.line("store", "%s, in %s, by %s", id, stores[id].Changelog, list(stores[id].Key, oneGroup))
			if why := stores[id].Unbounded; why != "" {
				p.line("  unbounded", "%s", why)
			}
		}
		for _, id := range s.Feeds {
			to := shuffles[id]
			if to.Table == s.Name || to.Table != "" && s.Name == to.Table+".table" { // the source, or its index
				p.line("shuffle", "to %s, by the table's key", to.Topic)
				p.line("  carries", "whole rows, since %s stores them", id)
				continue
			}
			p.line("shuffle", "to %s, by %s", to.Topic, to.keys())
			p.line("  carries", "%s", to.load())
		}
		if len(s.Sinks) > 0 {
			p.line("writes", "%s", list(s.Sinks, ""))
		}
	}
}

func (s segment) epochs() string {
	return "each epoch of " + list(s.Epochs, "") + ", so that no change is half applied"
}

func (s source) role() string {
	if s.Table == "" {
		return "source"
	}
	return s.Table + " table"
}

func clause(word, text string) string {
	if text == "" {
		return ""
	}
	return ", " + word + " " + text
}

const oneGroup = "nothing (one group)"

func list(items []string, none string) string {
	if len(items) == 0 {
		return none
	}
	return strings.Join(items, ", ")
}

func index[T any](items []T, name func(T) string) map[string]T {
	byName := make(map[string]T, len(items))
	for _, item := range items {
		byName[name(item)] = item
	}
	return byName
}

// printable keeps a user's text on its line.
func printable(s string) string {
	if strings.ContainsFunc(s, unicode.IsControl) {
		return strconv.Quote(s)
	}
	return s
}
