// Package topics makes and checks the topics that a topology needs, and keeps in its meta topic the record of what
// has been stored in them. It judges edits of the file against that record, and resets it. It imports graph, cluster,
// fetch, group, reshard, shuffle and transaction.
package topics

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/reshard"
)

const (
	manifestVersion = 2
	leastShards     = 4
)

// Manifest is what the first start of each part of a topology has fixed. It is the meta topic's main record.
type Manifest struct {
	Version int `json:"version"`
	reshard.Sharding
	// Former lists the shard counts that reshards have left. A file may go on asking for one of them.
	Former []int32 `json:"former,omitempty"`
	// Reserved says that Shards is fixed although there is no store yet: a first start is making their topics.
	Reserved bool `json:"reserved,omitempty"`
	// Resetting says that a reset has begun to delete what the manifest names.
	Resetting bool `json:"resetting,omitempty"`
	// Plan is the Digest of the file that was last started.
	Plan string `json:"plan,omitempty"`
	// Sources has the partition count of each source topic when it was first read.
	Sources map[string]int32 `json:"sources"`
	Stores  map[string]Store `json:"stores"` // by step
	// Renames has, by step, the `was` that has had its effect. It outlives that key in the file, so that going back to
	// a file which has it does not move state a second time.
	Renames map[string]string `json:"renames,omitempty"`
	// Retired has the step of each stored name whose state has been dropped. Such a name is never given out again,
	// since offsets, offset metadata and the progress in other steps' state may still hold it.
	Retired map[string]string `json:"retired,omitempty"`
	// RetiredShuffles lists the stored names of further shuffles that have gone out of use, and are likewise never given
	// out again. The changelog of such a name may be in use.
	RetiredShuffles []string `json:"retired_shuffles,omitempty"`
	// Sinks has the topics to which updating streams are written. Version 1 lacks it.
	Sinks   map[string]Sink `json:"sinks,omitempty"`
	Rebuild Rebuild         `json:"rebuild,omitzero"`
}

// Store is the record of a keyed step.
type Store struct {
	// Name is the step's graph.StoredName.
	Name         string `json:"name"`
	StateVersion int    `json:"state_version"`
	Kind         string `json:"kind"`
	Definition   string `json:"definition"`
	// KeyEncoding says how the keys of groups and distinct values are encoded. See keyEncoding.
	KeyEncoding int `json:"key_encoding,omitempty"`
	// Input is the topic whose partitions the state follows: a shuffle, or a source under keyed_by.
	Input      string `json:"input"`
	Partitions int32  `json:"partitions"`
	// Shuffle and Moves are those of graph.Stored.
	Shuffle string `json:"shuffle,omitempty"`
	Moves   int    `json:"moves,omitempty"`
	// Sides tells the two inputs of a join apart.
	Sides sides `json:"sides,omitzero"`
	// Parts has, for each part of the state, the revision that brought it in. Revision counts the edits of Parts.
	Parts    map[string]int `json:"parts"`
	Revision int            `json:"revision"`
	// Carries names the only fields that the shuffle need carry, and is null where it carries all.
	Carries []string `json:"carries"`
	// Topics has the id of the changelog and of the shuffle, by name.
	Topics map[string]string `json:"topics"`
	// InitialPartitions counts the partitions of each topic whose tasks have fed the shuffle from the start. Only those have
	// held back its watermark all along.
	InitialPartitions map[string]int32 `json:"founders,omitempty"`

	// Added says that the planner has given the step its state, which then comes and goes without a word in the file.
	// Source is the topic of the source whose rows it stores, if it does.
	Added  bool   `json:"added,omitempty"`
	Source string `json:"source,omitempty"`
	// These are for a step that has a part in retractions or epochs: see lineage.flowOf, inputsOf and textOf.
	Flow   string `json:"flow,omitempty"`
	Inputs string `json:"inputs,omitempty"`
	Text   string `json:"text,omitempty"`
	// Layout is that of step.Traits.
	Layout string `json:"layout,omitempty"`
}

func (m Manifest) shardsFixed() bool { return m.Reserved || len(m.Stores) > 0 }

// without returns the manifest with a step's state dropped.
func (m Manifest) without(id string) Manifest {
	m.retire(id, m.Stores[id])
	m.Stores = maps.Clone(m.Stores)
	m.Plan = ""
	delete(m.Stores, id)
	return m
}

// retire gives up the names of a step's state.
func (m *Manifest) retire(id string, s Store) {
	m.Retired = with(m.Retired, s.Name, id)
	if s.Shuffle != "" {
		m.retireShuffle(s)
	}
}

func (m *Manifest) retireShuffle(s Store) {
	m.RetiredShuffles = append(slices.Clip(m.RetiredShuffles), s.shuffleName())
}

// with returns a copy of m, which may be nil, that has one more entry.
func with[V any](m map[string]V, key string, value V) map[string]V {
	next := map[string]V{}
	maps.Copy(next, m)
	next[key] = value
	return next
}

// retiredTopics lists the topics that dropped state and shuffles may have left.
func (m Manifest) retiredTopics(g *graph.Graph) (names []string) {
	for _, stored := range slices.Sorted(maps.Keys(m.Retired)) {
		changelog, shuffle := g.StoredTopics(stored)
		names = append(names, changelog, shuffle)
	}
	for _, stored := range m.RetiredShuffles {
		_, shuffle := g.StoredTopics(stored)
		names = append(names, shuffle)
	}
	return names
}

func (s Store) shuffleName() string { return cmp.Or(s.Shuffle, s.Name) }

// heads reports whether Input is the step's own shuffle.
func (s Store) heads(g *graph.Graph) bool {
	_, own := g.StoredTopics(s.shuffleName())
	return s.Input == own
}

func (s *Store) setParts(names []string) {
	was := s.Parts
	s.Parts = map[string]int{}
	if was != nil && !slices.Equal(slices.Sorted(maps.Keys(was)), slices.Sorted(slices.Values(names))) {
		s.Revision++
	}
	for _, name := range names {
		if revision, ok := was[name]; ok {
			s.Parts[name] = revision
		} else {
			s.Parts[name] = s.Revision
		}
	}
}

// carries reports whether a shuffle has been carrying all that a step needs.
func (s Store) carries(node *graph.Node) bool {
	return s.Carries == nil ||
		node.Projection != nil && !slices.ContainsFunc(node.ProjectedNames(), func(name string) bool { return !slices.Contains(s.Carries, name) })
}

// Digest stands for all that instances must agree on to share shuffles, state and the rows in sinks. g has its stored names.
func Digest(g *graph.Graph) string {
	return digestOf(g, func(spelling string) string { return spelling })
}

// digestOf is Digest with each definition and part passed through respell.
func digestOf(g *graph.Graph, respell func(string) string) string {
	lines := traceLineage(g).agreed()
	for _, segment := range g.Segments {
		var upstream []string
		for _, s := range segment.Upstream {
			upstream = append(upstream, s.Name+" "+g.InputTopic(s))
		}
		slices.Sort(upstream)
		for _, n := range segment.Stores {
			var parts []string
			for _, part := range n.Traits.Parts {
				parts = append(parts, respell(part))
			}
			slices.Sort(parts)
			lines = append(lines, fmt.Sprintf("%q", []any{n.ID, g.StoredName(n), n.Kind, respell(n.Traits.Definition), parts,
				fmt.Sprint(n.Traits.Timed, n.Projection == nil), n.ProjectedNames(), segment.Name, g.InputTopic(segment), upstream}))
		}
	}
	slices.Sort(lines)
	sum := sha256.Sum256(fmt.Append(nil, lines))
	return fmt.Sprintf("%x", sum[:8])
}
