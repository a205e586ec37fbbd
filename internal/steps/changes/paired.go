package changes

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/keyset"
)

// paired is the stateless form.
type paired struct{ Config }

func (p paired) Traits() step.Traits { return p.traits() }

func (p paired) Build(env step.Env) step.Emit {
	h := &holder{emitter: newEmitter(p.Config, env)}
	env.BetweenChanges(h.flush)
	return h.take
}

// holder keeps the records of one change until it is over, since only then is it known whether a row that has been
// retracted comes back. A change has several rows where a step has made several of one.
type holder struct {
	emitter
	change uint64
	keys   keyset.Set
	rows   [][]version // by the number of their key
	data   []byte      // that the versions lie in
	key    []byte
}

func (h *holder) take(r *record.Record) {
	if r.Change.Number != h.change || !r.IsUpdate() {
		h.flush()
		h.change = r.Change.Number
	}
	h.key = appendRowKey(h.key[:0], r)
	n, fresh := h.keys.Add(h.key)
	if n == len(h.rows) {
		h.rows = append(h.rows, nil)
	}
	if fresh {
		h.rows[n] = h.rows[n][:0]
	}
	var v version
	h.data, v = newVersion(h.data, r)
	h.rows[n] = addVersion(h.rows[n], v)
}

// maxKeptBytes is the largest buffer that is kept from one change for the next.
const maxKeptBytes = 1 << 20

func (h *holder) flush() {
	for n := range h.keys.Len() {
		if err := h.emit(h.rows[n]); err != nil {
			h.env.Fail(record.New(h.env.Fields, &record.Meta{Result: true}), step.Eval, err)
		}
	}
	h.keys.Clear()
	h.data = h.data[:0]
	if cap(h.data) > maxKeptBytes {
		h.data = nil
		h.rows = nil
	}
}
