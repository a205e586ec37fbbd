// Package loop is the step that repeats other steps on a record. It imports step, spec, expr and record.
package loop

import (
	"fmt"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

// maxRounds is the most that `max` may be. The others bound all that stems from one record, inner loops included.
const (
	maxRounds       = 10_000
	maxTotalRounds  = 100_000
	maxWaitingBytes = 64 << 20
)

var options = []spec.Option{
	{Name: "while", Type: spec.Expr, Required: true, Doc: "tested before each round; the record leaves once it is not true"},
	{Name: "steps", Type: spec.ListOfKeys, Required: true, Doc: "the steps of one round"},
	{Name: "max", Type: spec.Int, Default: "100", Doc: "the maximum number of rounds for a record"},
}

// Kind declares the step.
var Kind = step.Kind{
	Name:    "loop",
	Doc:     "repeats some steps on a record while an expression is true",
	Type:    spec.Keys,
	Options: options,
	Example: "- id: halve\n  loop:\n    while: size > 1024\n    steps:\n      - set: {size: size / 2}",
	Notes: fmt.Sprintf("A loop may contain stateless steps except `route`, as well as `use` without `by`, lookups in global tables, and "+
		"other loops. If a round produces several records, each continues separately, depth first and in order. A record for "+
		"which `while` is still true after `max` rounds (at most %d) is a `loop` dead letter. In a stream of events, "+
		"tombstones are skipped.\n\n"+
		"One input record may cause %d rounds, counting inner loops and one round for each extra record produced, and may "+
		"have %d MiB of records waiting. Beyond either limit it is a `loop` dead letter. Records that have already left the "+
		"loop are kept, and the rest are dropped.",
		maxRounds, maxTotalRounds, maxWaitingBytes>>20),
	Parse: parse,
}

type loop struct {
	while *expr.Expr
	body  []step.Inner
	max   int
	// traits is worked out once, or nested loops would do so again at every level.
	traits step.Traits
}

// Config describes a loop.
type Config struct {
	While *expr.Expr
	// Body has at least one step.
	Body []step.Inner
	// Max bounds the rounds for one record. It is from 1 to maxRounds.
	Max int
}

func parse(n spec.Node, scope step.Scope) step.Step {
	m := n.Mapping(options)
	if steps := m.Get("steps"); steps.IsEmpty() {
		steps.Errorf("the loop has no steps, so nothing could end it; write - set: {name: EXPRESSION}")
	}
	c := Config{While: spec.ReadExpr(m.Get("while")), Body: scope.Body(m.Get("steps"))}
	c.Max, _ = spec.ReadInt(m.Get("max"), 1, maxRounds)
	return New(c)
}

// New returns the step that c describes.
func New(c Config) step.Step {
	l := &loop{while: c.While, body: c.Body, max: c.Max}
	t := step.Traits{Reads: []*expr.Expr{l.while}, Body: l.body, Cost: 1000}
	for _, inner := range l.body {
		it := inner.Step.Traits()
		t.Reads = append(t.Reads, it.Reads...)
		t.Sets = append(t.Sets, it.Sets...)
		t.Globals = append(t.Globals, it.Globals...)
		t.Multiplies = t.Multiplies || it.Multiplies
		t.Opaque = t.Opaque || it.Opaque
		t.Cost = min(t.Cost+4*it.Cost, 1e6) // a guess of four rounds
	}
	l.traits = t
	return l
}

func (l *loop) Traits() step.Traits { return l.traits }
