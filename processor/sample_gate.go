package processor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/sample"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
	"github.com/weirstream/weir/processor/internal/topics"
)

// sampleGate keeps a new or edited file from processing a source's records until it has been checked against a sample
// of them. That happens at the start, before anything is written, or for a source that is empty then, when its first
// records come. The meta topic records each check that has passed, so that a restart never fails on data that has changed.
type sampleGate struct {
	sampler
	digest    string
	unchecked []*graph.Source
	// due says that a task is waiting with records.
	due bool
	// first is the result of the check at the start.
	first sampleResult
}

// checkSample returns the gate of a starting instance, or the mistakes that a sample shows. It writes nothing.
func checkSample(ctx context.Context, s sampler) (*sampleGate, error) {
	s.limit = sampleTime
	gate := &sampleGate{sampler: s, digest: sample.Digest(s.graph)}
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

func (g *sampleGate) key(source *graph.Source) string {
	return "sampled/" + source.Topic + "/" + g.digest
}

// mistakes returns those of a result, unless it has only the records of sources that passed before.
func (g *sampleGate) mistakes(result sampleResult) error {
	if len(without(g.unchecked, result.sampled)) == len(g.unchecked) {
		return nil
	}
	return result.mistakes
}

// open records the check that was made at the start, once the meta topic exists.
func (g *sampleGate) open(ctx context.Context) error {
	g.admit(g.first)
	return g.record(ctx, g.first)
}

func (g *sampleGate) admit(result sampleResult) {
	g.unchecked = without(g.unchecked, result.sampled, result.unreadable)
	g.due = false
}

func (g *sampleGate) record(ctx context.Context, result sampleResult) error {
	passed := topics.Meta{}
	for _, source := range result.sampled {
		passed[g.key(source)] = []byte(`{"version":1}`)
	}
	if len(passed) == 0 {
		return nil
	}
	return passed.Write(ctx, g.cluster, g.graph.MetaTopic())
}

// holds reports whether a task of the source, which is nil for a shuffle, must wait with these batches.
func (g *sampleGate) holds(source *graph.Source, queue []wire.Batch) bool {
	hasRecords := func(b wire.Batch) bool { return b.Data != nil }
	if !slices.Contains(g.unchecked, source) {
		return false
	}
	g.due = g.due || slices.ContainsFunc(queue, hasRecords)
	return g.due // also once the task has given up its queue to make room, or it would fetch that again and again
}

// timeout returns how long a job may take: that of any chore, and the longest reading of each source.
func (g *sampleGate) timeout() time.Duration {
	return choreTimeout + time.Duration(len(g.graph.Sources))*maxSampleTime
}

// job is the periodic job that takes a sample for the tasks that wait.
func (g *sampleGate) job(layout *topics.Layout) errand {
	if !g.due {
		return nil
	}
	sources := maps.Clone(layout.Sources)
	return func(ctx context.Context) (func() error, error) {
		result, err := g.check(ctx, sources)
		if err == nil && result.mistakes == nil {
			err = g.record(ctx, result)
		}
		return func() error {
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
		}, err
	}
}
