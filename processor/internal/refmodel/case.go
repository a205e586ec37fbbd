package refmodel

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/topology/operator"
)

// Case is a random topology with its input. Its event times lie in 2023, and the engine's clock must be past them.
type Case struct {
	// File is the topology, which may use Operators.
	File      []byte
	Operators []operator.Definition
	// Partitions has the count for each source and table.
	Partitions map[string]int32
	// Tables must be written before the first run. These records and those of Input name their partitions.
	Tables, Input []*kgo.Record
	// Outputs are the sinks and the dead letter topic.
	Outputs []string
	// Check compares the model's results with the committed records of all Outputs, once all input is processed and the
	// windows are closed. Those of a partition must be in their order.
	Check func(committed []*kgo.Record) error
}

// NewCase returns the case of a seed, with a few hundred records at most.
func NewCase(seed uint64) (*Case, error) {
	g, err := newGenerator(seed, false)
	if err != nil {
		return nil, err
	}
	j, input := g.jobAndInput()
	want := j.evaluate(input).lines
	return caseOf(j, input, func(committed []*kgo.Record) error {
		got := j.linesOf(committed)
		return differences(without(want, got), without(got, want))
	}), nil
}

// NewChangingCase returns a case over changing tables. Half have their intermediate results checked too.
func NewChangingCase(seed uint64) (*Case, error) {
	c := newChangingGenerator(seed).changingCase(true)
	input := c.input[:len(c.input)-c.deletes]
	return caseOf(c.job, input, func(committed []*kgo.Record) error { return c.check(committed, len(input), tally{}) }), nil
}

func caseOf(j *job, input []*message, check func([]*kgo.Record) error) *Case {
	c := &Case{
		File: []byte(j.yaml()), Operators: operators, Partitions: map[string]int32{}, Input: each(input, (*message).record),
		Outputs: append(each(j.sinks, func(s sink) string { return s.topic }), deadLetters),
		Check:   check,
	}
	for _, s := range j.sources {
		c.Partitions[s.name] = int32(s.partitions)
	}
	for _, t := range j.tables {
		c.Partitions[t.name] = int32(t.partitions)
		c.Tables = append(c.Tables, each(t.messages, (*message).record)...)
	}
	return c
}

func newChangingGenerator(seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 1)), scale: 1, origin: epoch}
}

func newGenerator(seed uint64, bulky bool) (*generator, error) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), bulky: bulky, scale: 1, origin: epoch}
	if seed%4 == 1 {
		return g, g.calendar()
	}
	return g, nil
}

// jobAndInput draws until the results are few enough to evaluate.
func (g *generator) jobAndInput() (j *job, input []*message) {
	for j == nil || j.evaluate(input) == nil {
		j = g.job()
		input = g.input(j.sources)
	}
	return j, input
}

func (m *message) record() *kgo.Record {
	r := &kgo.Record{Topic: m.source.name, Partition: int32(m.partition), Key: m.key, Value: m.value, Timestamp: time.UnixMilli(m.timestamp)}
	if m.header != "" {
		r.Headers = []kgo.RecordHeader{{Key: "h", Value: []byte(m.header)}}
	}
	return r
}

// leftOut lists the kinds of step and of window that are not to be drawn, with commas.
var leftOut string

func unwanted(kind string) bool { return slices.Contains(strings.Split(leftOut, ","), kind) }
