package sampling

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/sample"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/reread"
	"github.com/weirstream/weir/processor/internal/registry"
)

// A source's sample is its oldest and its newest records, from an even spread of its partitions.
const (
	sampleRecords    = 2000
	sampleBytes      = 16 << 20
	samplePartitions = 32
	// sampleTime bounds the reading of one source. What has been read by then is its sample.
	sampleTime = 3 * time.Second
	// maxSampleTime is how far that grows while a task waits and nothing can be read in time.
	maxSampleTime = time.Minute
)

// sampler reads samples of a topology's sources, and checks the topology against them.
type sampler struct {
	cluster  *cluster.Cluster
	graph    *graph.Graph
	registry *registry.Client // nil leaves out the sources that need it
	log      *slog.Logger
	limit    time.Duration // for reading one source
}

// Result says how far each source could be sampled.
type Result struct {
	// sampled lists the sources that had records. unreadable lists those that had only tombstones and records that
	// cannot be decoded, or may have records only in partitions that a sample leaves out. Any other is empty, or could
	// not be read in time.
	sampled, unreadable []*graph.Source
	unkeyed             []string // see sample.Sample.Unkeyed
	mistakes            error
}

func (s sampler) check(ctx context.Context, topics map[string]cluster.Topic) (result Result, err error) {
	reader, err := reread.New(s.cluster)
	if err != nil {
		return result, err
	}
	defer reader.Close()
	all := sample.New(s.graph)
	for _, source := range s.graph.Sources {
		topic, exists := topics[source.Topic]
		if !exists || source.Framed() && s.registry == nil {
			continue
		}
		r := sourceSampling{sampler: s, reader: reader, source: source, topic: topic, into: all.Source(source)}
		err := r.read(ctx)
		switch {
		case err != nil && (ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded)):
			return result, fmt.Errorf("sampling the source %s: %w", source.Name, err)
		case r.into.Records() > 0:
			result.sampled = append(result.sampled, source)
		case err == nil && (r.messages > 0 || r.partial):
			result.unreadable = append(result.unreadable, source)
		}
	}
	result.unkeyed = all.Unkeyed()
	var absent []string
	absent, result.mistakes = all.Check()
	for _, name := range absent {
		s.log.Warn(absentField, "field", name)
	}
	return result, nil
}

const absentField = "no sampled record has a field that the topology reads; if it is rare, list it in the source's rare_fields"

// sourceSampling is the reading of one source's sample.
type sourceSampling struct {
	sampler
	reader   *reread.Reader
	source   *graph.Source
	topic    cluster.Topic
	into     *sample.Source
	messages int
	partial  bool // some partitions that are not empty are left out
}

func (s *sourceSampling) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.limit)
	defer cancel()
	starts, err := s.cluster.Offsets(ctx, cluster.Start, s.topic.Name)
	if err != nil {
		return errors.Join(err, ctx.Err())
	}
	ends, err := s.cluster.Offsets(ctx, cluster.End, s.topic.Name)
	if err != nil {
		return errors.Join(err, ctx.Err())
	}
	ranges, partial := sampleRanges(starts[s.topic.Name], ends[s.topic.Name])
	s.partial = partial
	for _, r := range ranges {
		if err := s.readRange(ctx, r, sampleBytes/len(ranges)); err != nil {
			return err
		}
	}
	return nil
}

// offsetRange is a number of records, from an offset of a partition on.
type offsetRange struct {
	partition     int32
	from, records int64
}

// sampleRanges puts the newest records first, since the oldest may be in slow tiered storage.
func sampleRanges(starts, ends []int64) (ranges []offsetRange, partial bool) {
	var oldest []offsetRange
	var filled []int
	for partition := range min(len(starts), len(ends)) {
		if starts[partition] < ends[partition] {
			filled = append(filled, partition)
		}
	}
	chosen := min(len(filled), samplePartitions)
	for i := range chosen {
		partition := filled[i*len(filled)/chosen]
		start := starts[partition]
		end := ends[partition]
		share := int64(sampleRecords / chosen)
		if end-start <= share {
			ranges = append(ranges, offsetRange{int32(partition), start, share})
			continue
		}
		ranges = append(ranges, offsetRange{int32(partition), end - share/2, share / 2})
		oldest = append(oldest, offsetRange{int32(partition), start, share / 2})
	}
	return append(ranges, oldest...), chosen < len(filled)
}

func (s *sourceSampling) readRange(ctx context.Context, r offsetRange, bytesLeft int) error {
	wake := make(chan struct{}, 1)
	var schemas *registry.View
	if s.source.Framed() {
		schemas = s.registry.View(wake)
	}
	return s.reader.Read(ctx, s.topic, r.partition, r.from, func(m *record.Message) (int64, error) {
		for {
			ready, err := schemas.Ready(r.from + r.records)
			if err != nil {
				return 0, err
			}
			if ready && !errors.As(s.into.Add(r.partition, m, schemas), new(format.Pending)) {
				break
			}
			select {
			case <-wake:
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}
		s.messages++
		r.records--
		bytesLeft -= len(m.Value)
		if r.records == 0 || bytesLeft <= 0 {
			return reread.Done, nil
		}
		return m.Offset + 1, nil
	})
}

// without returns the sources that are in none of the lists.
func without(sources []*graph.Source, lists ...[]*graph.Source) []*graph.Source {
	return slices.DeleteFunc(slices.Clone(sources), func(source *graph.Source) bool {
		return slices.Contains(slices.Concat(lists...), source)
	})
}
