package loop

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// keptBytes is how much of its buffers a runner keeps from one record to the next.
const keptBytes = 1 << 20

var (
	errRounds = fmt.Errorf("this record and those made from it passed the limit of %d rounds in all, and the rest were given up; "+
		"lower `max`, or explode less", maxTotalRounds)
	errBytes = fmt.Errorf("the records made from this one passed the limit of %d MiB waiting for a round, and were given up; "+
		"explode less, or make the record smaller first", maxWaitingBytes>>20)
)

// budget is what one record has used. Nested loops share it, since limits of their own would multiply.
type budget struct {
	rounds, bytes int
	spent         error
}

func (b *budget) charge(rounds, bytes int) bool {
	b.rounds = b.rounds + rounds
	b.bytes = b.bytes + bytes
	switch {
	case b.spent != nil:
	case b.rounds > maxTotalRounds:
		b.spent = errRounds
	case b.bytes > maxWaitingBytes:
		b.spent = errBytes
	}
	return b.spent == nil
}

// waiting is a packed record, and the rounds behind it.
type waiting struct {
	packed []byte
	rounds int
}

// runner is a loop in one task. A built step may reuse its own record, so the body cannot be entered again from its
// own output. That output is packed onto a stack instead, and fed back once the round is over.
type runner struct {
	*loop
	env      step.Env
	budget   *budget
	round    step.Emit
	unpacker *record.Unpacker

	stack    []waiting // keeps its buffers beyond its length
	current  waiting
	base     int // the height of the stack when the round began
	retained int // the capacity of all buffers
}

func (l *loop) Build(env step.Env) step.Emit {
	u := l.newRunner(env, &budget{})
	return func(r *record.Record) {
		if r.Tombstone {
			env.Skip()
			return
		}
		*u.budget = budget{}
		u.run(r)
		if u.budget.spent != nil {
			env.Fail(r, step.Loop, u.budget.spent)
		}
	}
}

func (l *loop) newRunner(env step.Env, b *budget) *runner {
	u := &runner{loop: l, env: env, budget: b, unpacker: env.NewUnpacker()}
	u.round = u.push
	for _, inner := range slices.Backward(l.body) {
		if nested, ok := inner.Step.(*loop); ok {
			u.round = nested.newRunner(env.Inner(inner.ID, u.round), b).run
		} else {
			u.round = inner.Step.Build(env.Inner(inner.ID, u.round))
		}
	}
	return u
}

func (u *runner) run(r *record.Record) {
	u.current.rounds = 0
	for u.visit(r); len(u.stack) > 0 && u.budget.spent == nil; {
		top := len(u.stack) - 1
		u.current, u.stack[top] = u.stack[top], u.current
		u.stack = u.stack[:top]
		u.budget.bytes -= len(u.current.packed)
		if next, err := u.unpacker.Unpack(u.current.packed); err != nil {
			u.env.Fail(r, step.Eval, fmt.Errorf("the result of round %d: %w", u.current.rounds, err))
		} else {
			u.visit(next)
		}
	}
	u.stack = u.stack[:0]
	if u.retained > keptBytes {
		u.stack = nil
		u.current = waiting{}
		u.retained = 0
	}
}

// visit lets r leave, or puts it through one round.
func (u *runner) visit(r *record.Record) {
	switch again, err := u.while.Test(r); {
	case u.budget.spent != nil:
	case err != nil:
		u.env.Fail(r, step.Eval, fmt.Errorf("while: %w", err))
	case !again:
		u.env.Outputs[0](r)
	case u.current.rounds == u.max:
		u.env.Fail(r, step.Loop, fmt.Errorf("`while` is still true after %d rounds; see that the steps end it, or raise `max`", u.max))
	case u.budget.charge(1, 0):
		u.base = len(u.stack)
		u.round(r)
		slices.Reverse(u.stack[u.base:])
	}
}

// push takes the output of a round. A step that makes several records has given each a Place, which packing keeps.
func (u *runner) push(r *record.Record) {
	if !u.budget.charge(min(len(u.stack)-u.base, 1), 0) {
		return
	}
	u.stack = slices.Grow(u.stack, 1)[:len(u.stack)+1]
	w := &u.stack[len(u.stack)-1]
	before := cap(w.packed)
	w.packed = r.Pack(w.packed[:0])
	w.rounds = u.current.rounds + 1
	u.retained += cap(w.packed) - before
	if len(w.packed) > record.MaxBytes {
		u.stack = u.stack[:len(u.stack)-1]
		u.env.Fail(r, step.TooLarge, fmt.Errorf("round %d made a record of %d bytes, and the limit is %d", w.rounds, len(w.packed), record.MaxBytes))
		return
	}
	u.budget.charge(0, len(w.packed))
}
