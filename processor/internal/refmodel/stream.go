package refmodel

import (
	"slices"
	"strings"
)

// stream is what is known of an output before any input.
type stream struct {
	id, branch string
	fields     []string
	keys       []string // the fields that it was last grouped or partitioned by
	roots      []string // the sources whose rows it carries, and the steps whose results
	repeats    bool     // two rows may have the same place in event-time order, as when one comes by two ways
	shuffled   bool
	unordered  bool  // the rows of a partition may arrive out of their order
	lag        int64 // how far its watermark may trail those of the sources
	exploded   bool
	aggregated bool
	updating   bool
	identity   []string // the fields by which an update replaces an earlier one

	// These are for jobs over changing tables.
	opaque     bool // the manual does not define its rows' time, order or other metadata
	unknownKey bool // nor the default key of a sink
	merged     bool // two rows may have one default key
	torn       bool // it comes of events that were copied or shuffled, which the engine does not keep whole and in order
	lasting    bool // it may have rows when all those of the sources are deleted
}

func (s stream) name() string { return strings.TrimSuffix(s.id+"."+s.branch, ".") }

func (s stream) having(wanted sort) []string {
	return slices.DeleteFunc(slices.Clone(s.fields), func(name string) bool { return sortOf(name) != wanted })
}

func (s stream) adding(fields ...string) stream {
	for _, name := range fields {
		if !slices.Contains(s.fields, name) {
			s.fields = append(slices.Clone(s.fields), name)
		}
	}
	return s
}

func (s stream) merge(other stream) stream {
	s.repeats = s.repeats || other.repeats || slices.ContainsFunc(s.roots, func(r string) bool { return slices.Contains(other.roots, r) })
	s.roots = slices.Concat(s.roots, other.roots)
	s.exploded = s.exploded || other.exploded
	s.shuffled = s.shuffled || other.shuffled
	s.unordered = s.unordered || other.unordered
	s.lag = max(s.lag, other.lag)
	s.torn = s.torn || other.torn || s.updating != other.updating && (s.shuffled || s.exploded || s.repeats)
	s.updating = s.updating || other.updating
	s.opaque = s.opaque || other.opaque
	s.unknownKey = s.unknownKey || other.unknownKey
	s.lasting = s.lasting || other.lasting
	s.merged = true
	return s.adding(other.fields...)
}

// afterShuffle is the stream of a step that passes on rows from other tasks.
func (s stream) afterShuffle() stream {
	s.shuffled = true
	s.unordered = true
	return s
}

// results is the stream of a step that gives its rows their place in event time.
func (s stream) results(step string) stream {
	s.roots = []string{step}
	s.keys = nil
	s.aggregated = false
	return s.afterShuffle()
}
