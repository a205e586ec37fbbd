package topics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// History says which topics of one name a job has read. They are told apart by their ids, in hex.
type History struct {
	Current string
	// Earlier has those that were deleted.
	Earlier map[string]bool
	// known says that the job has been started on the current one.
	known bool
}

// Recreated reports whether the topic has replaced one that the job read.
func (h History) Recreated() bool { return len(h.Earlier) > 0 }

// sourceKey is the key of the record which says that a job has been started on a source topic. It is written before any
// offset is committed, and the records under StartedKey only afterwards. The first release wrote just those.
func sourceKey(topic cluster.Topic) string { return "source/" + topic.Name + "/" + topic.HexID() }

// History returns that of a topic.
func (m Meta) History(topic cluster.Topic) History {
	h := History{Current: topic.HexID(), Earlier: map[string]bool{}}
	for key := range m {
		kind, rest, _ := strings.Cut(key, "/")
		name, rest, _ := strings.Cut(rest, "/")
		id, _, _ := strings.Cut(rest, "/")
		switch {
		case name != topic.Name || kind != "source" && kind != "started":
		case id == h.Current:
			h.known = true
		default:
			h.Earlier[id] = true
		}
	}
	return h
}

// RecreatedSources returns the source topics that have replaced one that the job read.
func (l *Layout) RecreatedSources() map[string]bool {
	recreated := map[string]bool{}
	for name, topic := range l.Sources {
		if l.Meta.History(topic).Recreated() {
			recreated[name] = true
		}
	}
	return recreated
}

// withOffsets returns the source topics that are read from committed offsets. A global table's copy starts again on a new topic.
func withOffsets(g *graph.Graph, sources map[string]cluster.Topic) (topics []cluster.Topic) {
	for _, source := range g.Sources {
		if source.Table != graph.Global {
			topics = append(topics, sources[source.Topic])
		}
	}
	return topics
}

// checkRecreated refuses a source that has been replaced since the last start. Nothing tells how far the old one went.
func (m Meta) checkRecreated(g *graph.Graph, sources map[string]cluster.Topic) error {
	var faults []error
	for _, topic := range withOffsets(g, sources) {
		if h := m.History(topic); h.Recreated() && !h.known {
			faults = append(faults, fmt.Errorf("the source topic %s was deleted and created again, and any of its records that had not been read "+
				"are lost; `weir run --skip-missing-input` keeps the state and reads the new topic from its beginning, "+
				"or start from nothing with `weir reset`", topic.Name))
		}
	}
	return errors.Join(faults...)
}

// recordSources notes the ids of the sources on which the job is about to start.
func (l *Layout) recordSources(ctx context.Context, c *cluster.Cluster) error {
	news := Meta{}
	for _, topic := range withOffsets(l.Graph, l.Sources) {
		h := l.Meta.History(topic)
		if h.known {
			continue
		}
		if h.Recreated() {
			c.Log.Warn("a source was deleted and created again; reading the new topic from its beginning", "topic", topic.Name)
		}
		news[sourceKey(topic)] = []byte(`{"version":1}`)
	}
	if len(news) == 0 {
		return nil
	}
	maps.Copy(l.Meta, news)
	return c.Retry(ctx, "writing the meta topic", func() error { return news.Write(ctx, c, l.MetaTopic.Name) })
}
