package optimiser

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/digest"
	"github.com/weirstream/weir/bench/internal/load"
	"github.com/weirstream/weir/internal/harness"
)

// A trial is all runs of a testCase, on input that is loaded once.
type trial struct {
	options
	testCase

	input   string // starts the names of the input's topics
	records int
}

// measure returns the samples of each variant.
func (t *trial) measure(ctx context.Context) (_ [][]sample, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.timeout, fmt.Errorf("the case took over %v: see --timeout", t.timeout))
	defer cancel()
	t.input = harness.UniqueName("optimiser")
	defer func() { err = errors.Join(err, t.cleanUp(ctx, t.input)) }()
	for _, in := range t.inputs {
		if err := t.writeInput(ctx, in); err != nil {
			return nil, fmt.Errorf("loading %s: %w", in.source, err)
		}
	}
	samples := make([][]sample, len(t.variants))
	for range t.runs {
		for i, variant := range t.variants {
			s, err := t.runVariant(ctx, variant)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", variant.label, err)
			}
			log.Printf("%s, %s: %.2f s CPU, %.2f s wall, %d bytes shuffled, %v", t.name, variant.label, s.cpu.Seconds(), s.wall.Seconds(), s.shuffled, s.output)
			samples[i] = append(samples[i], s)
			if s.output != samples[0][0].output || s.output.Rows == 0 {
				return nil, fmt.Errorf("%s gave %v and %s gave %v; they must be the same, and not empty", variant.label, s.output, t.variants[0].label, samples[0][0].output)
			}
		}
	}
	return samples, nil
}

func (t *trial) writeInput(ctx context.Context, in input) error {
	topic := t.input + "-" + in.source
	if err := t.Cluster.CreateTopics(ctx, t.partitions, topic); err != nil {
		return err
	}
	sender, err := load.NewSender(t.Cluster, kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.ProducerBatchMaxBytes(256<<10), kgo.ProducerLinger(time.Second), kgo.MaxBufferedRecords(50_000))
	if err != nil {
		return err
	}
	defer sender.Close()
	if !in.table {
		in.records = int(float64(in.records) * t.scale)
		t.records += in.records
	}
	rng := rand.New(rand.NewPCG(1, 2))
	return sender.Burst(ctx, in.records, func(i int) {
		sender.Send(ctx, &kgo.Record{Topic: topic, Partition: int32(i) % t.partitions, Value: in.value(rng, i)})
	})
}

// runVariant runs a new process, with new topics and no state, to the end of the input.
func (t *trial) runVariant(ctx context.Context, variant variant) (s sample, err error) {
	run := harness.UniqueName("optimiser")
	defer func() { err = errors.Join(err, t.cleanUp(ctx, run)) }()
	file, sinks, err := relocate(variant.file, t.input, run)
	if err != nil {
		return s, err
	}
	weir := t.Weir(filepath.Join(t.Scratch, "topology.yaml"), run, filepath.Join(t.Scratch, run), variant.flags...)
	if err := errors.Join(os.WriteFile(weir.Topology, file, 0o644), t.Cluster.CreateTopics(ctx, t.partitions, sinks...)); err != nil {
		return s, err
	}
	s, err = watch(ctx, t.Cluster, weir)
	if err != nil {
		return s, err
	}
	s.records = t.records
	for i, topic := range append(sinks, run+".dead-letters") {
		if err := t.Cluster.ReadAll(ctx, topic, func(r *kgo.Record) {
			s.output.Add(digest.Int("sink", int64(i)), digest.Text("key", string(r.Key)), digest.Text("value", string(r.Value)))
		}); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (t *trial) cleanUp(ctx context.Context, run string) error {
	return errors.Join(t.CleanUp(ctx, run), os.RemoveAll(filepath.Join(t.Scratch, run)))
}
