package updating

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/steps/lookup"
)

// addIndexes puts an index between each sharded table that needs one and its lookups.
//
// The lookups do not read the step of addRows. Its tasks may have to wait until another table is loaded, so two tables
// that look each other up would wait for ever.
func addIndexes(g *graph.Graph) {
	var added []*graph.Node
	for _, source := range g.Sources {
		lookups := slices.DeleteFunc(slices.Clone(source.Readers), func(e graph.Edge) bool { return !e.ToLookup() })
		if !source.Indexed() || len(lookups) == 0 {
			continue
		}
		index := lookup.NewIndex(lookup.IndexConfig{
			Table: source.Name, Definition: source.TableDefinition(), Key: source.Key, Debezium: source.Debezium, Reported: source.Rows() != nil,
		})
		n := newNode(g, source.Name+".table", lookup.IndexKind, index)
		n.Added = "stores the rows of " + source.Name + " by their Kafka key, so that a change finds the row that it replaces in each lookup"
		n.Blame = source.Name
		n.Outputs[0] = lookups
		source.Readers = append(source.Readers, graph.Edge{Node: n, With: true})
		added = append(added, n)
	}
	g.Nodes = append(added, g.Nodes...)
}
