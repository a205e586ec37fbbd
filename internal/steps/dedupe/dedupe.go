// Package dedupe is the step that drops a key's repeats. It imports step, spec, record and codec.
//
// Whether a record is kept depends on the last one kept, which only the receiver knows, so every record crosses the
// shuffle. State is one time and one timer per key.
package dedupe

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var options = []spec.Option{
	step.ByOption,
	{Name: "within", Type: spec.Duration, Required: true, Doc: "how close in event time a duplicate is to the last record kept"},
}

// Kind declares the step.
var Kind = step.Kind{
	Name:    "dedupe",
	Doc:     "keeps a key's first record, and drops its duplicates for a time",
	Type:    spec.Keys,
	Options: options,
	Parse:   parse,
	Example: "- id: once\n  dedupe: {by: event_id, within: 1h}",
	Notes: "A record is dropped if its time is less than `within` before or after that of the last record kept for its key. " +
		"Other records pass at once, unchanged. Records are compared as they arrive, so either of two duplicates in " +
		"different partitions may be kept. A record whose `by` is null in every part always passes. Without `by`, all " +
		"records have the same key.\n\n" +
		"A record is late once its partition's watermark has reached its time plus `within`. The state is one time per key. " +
		"It is freed when the watermark is twice `within` past that time, and not when a run closes every window.",
}

type dedupe struct {
	by     step.By
	within int64
}

// Config describes a dedupe step.
type Config struct {
	By step.By
	// Within is at least a millisecond.
	Within time.Duration
}

// New returns the step that c describes.
func New(c Config) step.Step { return &dedupe{by: c.By, within: c.Within.Milliseconds()} }

func parse(n spec.Node, _ step.Scope) step.Step {
	m := n.Mapping(options)
	within, _ := spec.ReadPositiveDuration(m.Get("within"))
	return New(Config{By: step.Assignments(spec.ReadBy(m.Get("by"))), Within: within})
}

func (d *dedupe) Traits() step.Traits {
	return step.Traits{
		Reads: d.by.Exprs(), Key: d.by.Exprs(), Cost: 650, PassesThrough: true, Timed: true, NeedsInserts: true,
		Instead:    "to keep one row for each key, write a `top` without a window and with n: 1",
		Definition: fmt.Sprintf("%s within %d ms", d.by, d.within),
	}
}

// The first byte of a row, which goes on with the time and the packed record. So a repeat is never unpacked.
const (
	sourceRow byte = iota + 1
	resultRow
)

type sender struct {
	*dedupe
	env      step.Env
	shuffle  step.Shuffle
	key, row []byte
}

func (d *dedupe) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &sender{dedupe: d, env: env, shuffle: shuffle}
}

func (s *sender) Record(r *record.Record) {
	if r.Tombstone {
		s.env.Skip()
		return
	}
	if r.Watermark >= r.Time+s.within {
		s.env.Fail(r, step.Late, fmt.Errorf("its time is %s, and its partition's watermark had reached %s, which is `within` or more past that; "+
			"a longer grace would admit it", step.FormatTime(r.Time), step.FormatTime(r.Watermark)))
		return
	}
	var ok bool
	s.key, _, ok = s.by.Key(s.key, r, &s.env)
	if !ok {
		return
	}
	kind := sourceRow
	if r.Result {
		kind = resultRow
	}
	s.row, ok = s.env.Pack(record.AppendTime(append(s.row[:0], kind), r.Time), r)
	if ok {
		s.shuffle.Send(s.key, s.row)
	}
}

func (s *sender) Flush() {}
