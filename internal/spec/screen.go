package spec

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

const tagFix = `YAML takes a leading ! for a tag; write "not" in its place, or ` + quoteIt

// extent is the measure of a node with its aliases written out.
type extent struct{ bytes, depth int }

// screener visits each node once, before anything follows an alias. It enforces the limits, and reports what YAML
// has changed silently.
type screener struct {
	*File
	anchors map[*yaml.Node]extent // those whose end has been reached
}

func (f *File) screen(root *yaml.Node) bool {
	_, ok := screener{f, map[*yaml.Node]extent{}}.visit(root, 0)
	return ok
}

func (s screener) visit(y *yaml.Node, depth int) (extent, bool) {
	e := extent{bytes: len(y.Value) + 1}
	if y.Kind == yaml.AliasNode {
		var ended bool
		e, ended = s.anchors[y.Alias]
		if !ended {
			s.errorf(positionOf(y), "the alias *%s stands inside its own anchor; write the value out", y.Value)
			return e, false
		}
		s.aliased[y.Alias] = true
	}
	if depth+e.depth > MaxDepth {
		s.errorf(positionOf(y), "nesting passes the limit of %d levels; nest less deeply", MaxDepth)
		return e, false
	}
	s.checkTag(y)
	for _, child := range y.Content {
		c, ok := s.visit(child, depth+1)
		if !ok {
			return e, false
		}
		e = extent{e.bytes + c.bytes, max(e.depth, c.depth+1)}
		if e.bytes > MaxExpandedBytes {
			s.errorf(positionOf(child), "aliases expand the file past the limit of %d MiB; use fewer", MaxExpandedBytes>>20)
			return e, false
		}
	}
	if y.Style&yaml.FlowStyle != 0 {
		s.checkCommas(y)
	}
	if y.Anchor != "" {
		s.anchors[y] = e
	}
	return e, true
}

// checkTag looks at the text as well as the node, which keeps no trace of a bare "!".
func (s screener) checkTag(y *yaml.Node) {
	if y.Style&yaml.TaggedStyle != 0 || y.Kind == yaml.ScalarNode && s.text.at(s.text.start(y)) == '!' {
		s.errorf(positionOf(y), "%s", tagFix)
		s.reported[y] = true
	}
}

// checkCommas finds a call such as round(x, 2) that a comma has cut in two inside {...} or [...]. It removes the
// pieces after the first, each of which would get an error of its own.
func (s screener) checkCommas(y *yaml.Node) {
	stride := 1
	if y.Kind == yaml.MappingNode {
		stride = 2
	}
	var kept []*yaml.Node
	var cut *yaml.Node
	open := 0
	for i := 0; i < len(y.Content); i += stride {
		first := y.Content[i]
		last := y.Content[i+stride-1]
		if open > 0 && (stride == 1 || isBlank(last)) {
			s.errorf(positionOf(cut), "inside {...} or [...], YAML ends %q at the comma; %s", brief(cut.Value), quoteIt)
			s.reported[cut] = true
			open += unclosed(first)
			continue
		}
		cut = last
		open = unclosed(last)
		kept = append(kept, y.Content[i:i+stride]...)
	}
	y.Content = kept
}

func unclosed(y *yaml.Node) int {
	if !isPlain(y) {
		return 0
	}
	return strings.Count(y.Value, "(") - strings.Count(y.Value, ")")
}
