package spec

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Canonical spells a node that has been read, without what only a matter of writing would change: layout, quotes, aliases,
// the order of options and a default that is written out. Expressions have their canonical spelling, and so secrets their digests.
// omit says which options to leave out, given the key that they stand under.
func (n Node) Canonical(omit func(under, option string) bool) string {
	var text strings.Builder
	n.spell(&text, "", omit)
	return text.String()
}

func (n Node) spell(text *strings.Builder, under string, omit func(under, option string) bool) {
	switch {
	case n.is(yaml.ScalarNode):
		spelling, compiled := n.file.spellings[n.yaml]
		if !compiled {
			spelling = n.yaml.Value
		}
		fmt.Fprintf(text, "%q", spelling)
	case n.IsList():
		for _, item := range n.List("") {
			item.spell(text, under, omit)
			text.WriteByte(',')
		}
		text.WriteByte(';')
	case n.IsMapping():
		for _, p := range n.significantPairs(under, omit) {
			fmt.Fprintf(text, "%q:", p.Name)
			p.Value.spell(text, p.Name, omit)
		}
		text.WriteByte('.')
	}
}

// significantPairs keeps the order of a mapping whose keys are the user's own, such as the fields of a select.
func (n Node) significantPairs(under string, omit func(under, option string) bool) []Pair {
	pairs := n.Pairs("")
	options, declared := n.file.options[n.yaml]
	if !declared {
		return pairs
	}
	slices.SortFunc(pairs, func(a, b Pair) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(pairs, func(p Pair) bool {
		isDefault := func(o Option) bool { return o.Name == p.Name && o.Default != "" && p.Value.Is(o.Default) }
		return omit(under, p.Name) || slices.ContainsFunc(options, isDefault)
	})
}
