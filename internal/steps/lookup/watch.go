package lookup

import (
	"fmt"

	"github.com/weirstream/weir/internal/step"
)

const findsNothing = "a lookup has found no row for any record; compare its `key` with the table's, and check that the table has rows"

// watch looks for the mistake of keys that never agree, until a row is found.
type watch struct {
	check  step.HeuristicCheck
	anyKey func() []byte // of some row, or nil

	closed, missed, shown bool
}

func newWatch(env *step.Env, anyKey func() []byte) watch {
	return watch{check: env.HeuristicCheck(findsNothing), anyKey: anyKey}
}

func (w *watch) found() {
	if !w.closed {
		w.check.Clear()
		w.closed = true
	}
}

// miss takes a nil key for null.
func (w *watch) miss(key []byte) {
	if w.closed {
		return
	}
	if !w.missed && key != nil {
		w.check.Detail("record_key", formatKey(key))
		w.missed = true
		w.row(w.anyKey())
	}
	w.closed = !w.check.Sign()
}

// row notes the key of a row, since the shard that has the misses may have none.
func (w *watch) row(key []byte) {
	if !w.shown && key != nil {
		w.check.Detail("table_key", formatKey(key))
		w.shown = true
	}
}

func formatKey(key []byte) string { return fmt.Sprintf("%.200s", step.FormatTextKey(key)) }
