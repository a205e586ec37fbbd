package aggregate

import (
	"crypto/sha256"
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// maxItemKey is the length past which a distinct value is known by its SHA-256.
const maxItemKey = 64

// evaluate computes all that the step needs of r before anything is merged, so that a failure leaves no trace. Where it
// reports false, it has failed r.
func (s *sender) evaluate(r *record.Record) (ok bool) {
	s.key, s.currentTypedKey, ok = s.by.KeyAndTypedKey(s.key, s.currentTypedKey, r, &s.env)
	if !ok {
		return false
	}
	calls := s.calls
	if s.keepsTypedKey {
		calls = calls[:len(calls)-1]
		s.setTypedKey(s.current, s.currentTypedKey)
	}
	s.order = s.order[:0]
	for i := range calls {
		if reason, err := s.addCall(&s.calls[i], &s.current[i], r); err != nil {
			s.env.Fail(r, reason, fmt.Errorf("%s: %w", s.calls[i].name, err))
			return false
		}
	}
	return true
}

func (s *sender) addCall(c *call, into *accumulator, r *record.Record) (_ step.Reason, err error) {
	into.reset()
	args := &s.args
	skip := false
	args[1] = record.Value{}
	for i, arg := range c.args {
		args[i], err = arg.Eval(r)
		if err != nil {
			return step.Eval, err
		}
		skip = skip || args[i].IsNull()
	}
	if skip {
		return "", nil
	}
	var order []byte
	if c.ordered {
		if len(s.order) == 0 {
			s.order = r.AppendOrder(s.order)
		}
		order = s.order
	}
	if c.items != noItems {
		s.addItem(c, args[0], r.Arena)
		if c.items == orderedItems {
			into.count = 1
		}
	} else if err = c.add(into, args, order); err != nil {
		return step.Eval, err
	}
	if into.has&hasKept != 0 || c.items == orderedItems {
		size := len(args[0].Text()) + len(args[1].Text()) + len(order)
		if size > s.valueBytes {
			return step.TooLarge, fmt.Errorf("the value has %d bytes, and this step keeps at most %d for each function", size, s.valueBytes)
		}
		if size > 256 { // smaller ones are bounded by maxAccumulators
			s.held += size
		}
	}
	return "", nil
}

// distinctName returns, in buffer's room, bytes that only equal values share.
func distinctName(buffer []byte, env *step.Env, v record.Value, arena *record.Arena) []byte {
	name := env.AppendKey(buffer[:0], v, arena)
	if len(name) <= maxItemKey {
		return name
	}
	digest := sha256.Sum256(name)
	return append(append(name[:0], 0xff), digest[:]...) // no key starts so
}

func (s *sender) addItem(c *call, v record.Value, arena *record.Arena) {
	key := s.order
	value := []byte(nil)
	if c.items == orderedItems {
		s.scratch = v.AppendTyped(s.scratch[:0])
		value = s.scratch
	} else {
		s.scratch = distinctName(s.scratch, &s.env, v, arena)
		key = s.scratch
	}
	s.one.items = item{c.id[:], key, value}.append(s.one.items)
	s.itemEnds = append(s.itemEnds, itemEnd{len(s.one.items), c.items == distinctItems})
}
