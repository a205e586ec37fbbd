// Package lookup is the step that gives each record its row of a table. It imports step, spec, expr, record and codec.
//
// On a global table it is stateless. On a sharded one it keeps the table's rows as its own state: they reach it through
// the same shuffle as the records, placed by the same key, so no two partitioners can disagree. The processor holds
// the records back at their sender until the table's rows are in that shuffle.
package lookup

import (
	"fmt"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var policies = []string{Keep, Drop, DeadLetter}

var options = []spec.Option{
	{Name: "table", Type: spec.Text, Required: true, Doc: "a source that has `table`"},
	{Name: "key", Type: spec.Exprs, Required: true, Doc: "the key of the row to find"},
	{Name: "as", Type: spec.Text, Required: true, Doc: "the field that is set to the row"},
	{Name: "missing", Type: spec.Enum, Default: Keep, Values: policies, Doc: "what happens to a record that finds no row; `keep` sets the field to null"},
}

// Kind declares the step.
var Kind = step.Kind{
	Name:    "lookup",
	Doc:     "sets a field to the current row of a table",
	Type:    spec.Keys,
	Options: options,
	Parse:   parse,
	Example: "- id: priced\n  lookup: {table: products, key: sku, as: product}",
	Notes: "Keys match by their text, so the numbers 7 and 7.0 both find the Kafka key `7`. A list matches part by part, and " +
		"also finds a Kafka key such as `[\"ABE\",7]`. A null key finds nothing.\n\n" +
		"Lookups wait until the table has been read to the end that it had when the instance started. After that, a record " +
		"sees the current row, whatever its event time. If a key has rows in several partitions, the one with the later " +
		"Kafka timestamp counts.\n\n" +
		"A `table: true` table is sharded as the step's state, so the step needs an `id` and its input is shuffled. A " +
		"`table: global` table needs no `id`, but every instance keeps a copy of all of it.\n\n" +
		"A row of an updating stream sees the table as of the row's last change, and the step stores what each live row " +
		"has found. Use `join` for results that follow the table.",
}

type lookup struct {
	table   step.Table
	tableAt diag.Position
	key     *expr.Expr
	parts   []*expr.Expr
	as      *record.Field
	missing string
}

func (l *lookup) traits() step.Traits {
	return step.Traits{Reads: l.parts, Sets: []*record.Field{l.as}, Enriches: l.missing == Keep}
}

// refuse applies `missing` to a record without a row, and reports whether that is the end of it. A nil key is null.
func (l *lookup) refuse(env *step.Env, r *record.Record, key []byte) bool {
	switch {
	case l.missing != DeadLetter:
	case key == nil:
		env.Fail(r, step.Missing, fmt.Errorf("its key is null, which finds no row in the table %s", l.table.Name))
	default:
		env.Fail(r, step.Missing, fmt.Errorf("the table %s has no row with the key %.200q", l.table.Name, step.FormatTextKey(key)))
	}
	return l.missing != Keep
}

func (l *lookup) emit(env *step.Env, r *record.Record, row record.Value) {
	mark := r.Mark()
	r.Set(l.as, row)
	env.Outputs[0](r)
	r.Undo(mark)
}
