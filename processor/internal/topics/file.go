package topics

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// FileOf describes g for the other members of its group.
func FileOf(g *graph.Graph) group.File {
	file := group.File{Sources: map[string]string{}}
	for _, source := range g.Sources {
		if source.Table == graph.Stream {
			file.Sources[source.Name] = source.Topic
		}
	}
	for _, sink := range g.Sinks {
		file.Sinks = append(file.Sinks, sink.Topic)
	}
	digest := sha256.Sum256(fmt.Append(nil, g.TextDigest, file.Sources, file.Sinks)) // topics may come from variables
	file.Digest = hex.EncodeToString(digest[:4])
	return file
}

// checkSameJob refuses a file that only shares its name with the running one. The group's leader would refuse it too,
// but only after its topics had been made.
func (l *ledger) checkSameJob(ctx context.Context) error {
	running, err := group.RunningFiles(ctx, l.cluster, l.graph.Name)
	if l.joining {
		err = cluster.InOrderTo("Read", err)
	}
	if err != nil {
		return err
	}
	return FileOf(l.graph).Conflict(running)
}
