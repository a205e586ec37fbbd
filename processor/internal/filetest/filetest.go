// Package filetest runs the tests in a topology file, for `weir test`.
package filetest

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/sample"
	"github.com/weirstream/weir/internal/trial"
	"github.com/weirstream/weir/processor/internal/expect"
	"github.com/weirstream/weir/processor/internal/offline"
)

// Run runs one test, and returns what went wrong, in lines for a person to read. It returns none if the test passed.
func Run(g *graph.Graph, test graph.Test) []string {
	return (&testRun{Test: test, graph: g}).judge()
}

// testRun is one test under way.
type testRun struct {
	graph.Test
	graph *graph.Graph
	line  int // of the entry that is being given
	got   []expect.Record
	log   bytes.Buffer
	notes []string // what may explain a failure

	sample  *sample.Sample
	schemas *format.Catalog
	trial   *trial.Trial
	// given has what each Avro key and value was encoded from, since a dead letter is expected as its record was given.
	given map[string][]byte
}

func (t *testRun) judge() []string {
	if err := t.play(); err != nil {
		return []string{fmt.Sprintf("stopped at line %d: %v", t.line, err)}
	}
	if t.Compacted {
		t.got = compact(t.got)
	}
	lines := expect.Diff(t.Expect, t.got)
	if len(lines) == 0 {
		return nil
	}
	for line := range strings.Lines(t.log.String()) {
		if t.graph.OnError != graph.DeadLetter || !strings.Contains(line, " reason=") { // the diff has the dead letters
			t.notes = append(t.notes, "warning: "+strings.TrimSpace(strings.TrimPrefix(line, "msg=")))
		}
	}
	absent, mistakes := t.sample.Check()
	for _, name := range absent {
		t.notes = append(t.notes, fmt.Sprintf("note: no given record has the field %q", name))
	}
	if mistakes != nil {
		t.notes = append(t.notes, "note: "+strings.ReplaceAll(mistakes.Error(), "\n", "\nnote: "))
	}
	return append(lines, t.notes...)
}

// compact leaves what a compacted topic keeps in the end. Dead letters stay, as do records without a key.
func compact(records []expect.Record) (kept []expect.Record) {
	seen := map[[2]string]bool{}
	for _, r := range slices.Backward(records) {
		key := [2]string{r.Topic, string(r.Key)}
		if r.Letter || r.Key == nil {
			kept = append(kept, r)
			continue
		}
		if !seen[key] && r.Value != nil {
			kept = append(kept, r)
		}
		seen[key] = true
	}
	slices.Reverse(kept)
	return kept
}

func (t *testRun) play() (err error) {
	t.line = t.Line
	options := offline.Options{Partitions: map[string]int32{}, Clock: time.UnixMilli(t.Start), Output: t.collect, Logger: t.logger()}
	for _, given := range t.Given {
		options.Partitions[given.Record.Topic] = max(options.Partitions[given.Record.Topic], given.Record.Partition+1)
	}
	t.sample = sample.New(t.graph)
	t.schemas = &format.Catalog{Lenient: true}
	t.given = map[string][]byte{}
	options.Schemas = t.schemas
	options.KeepInput = true
	t.trial, err = trial.New(t.graph, trial.Supplied{}, options.Schemas.Register)
	if err != nil {
		return err
	}
	engine, err := offline.Open(t.graph.WithUnkeyed(t.unkeyed()), options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	for _, given := range t.tablesFirst() {
		t.line = given.Line
		if err := t.give(engine, given); err != nil {
			return err
		}
	}
	for _, step := range engine.Waiting() {
		t.notes = append(t.notes, fmt.Sprintf("note: step %q still has open windows; end `given` with `close: windows`, or with a later record", step))
	}
	return nil
}

// unkeyed returns the topics that are given a record without a key.
func (t *testRun) unkeyed() (topics []string) {
	for _, given := range t.Given {
		if given.Source != nil && given.Record.Key == nil {
			topics = append(topics, given.Source.Topic)
		}
	}
	return topics
}

// tablesFirst takes all that is given before the first move for the topics' content at the start, when a run loads
// the tables of lookups before it reads a stream.
func (t *testRun) tablesFirst() []graph.Given {
	var rows, records []graph.Given
	overtaking := 0
	for _, given := range t.Given {
		if given.Source == nil {
			break
		}
		if given.Source.Table != graph.Global && !slices.ContainsFunc(given.Source.Readers, graph.Edge.ToLookup) {
			records = append(records, given)
			continue
		}
		rows = append(rows, given)
		if len(records) > 0 && overtaking == 0 {
			overtaking = given.Line
		}
	}
	if overtaking != 0 {
		t.notes = append(t.notes, fmt.Sprintf("note: the row on line %d was loaded ahead of the records before it; "+
			"for a change to a table while it is in use, put `advance: 1s` before the row", overtaking))
	}
	return slices.Concat(rows, records, t.Given[len(rows)+len(records):])
}

func (t *testRun) give(engine *offline.Engine, given graph.Given) error {
	switch {
	case given.Close:
		return engine.CloseWindows()
	case given.Source == nil:
		return engine.SetClock(time.UnixMilli(given.Clock))
	}
	e := given.Record
	input := engine.Input(given.Source.Name)
	if err := t.encode(&e, given.Source); err != nil {
		return err
	}
	if !e.Has.Partition {
		e.Partition = input.Place(e.Key)
	}
	if !e.Has.Timestamp {
		e.Timestamp = given.Clock
	}
	if err := t.sample.Source(given.Source).Add(e.Partition, &e.Message, t.schemas); err != nil {
		return err
	}
	if err := input.Feed(e.Partition, &e.Message); err != nil {
		return err
	}
	return engine.EndBatch()
}

func (t *testRun) encode(e *graph.Envelope, source *graph.Source) (err error) {
	producer := t.trial.Producer(source.Topic)
	key := e.Key
	value := e.Value
	if format.HasSchemas(source.Keys.Codec) && key != nil && !e.ExactKey {
		e.Key, err = producer.Key(key, e.QuotedKey)
		if err != nil {
			return err
		}
		t.given[source.Topic+" key "+string(e.Key)] = key
	}
	if format.HasSchemas(source.Values.Codec) && value != nil && !e.Has.Raw {
		e.Value, err = producer.Value(value)
		if err != nil {
			return err
		}
		t.given[source.Topic+" value "+string(e.Value)] = value
	}
	return nil
}

func (t *testRun) asGiven(part string, b []byte) []byte {
	if given, ok := t.given[part+string(b)]; ok && b != nil {
		return given
	}
	return b
}

func (t *testRun) collect(topic string, partition int32, m *record.Message) {
	r := expect.Record{Topic: topic, Partition: partition, Letter: topic == t.graph.DeadLetterTopic(), Cause: t.line}
	r.Key, r.Value = t.trial.Show(topic, bytes.Clone(m.Key), bytes.Clone(m.Value))
	r.Timestamp = m.Timestamp
	for _, h := range m.Headers {
		if r.Letter && h.Name == "weir-topic" {
			r.Key = t.asGiven(string(h.Value)+" key ", r.Key)
			r.Value = t.asGiven(string(h.Value)+" value ", r.Value)
		}
		r.Headers = append(r.Headers, record.Header{Name: strings.Clone(h.Name), Value: bytes.Clone(h.Value)})
	}
	t.got = append(t.got, r)
}

func (t *testRun) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(&t.log, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == slog.LevelKey {
			return slog.Attr{}
		}
		return a
	}}))
}
