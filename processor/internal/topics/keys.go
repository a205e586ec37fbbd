package topics

import (
	"maps"
	"strings"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/redact"
)

// withoutKeys returns the manifest with the keys removed that version 1 wrote out in its definitions and parts. Where g
// has the same key, from the file or from secret(), the result has g's spelling, so the state is kept. Other keys are
// masked, since messages quote the manifest.
func (m Manifest) withoutKeys(g *graph.Graph) Manifest {
	current := map[string]string{} // g's spellings, by themselves and by how version 1 spelled them
	for _, node := range g.Nodes {
		for _, spelling := range append([]string{node.Traits.Definition}, node.Traits.Parts...) {
			current[g.Secrets.Revealed(spelling)] = spelling
			current[spelling] = spelling
		}
	}
	respell := func(stored string) string {
		spelling, same := current[stored]
		switch {
		case same:
			return spelling
		case strings.Contains(stored, "hmac_sha256("):
			return redact.Quoted(stored)
		}
		return stored
	}
	m.Stores = maps.Clone(m.Stores)
	for id, store := range m.Stores {
		store.Definition = respell(store.Definition)
		parts := maps.Clone(store.Parts)
		clear(parts)
		for part, revision := range store.Parts {
			parts[respell(part)] = revision
		}
		store.Parts = parts
		m.Stores[id] = store
	}
	named := m.Resolve(g)
	if m.Plan == digestOf(named, g.Secrets.Revealed) {
		m.Plan = Digest(named)
	}
	return m
}
