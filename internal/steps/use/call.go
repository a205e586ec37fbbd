package use

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/redact"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/topology/operator"
)

// Limits on one call, which keep it within a transaction.
const (
	maxEmitted      = 10_000
	maxEmittedBytes = 16 << 20
	maxEdits        = 1000 // of one record
	maxWrites       = 1000
	maxWrittenBytes = 4 << 20
	maxEntryBytes   = 512 << 10
	maxNameBytes    = 256
	maxTimers       = 64 // of one group, at any time
)

var lastTime = time.Date(9999, 12, 31, 23, 59, 59, 999e6, time.UTC)

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// call is the operator.Context of one task, and holds the output of the call that is under way.
type call struct {
	*use
	env   step.Env
	op    operator.Operator // nil until it has been built
	group *group            // nil without `by`

	calls int
	input *record.Record
	fault error // the first misuse

	arena  record.Arena
	text   []byte
	drafts []*draft // the first live are in use
	live   int

	packer   record.Record
	packed   []byte
	ends     []int // of each record in packed
	unpacker *record.Unpacker
}

func newCall(u *use, env step.Env) *call { return &call{use: u, env: env, unpacker: env.NewUnpacker()} }

// run calls the operator, for the timer if one is named. Where that goes wrong, it fails r and reports false.
func (c *call) run(r *record.Record, timer *string) bool {
	c.arena.Reset()
	c.input = r
	c.fault = nil
	c.live = 0
	c.packed = c.packed[:0]
	c.ends = c.ends[:0]
	built := r.Arena.Mark()
	err := c.timed(c.newDraft(r.Value()), timer)
	r.Arena.Release(built)
	if c.fault != nil { // whatever the operator returned may only follow from it
		err = c.fault
	}
	if err == nil {
		return true
	}
	if timer != nil {
		err = fmt.Errorf("timer %q: %w", *timer, err)
	}
	c.env.Fail(r, step.Eval, c.blame(err))
	return false
}

// timed is invoke, and tells the planner what one call in a few has cost. The first also builds the operator.
func (c *call) timed(d *draft, timer *string) error {
	const every = 31 // a prime, so that it does not keep step with a pattern in the input
	c.calls++
	if c.calls%every != 2 {
		return c.invoke(d, timer)
	}
	began := time.Now()
	err := c.invoke(d, timer)
	c.env.Took(time.Since(began))
	return err
}

func (c *call) invoke(d *draft, timer *string) (err error) {
	defer catch(&err)
	if c.op == nil {
		op, err := c.newOperator()
		if err != nil {
			return fmt.Errorf("building it for this task: %w", err)
		}
		c.op = op
	}
	if timer == nil {
		return operatorError(c.op.Process(c, d))
	}
	timed, ok := c.op.(operator.Timed)
	if !ok {
		return errNotTimed
	}
	return operatorError(timed.Timer(c, *timer, d))
}

// operatorError keeps the text of an operator's own error out of the log, since it may show a record in any form.
func operatorError(err error) error {
	if err == nil {
		return nil
	}
	return redact.Foreign(err)
}

// catch turns a panic into an error that says where it was raised.
func catch(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	frame, more := frames.Next()
	for more && (strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")) {
		frame, more = frames.Next()
	}
	*err = fmt.Errorf("panic at %s:%d: %w", path.Base(frame.File), frame.Line, redact.Foreign(cause))
}

func (c *call) refuse(err error) {
	if c.fault == nil {
		c.fault = err
	}
}

func (c *call) newDraft(body record.Value) *draft {
	if c.live == len(c.drafts) {
		c.drafts = append(c.drafts, &draft{call: c})
	}
	d := c.drafts[c.live]
	c.live++
	headers := append(d.meta.Headers[:0], c.input.Headers...)
	d.meta = *c.input.Meta
	d.body = body
	d.edits = d.edits[:0]
	d.fresh = false
	d.meta.Headers = headers
	d.meta.Arena = &c.arena
	return d
}

func (c *call) New(value any) operator.Record {
	body, err := valueOf(value, &c.arena)
	if err != nil {
		c.refuse(fmt.Errorf("making a record: %w", err))
	}
	if body.IsNull() {
		body = record.OfObject("{}")
	}
	d := c.newDraft(body)
	d.fresh = true
	return d
}

func (c *call) Emit(r operator.Record) {
	d, ok := r.(*draft)
	switch {
	case c.fault != nil:
	case !ok || d.call != c:
		c.refuse(errors.New("it emitted a record that is not of this call; emit the one that it was given, or one from New"))
	case len(c.ends) == maxEmitted:
		c.refuse(fmt.Errorf("it emitted more than the limit of %d records in one call", maxEmitted))
	default:
		c.refuse(c.pack(d))
	}
}

func (c *call) pack(d *draft) error {
	defer c.arena.Release(c.arena.Mark())
	v := d.value()
	if size := len(v.Text()); size > record.MaxBytes && (d.fresh || len(d.edits) > 0) {
		return fmt.Errorf("it emitted a record of %d bytes, and the limit is %d", size, record.MaxBytes)
	}
	c.packer.Meta = &d.meta
	c.packer.Body = v
	c.packed = c.packer.Pack(c.packed)
	c.ends = append(c.ends, len(c.packed))
	if len(c.packed) > maxEmittedBytes {
		return fmt.Errorf("it emitted more than the limit of %d MiB in one call", maxEmittedBytes>>20)
	}
	return nil
}

// release hands on what the last call emitted.
func (c *call) release() {
	start := 0
	for i, end := range c.ends {
		r, err := c.unpacker.Unpack(c.packed[start:end])
		start = end
		if err != nil {
			c.env.Fail(c.input, step.Eval, c.blame(fmt.Errorf("emitting a record: %w", err)))
			return
		}
		r.PushPlace(i)
		c.env.Outputs[0](r)
	}
}

// stateless is a use without `by`.
type stateless struct{ *use }

func (s stateless) Traits() step.Traits { return s.traits() }

func (s stateless) Build(env step.Env) step.Emit {
	c := newCall(s.use, env)
	return func(r *record.Record) {
		if r.Tombstone {
			env.Skip()
		} else if c.run(r, nil) {
			c.release()
		}
	}
}
