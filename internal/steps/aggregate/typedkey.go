package aggregate

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// A group's key holds the text "7" as the number 7, so a result needs the typed key (see step.By.TypedKey) to give the
// `by` fields the types that its records had. The typed key is kept in the accumulator of one more call, the last, which no
// field of the result reads. So every kind of window stores and merges it like any other value. Where the records of a
// group differ, the accumulator keeps the greatest typed key, which does not depend on their order.

// withTypedKey adds that call to a, which is a copy from identified, if the step needs it.
func (a *aggregate) withTypedKey(env step.Env) *aggregate {
	a.keepsTypedKey = len(a.by) > 0 && !env.TypedKeys
	if a.keepsTypedKey {
		a.calls = append(a.calls, call{function: functions["max"], name: "by"}) // its id is zero
	}
	return a
}

// typedKey returns the typed key among accumulators, or nothing.
func (a *aggregate) typedKey(accumulators []accumulator) []byte {
	if !a.keepsTypedKey {
		return nil
	}
	c := &accumulators[len(a.calls)-1]
	if c.has&hasKept == 0 {
		return nil
	}
	return record.Bytes(c.kept.value.Text())
}

// setTypedKey puts a typed key, or nothing, among accumulators. It does not copy it.
func (a *aggregate) setTypedKey(accumulators []accumulator, typedKey []byte) {
	if !a.keepsTypedKey {
		return
	}
	c := &accumulators[len(a.calls)-1]
	c.reset()
	if len(typedKey) > 0 {
		c.refer(record.OfText(record.String(typedKey)), record.Value{}, nil)
	}
}

// inheritTypedKey gives a row the typed key of the entry that it updates. The entry's earlier updates went out with
// those types, and other types could change the Kafka key, as from [7,1] to ["7",1], and leave the old row behind.
func (s *store) inheritTypedKey(r *row, e *entry) {
	s.inherited = append(s.inherited[:0], s.typedKey(e.accumulators)...)
	s.setTypedKey(r.accumulators, s.inherited)
}
