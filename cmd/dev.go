package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/cmd/internal/broker"
	"github.com/weirstream/weir/cmd/internal/envelope"
	"github.com/weirstream/weir/cmd/internal/input"
	"github.com/weirstream/weir/cmd/internal/progress"
	"github.com/weirstream/weir/cmd/internal/settings"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/internal/trial"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

// dev is one call of weir dev. It has nothing to save, so it leaves signals to end the process.
type dev struct {
	files      input.Files
	partitions int
	config     processor.Config

	schemas, keySchemas input.Schemas
	trial               *trial.Trial

	display *progress.Display
	loaded  atomic.Int64 // records
	unkeyed []string     // the topics in which one of those has no key
}

func newDev(operators []operator.Definition) *cobra.Command {
	d := dev{partitions: 1, config: processor.DefaultConfig(), schemas: input.Schemas{}, keySchemas: input.Schemas{}}
	d.config.StateDir = ""
	d.config.Standbys = 0
	d.config.BatchInterval = 100 * time.Millisecond // so that a small partition is read in one batch
	d.config.UntilEnd = true
	d.config.CloseWindows = true

	command := &cobra.Command{
		Use:   "dev FILE",
		Short: "Run a topology over files, with no Kafka installed",
		Long: `Run a topology over files, with no Kafka installed.

The input is loaded into a broker in memory and processed to its end, and every window is closed.
Each result and dead letter is then printed as an envelope, one line of JSON:

  {"topic":"t","partition":0,"key":"k","value":{"a":1},"timestamp":1700000000000,"headers":{"h":"v"}}

Avro topics are given and printed as JSON too.`,
		Example: "  weir dev configs/page-views/topology.yaml --input views=configs/page-views/views.jsonl",
		Args:    oneTopology,
	}
	flags := command.Flags()
	flags.Var(settings.Repeated(d.files.AddValues), "input", "`TOPIC=FILE` with one value a line, indented JSON, or an Avro container; - is standard input (repeats)")
	flags.Var(settings.Repeated(d.files.AddEnvelopes), "records", "`FILE` with one envelope a line, or a JSON list of them; - is standard input (repeats)")
	flags.Var(settings.Repeated(d.schemas.Add), "schema", "`TOPIC=FILE` with the Avro schema that a registry would have for the values (repeats)")
	flags.Var(settings.Repeated(d.keySchemas.Add), "key-schema", "`TOPIC=FILE` with the same for the keys (repeats)")
	flags.Var(settings.Int(&d.partitions, 1, broker.MaxPartitions), "partitions", "give every topic `N` partitions")
	addNoOptimize(flags, &d.config.NoOptimize)
	logs := addLogFlags(flags, slog.LevelWarn)

	command.RunE = func(command *cobra.Command, args []string) error {
		d.display = progress.New(command.ErrOrStderr())
		d.config.Logger = logs.logger(d.display)
		plan, err := load(args[0], operators, d.config.Logger)
		if err != nil {
			return err
		}
		return d.run(command.Context(), plan, command.InOrStdin(), command.OutOrStdout())
	}
	return command
}

func (d *dev) run(ctx context.Context, plan *topology.Plan, stdin io.Reader, stdout io.Writer) error {
	g := graph.Sealed(*plan).Open().WithSmallTimes()
	plan = new(topology.Plan(graph.Seal(g)))
	if len(d.files) == 0 {
		return fmt.Errorf("dev has no input; add --input %s=FILE for one value a line (- is standard input), or --records FILE for envelopes", g.Sources[0].Topic)
	}
	b, err := broker.Start(0, d.inputTopics(g))
	if err != nil {
		return failed(err)
	}
	defer b.Close()
	registry, err := broker.StartRegistry(0)
	if err != nil {
		return failed(err)
	}
	defer registry.Close()
	d.trial, err = d.newTrial(g, registry)
	if err != nil {
		return err
	}
	if err := d.display.While(progress.Loading(d.loaded.Load), func() error { return d.load(ctx, b, g, stdin) }); err != nil {
		return err
	}
	if err := b.Create(d.sinkTopics(g)); err != nil {
		return failed(err)
	}
	d.config.Brokers = []string{b.Address()}
	d.config.Registry.URL = registry.URL()
	// What was committed before a failure is printed too: it shows how far the run came.
	board := &live.Board{}
	err = d.display.While(progress.Of(board), func() error { return processor.Run(live.With(ctx, board), plan, d.config) })
	return failed(errors.Join(err, d.printResults(ctx, b, g, stdout)))
}

// inputTopics lists the sources and the dead letters. A dead letter holds a whole input record, and needs as much room.
func (d *dev) inputTopics(g *graph.Graph) []broker.Topic {
	topics := []broker.Topic{{Name: g.DeadLetterTopic(), Partitions: d.partitions, Large: true}}
	for _, source := range g.Sources {
		topics = append(topics, broker.Topic{Name: source.Topic, Partitions: d.partitions, Large: true})
	}
	return topics
}

// sinkTopics lists the sinks, once the input has been loaded. They have Kafka's default limits on size and timestamps, and
// are compacted where weir would create them so. Thus a result that a real cluster would refuse is refused here too.
func (d *dev) sinkTopics(g *graph.Graph) (topics []broker.Topic) {
	g = g.WithUnkeyed(d.unkeyed)
	for _, sink := range g.Sinks {
		if slices.ContainsFunc(topics, func(t broker.Topic) bool { return t.Name == sink.Topic }) {
			continue
		}
		configs := map[string]string{"message.timestamp.after.max.ms": "3600000"} // the default since Kafka 4.0
		if g.Compacts(sink.Topic) {
			configs["cleanup.policy"] = "compact"
		}
		topics = append(topics, broker.Topic{Name: sink.Topic, Partitions: d.partitions, Configs: configs})
	}
	return topics
}

func (d *dev) load(ctx context.Context, b *broker.Broker, g *graph.Graph, stdin io.Reader) error {
	writer, err := b.NewWriter(ctx)
	if err != nil {
		return failed(err)
	}
	defer writer.Close()
	loader := input.Loader{Partitions: d.partitions, Stdin: stdin, Write: func(r *kgo.Record) {
		d.loaded.Add(1)
		if r.Key == nil && !slices.Contains(d.unkeyed, r.Topic) {
			d.unkeyed = append(d.unkeyed, r.Topic)
		}
		writer.Write(r)
	}}
	for _, s := range g.Sources {
		if s.Start == graph.Latest {
			s.Start = graph.Earliest // the input stands for what arrives after the start
		}
		loader.Sources = append(loader.Sources, input.Source{
			Name: s.Name, Topic: s.Topic, Text: !s.Values.Codec.Structured(), ReadsFields: len(s.Reads) > 0, Producer: d.trial.Producer(s.Topic),
		})
	}
	for _, file := range d.files {
		count, err := loader.Load(file)
		if err != nil {
			return err
		}
		if count == 0 {
			d.config.Logger.Warn("input holds no records", "file", file.Name())
		}
	}
	return failed(writer.Flush())
}

func (d *dev) printResults(ctx context.Context, b *broker.Broker, g *graph.Graph, stdout io.Writer) error {
	var topics []string
	raw := map[string]bool{g.DeadLetterTopic(): true}
	for _, sink := range g.Sinks {
		if _, listed := raw[sink.Topic]; !listed {
			topics = append(topics, sink.Topic)
		}
		raw[sink.Topic] = raw[sink.Topic] || !sink.Values.Codec.Structured()
	}
	records, err := b.Committed(ctx, append(topics, g.DeadLetterTopic()))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(stdout, 64<<10)
	var printer envelope.Printer
	for _, r := range records {
		r.Key, r.Value = d.trial.Show(r.Topic, r.Key, r.Value)
		if _, err := out.Write(printer.Line(r, raw[r.Topic])); err != nil {
			break // Flush returns the same error.
		}
	}
	if err := out.Flush(); err != nil {
		return fmt.Errorf("printing the results: %w", err)
	}
	return nil
}
