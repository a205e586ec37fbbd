// Package sampling reads a sample of each source from Kafka, and holds a new or edited file back until it passes a check on it.
package sampling

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/sample"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/topics"
)

// Gate keeps a new or edited file from processing a source's records until it has been checked against a sample
// of them. That happens at the start, before anything is written, or for a source that is empty then, when its first
// records come. The meta topic records each check that has passed, so that a restart never fails on data that has changed.
type Gate struct {
	sampler
	digest    string
	unchecked []*graph.Source
	// due says that a task is waiting with records.
	due bool
	// first is the result of the check at the start.
	first Result
}

// Check returns the gate of a starting instance, or the mistakes that a sample shows. It writes nothing.
func Check(ctx context.Context, c *cluster.Cluster, g *graph.Graph, schemas *registry.Client, log *slog.Logger) (*Gate, error) {
	s := sampler{cluster: c, graph: g, registry: schemas, log: log, limit: sampleTime}
	gate := &Gate{sampler: s, digest: sample.Digest(s.graph)}
	names := []string{s.graph.MetaTopic()}
	for _, source := range s.graph.Sources {
		names = append(names, source.Topic)
	}
	found, err := s.cluster.Describe(ctx, names...)
	if err != nil { // the checks that follow wait for the cluster, or say what is wrong
		gate.unchecked = s.graph.Sources
		return gate, nil
	}
	var meta topics.Meta
	if topic, exists := found[s.graph.MetaTopic()]; exists {
		meta, err = topics.ReadMeta(ctx, s.cluster, topic)
		if err != nil {
			return nil, err
		}
	}
	for _, source := range s.graph.Sources {
		if meta[gate.key(source)] == nil {
			gate.unchecked = append(gate.unchecked, source)
		}
	}
	if len(gate.unchecked) == 0 {
		return gate, nil
	}
	gate.first, err = s.check(ctx, found)
	if err != nil {
		return nil, err
	}
	return gate, gate.mistakes(gate.first)
}

func (g *Gate) key(source *graph.Source) string {
	return "sampled/" + source.Topic + "/" + g.digest
}

// mistakes returns those of a result, unless it has only the records of sources that passed before.
func (g *Gate) mistakes(result Result) error {
	if len(without(g.unchecked, result.sampled)) == len(g.unchecked) {
		return nil
	}
	return result.mistakes
}

// Unkeyed returns the topics in which the check at the start has seen rows without a Kafka key.
func (g *Gate) Unkeyed() []string { return g.first.unkeyed }

// Open records the check that was made at the start, once the meta topic exists.
func (g *Gate) Open(ctx context.Context) error {
	g.admit(g.first)
	return g.record(ctx, g.first)
}

func (g *Gate) admit(result Result) {
	g.unchecked = without(g.unchecked, result.sampled, result.unreadable)
	g.due = false
}

func (g *Gate) record(ctx context.Context, result Result) error {
	passed := topics.Meta{}
	for _, source := range result.sampled {
		passed[g.key(source)] = []byte(`{"version":1}`)
	}
	if len(passed) == 0 {
		return nil
	}
	return passed.Write(ctx, g.cluster, g.graph.MetaTopic())
}

// Holds reports whether a task of the source, which is nil for a shuffle, must wait with these batches.
func (g *Gate) Holds(source *graph.Source, queue []wire.Batch) bool {
	hasRecords := func(b wire.Batch) bool { return b.Data != nil }
	if !slices.Contains(g.unchecked, source) {
		return false
	}
	g.due = g.due || slices.ContainsFunc(queue, hasRecords)
	return g.due // also once the task has given up its queue to make room, or it would fetch that again and again
}

// MaxReadTime returns the longest that Take reads for.
func (g *Gate) MaxReadTime() time.Duration {
	return time.Duration(len(g.graph.Sources)) * maxSampleTime
}

// Due reports whether a task waits for a sample.
func (g *Gate) Due() bool { return g.due }

// Take samples the sources, and records those that pass. It may run beside Holds and Due, but only once at a time.
func (g *Gate) Take(ctx context.Context, sources map[string]cluster.Topic) (Result, error) {
	result, err := g.check(ctx, sources)
	if err == nil && result.mistakes == nil {
		err = g.record(ctx, result)
	}
	return result, err
}

// Accept lets the sources through that Take has checked, or returns the mistakes that it found.
func (g *Gate) Accept(result Result) error {
	if mistakes := g.mistakes(result); mistakes != nil {
		return fmt.Errorf("%w\nwhere that changes a step that keeps state, raise its state_version too", mistakes)
	}
	waiting := len(g.unchecked)
	g.admit(result)
	if len(g.unchecked) == waiting {
		g.log.Warn("tasks wait for a sample of their source, of which nothing could be read in time", "time", g.limit.String())
		g.limit = min(2*g.limit, maxSampleTime)
	}
	return nil
}
