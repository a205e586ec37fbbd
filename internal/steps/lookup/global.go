package lookup

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

type global struct{ *lookup }

func (g global) Traits() step.Traits {
	t := g.traits()
	t.Globals = []string{g.table.Name}
	t.Cost = 250
	return t
}

func (g global) Build(env step.Env) step.Emit {
	table := env.Global(g.table.Name)
	watch := newWatch(&env, table.AnyKey)
	var buffer, stored []byte
	return func(r *record.Record) {
		if r.Tombstone {
			env.Skip()
			return
		}
		key, null, ok := env.TextKey(buffer, g.key, r)
		buffer = key
		stored = stored[:0]
		if !ok {
			return
		}
		if null {
			key = nil
		} else {
			stored = table.Row(stored, key)
		}
		if len(stored) == 0 {
			watch.miss(key)
			if !g.refuse(&env, r, key) {
				g.emit(&env, r, record.Value{})
			}
			return
		}
		row, _, err := record.ReadValue(stored)
		if err != nil {
			env.Fail(r, step.Eval, fmt.Errorf("the local copy of the table %s: %w; delete the state directory to have it read again", g.table.Name, err))
			return
		}
		watch.found()
		g.emit(&env, r, row)
	}
}
