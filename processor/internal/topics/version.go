package topics

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/graph"
)

// noteVersion is that of every record in the meta topic but the manifest.
const noteVersion = 1

// GroupDigest is what all members of the consumer group must agree on. For a stateful job it includes the manifest's
// version, so the group never admits two releases that store state differently. That covers an instance of the earlier
// release which was starting or frozen, and so was no member, when the manifest was upgraded. The number of the
// last rebuild does the same for an edit that has been undone.
func GroupDigest(g *graph.Graph) string {
	if len(keyedSteps(g)) == 0 {
		return Digest(g)
	}
	agreed := fmt.Sprintf("%s.v%d", Digest(g), manifestVersion)
	if g.Rebuild.Number > 0 {
		agreed += fmt.Sprintf(".r%d", g.Rebuild.Number)
	}
	return agreed
}

// checkVersions refuses a record of a later format, of which nothing but its version can be relied on to parse.
func (m Meta) checkVersions(topic string) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		var head struct{ Version int }
		known := noteVersion
		if key == manifestKey {
			known = manifestVersion
		}
		if json.Unmarshal(m[key], &head) == nil && head.Version > known {
			return fmt.Errorf("cannot use the record %q of %s: %w", key, topic, codec.Later(head.Version, known))
		}
	}
	return nil
}
