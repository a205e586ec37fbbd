package sample

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
)

// Check returns the mistakes that the sample shows, as one error with a line for each. absent lists the fields that the
// topology reads and that no record has, where nothing shows that to be a mistake.
func (s *Sample) Check() (absent []string, err error) {
	t := s.trace()
	var lines []string
	for _, m := range t.misses {
		meant := m.meant()
		switch {
		case s.isRare(m.name) || strings.HasPrefix(m.name, "$"):
		case meant != "":
			lines = append(lines, m.describe(meant))
		case m.verb == reads && s.allHaveRecords() && !slices.Contains(absent, m.name):
			absent = append(absent, m.name)
		}
	}
	for _, o := range t.orderings {
		if o.values.onlyNumericText() && (!o.compared || o.values.uneven()) {
			lines = append(lines, o.describe())
		}
	}
	for _, segment := range s.graph.Segments {
		if reliesOnKeyedBy(segment) && s.sources[segment.Source].splitKey != nil {
			lines = append(lines, s.sources[segment.Source].splitKey.Error())
		}
	}
	for _, source := range s.graph.Sources {
		if reader := s.sources[source].refusedBy(); reader != nil {
			lines = append(lines, fmt.Sprintf("no sampled record of the source %s has a Kafka key, so step %s could not tell which row a change "+
				"replaces; give the source a `key`, or as_events: true to take each change for an event", source.Name, reader.ID))
		}
	}
	if len(lines) == 0 {
		return absent, nil
	}
	return absent, errors.New(strings.Join(slices.Compact(lines), "\n"))
}

// refusedBy returns a step that would make a dead letter of every sampled change, since nothing identifies their rows.
func (s *Source) refusedBy() *graph.Node {
	if !s.spec.Updates() || s.spec.Key != nil || s.records == 0 || s.unkeyed < s.records {
		return nil
	}
	nodes, _ := s.spec.Reach(func(n *graph.Node) bool { return n.Traits.EndsUpdates })
	if at := slices.IndexFunc(nodes, func(n *graph.Node) bool { return n.Accumulates() && n.TakesRetractions() }); at >= 0 {
		return nodes[at]
	}
	return nil
}

// reliesOnKeyedBy leaves out a source with a `start`, whose earlier records may have been partitioned otherwise.
func reliesOnKeyedBy(segment *graph.Segment) bool {
	return segment.Source != nil && len(segment.Stores) > 0 && segment.Source.Start == graph.Earliest
}

func (s *Sample) allHaveRecords() bool {
	return !slices.ContainsFunc(s.graph.Sources, func(source *graph.Source) bool { return s.sources[source].records == 0 })
}

// isRare reports whether some source lists the name, alone or at the end of a path.
func (s *Sample) isRare(name string) bool {
	for _, source := range s.graph.Sources {
		for _, rare := range source.RareFields {
			if rare == name || strings.HasSuffix(rare, "."+name) {
				return true
			}
		}
	}
	return false
}

// meant returns the nearly identical name that the records have and nothing reads, if there is one. A field that is
// set is usually meant to be new, so there only another spelling of the same word counts.
func (m miss) meant() string {
	for _, other := range m.among.memberNames() {
		near := sameWord(m.name, other) || m.verb != sets && oneEditApart(m.name, other)
		if near && !strings.HasPrefix(other, "$") && !m.among.member(other).anyRead() {
			return other
		}
	}
	return ""
}

func (m miss) describe(meant string) string {
	return fmt.Sprintf("%s %s the field %q, which no sampled record has, while they have %q, which nothing reads; "+
		"correct the spelling, or if it is right, add rare_fields: [%[3]q] to the source", m.reader, m.verb, m.name, meant)
}

func (o ordering) describe() string {
	return fmt.Sprintf(`%s goes by the order of %s, which in the sampled records is text that reads as numbers, and as text "9" is `+
		`greater than "10"; write decimal(%[2]s) for the order of numbers, or string(%[2]s) for that of text`, o.reader, formatPath(o.path))
}

func formatPath(path expr.Path) string {
	text := path[0].Name
	for _, part := range path[1:] {
		if part.Kind == expr.Member {
			text += "." + part.Name
		} else {
			text += "[" + cmp.Or(part.Name, "...") + "]"
		}
	}
	return text
}

// Digest stands for all in a topology that Check depends on. It holds no literal of an expression.
func Digest(g *graph.Graph) string {
	digest := sha256.New()
	add := func(exprs ...*expr.Expr) {
		for _, e := range exprs {
			if e != nil {
				fmt.Fprint(digest, e.Paths(), e.ComparedPaths())
			}
		}
		fmt.Fprintln(digest)
	}
	for _, source := range g.Sources {
		fmt.Fprint(digest, source.Topic, source.Values.Codec, source.Debezium, source.RareFields)
		add(source.Time, source.Key)
		add(source.KeyedBy...)
	}
	for _, node := range g.Nodes {
		if !node.InFile() {
			continue
		}
		add(node.Traits.Reads...)
		for _, e := range node.Traits.Orders {
			fmt.Fprint(digest, e.AsPath())
		}
		if node.Traits.With != nil {
			add(node.Traits.With.Reads...)
		}
		fields := slices.Concat(node.Traits.Sets, node.Traits.Drops)
		for _, inner := range node.Traits.Inners() {
			fields = append(fields, inner.Step.Traits().Drops...)
		}
		for _, field := range fields {
			fmt.Fprintln(digest, field.Name)
		}
	}
	for _, sink := range g.Sinks {
		add(sink.Key, sink.Timestamp)
		for _, header := range sink.Headers {
			add(header.Value)
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:8])
}
