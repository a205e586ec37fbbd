// Package dedupe is the step that drops a key's repeats. It imports step, spec, record and codec.
//
// Whether a record is kept depends on the last one kept, which only the receiver knows, so every record crosses the
// shuffle. State is one time and one timer per key.
package dedupe

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var options = []spec.Option{
	step.ByOption,
	{Name: "within", Type: spec.Duration, Required: true, Doc: "a record closer than this in event time to the last one kept is a repeat"},
}

// Kind declares the step.
var Kind = step.Kind{
	Name:    "dedupe",
	Doc:     "keeps a key's first record, and drops its repeats for a time",
	Type:    spec.Keys,
	Options: options,
	Parse:   parse,
	Example: "- id: once\n  dedupe: {by: event_id, within: 1h}",
	Notes: "A record is dropped if its time is less than `within` before or after that of the record most recently kept for its key. " +
		"Any other passes at once and unchanged. Records are judged as they arrive, so of two repeats in different partitions either may be kept. " +
		"A record whose `by` is null in every part has no id, and is never a repeat. With no `by` at all, every record has the same key.\n\n" +
		"A record is late once its partition's watermark has reached its time plus `within`. " +
		"State is one time per key, freed when the watermark is twice `within` past it; closing windows does not clear it. " +
		"A record may have 4 MiB, and its key 64 KiB.",
}

type dedupe struct {
	by     step.By
	within int64
}

func parse(n spec.Node, _ step.Scope) step.Step {
	m := n.Mapping(options)
	within, _ := m.Get("within").PositiveDuration()
	return &dedupe{by: m.Get("by").By(), within: within.Milliseconds()}
}

func (d *dedupe) Traits() step.Traits {
	return step.Traits{
		Reads: d.by.Exprs(), Key: d.by.Exprs(), Cost: 650, Relays: true, Timed: true,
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
			"a longer grace would admit it", step.SpellTime(r.Time), step.SpellTime(r.Watermark)))
		return
	}
	var ok bool
	if s.key, _, ok = s.by.Key(s.key, r, &s.env); !ok {
		return
	}
	kind := sourceRow
	if r.Result {
		kind = resultRow
	}
	if s.row, ok = s.env.Pack(record.AppendTime(append(s.row[:0], kind), r.Time), r); ok {
		s.shuffle.Send(s.key, s.row)
	}
}

func (s *sender) Flush() {}
