package sample

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
)

// maxDepth is how far into a record the sample looks.
const maxDepth = 12

// shape sums up the values that have been seen at one path of a source's records. A shape without a source stands for
// what a step makes: a record whose members are other shapes, or a computed value of which nothing is known.
type shape struct {
	source   *graph.Source
	members  map[string]shapes
	elements shapes
	// open says that it may have any member, as a record from a Go operator may.
	open bool
	// read says that some expression reads it.
	read bool

	// The values that were not null: texts that read as numbers, and all others.
	numericTexts, others int
	// unevenTexts says that those texts differ in their layout, so that their order as text is not that of the numbers.
	unevenTexts bool
	layout      string
}

// shapes is all that a path can lead to, where several streams have been merged.
type shapes []*shape

var (
	numericText = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	digit       = regexp.MustCompile(`\d`)
)

func (s *shape) add(v record.Value, arena *record.Arena, depth int) {
	switch {
	case v.IsNull():
	case v.Kind() == record.Text && numericText.MatchString(v.Text()):
		s.addNumericText(v.Text())
	case depth >= maxDepth:
		s.open = true
		s.others++
	default:
		s.others++
		s.addParts(v, arena, depth+1)
	}
}

func (s *shape) addNumericText(text string) {
	layout := digit.ReplaceAllString(text, "0")
	s.unevenTexts = s.unevenTexts || s.numericTexts > 0 && layout != s.layout || strings.ContainsAny(text, "-eE")
	s.layout = strings.Clone(layout)
	s.numericTexts++
}

func (s *shape) addParts(v record.Value, arena *record.Arena, depth int) {
	members := v.Members()
	for name, member, ok := members.Next(arena); ok; name, member, ok = members.Next(arena) {
		s.member(name).add(member, arena, depth)
	}
	elements := v.Elements()
	for element, ok := elements.Next(arena); ok; element, ok = elements.Next(arena) {
		if s.elements == nil {
			s.elements = shapes{{source: s.source}}
		}
		s.elements[0].add(element, arena, depth)
	}
}

// member returns the shape of a sampled member, which it makes if need be.
func (s *shape) member(name string) *shape {
	if s.members == nil {
		s.members = map[string]shapes{}
	}
	if s.members[name] == nil {
		s.members[strings.Clone(name)] = shapes{{source: s.source}}
	}
	return s.members[name][0]
}

func (all shapes) member(name string) (found shapes) {
	for _, s := range all {
		found = found.with(s.members[name])
	}
	return found
}

func (all shapes) elements() (found shapes) {
	for _, s := range all {
		found = found.with(s.elements)
	}
	return found
}

func (all shapes) memberNames() []string {
	var names []string
	for _, s := range all {
		names = slices.AppendSeq(names, maps.Keys(s.members))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// maxShapes bounds the shapes of one path, which could otherwise grow with each merge of a large topology.
const maxShapes = 64

// with returns the union.
func (all shapes) with(more shapes) shapes {
	for _, s := range more {
		switch {
		case slices.Contains(all, s):
		case len(all) >= maxShapes:
			return shapes{{open: true}}
		default:
			all = append(slices.Clip(all), s)
		}
	}
	return all
}

func (all shapes) open() bool {
	return slices.ContainsFunc(all, func(s *shape) bool { return s.open })
}

func (all shapes) anyRead() bool {
	return slices.ContainsFunc(all, func(s *shape) bool { return s.read })
}

func (all shapes) markRead() {
	for _, s := range all {
		s.read = true
	}
}

// onlyNumericText reports whether the values are all sampled, and all text that reads as a number.
func (all shapes) onlyNumericText() bool {
	texts := 0
	for _, s := range all {
		if s.source == nil || s.others > 0 {
			return false
		}
		texts += s.numericTexts
	}
	return texts > 0
}

// uneven reports whether numeric texts were seen whose order as text may not be that of their numbers.
func (all shapes) uneven() bool {
	return slices.ContainsFunc(all, func(s *shape) bool { return s.unevenTexts || s.layout != all[0].layout })
}

// mergeRecords returns a new record shape with the members of all.
func mergeRecords(all shapes) *shape {
	merged := &shape{members: map[string]shapes{}, open: all.open()}
	for _, s := range all {
		for name, member := range s.members {
			merged.members[name] = merged.members[name].with(member)
		}
	}
	return merged
}
