package expr

import "github.com/weirstream/weir/internal/record"

// fold works out a node whose operands are all constant.
func (c *compiler) fold(n *node, out code, args []code) (code, error) {
	scratch := record.Record{Meta: &record.Meta{Arena: new(record.Arena)}}
	if c.inLoop { // the operands are metered
		scratch.Locals = make([]record.Value, len(c.stack))
		scratch.Locals[0] = record.OfInt(maxWork)
	}
	v, err := out.eval(&scratch)
	if *c.folded += len(v.Text()); *c.folded > maxFoldedBytes {
		return code{}, errorAt(n.offset, "the constants of this expression come to more than %d bytes; build less", maxFoldedBytes)
	}
	switch {
	case err != nil && c.guarded:
		return out, nil
	case err != nil:
		return code{}, err
	}
	folded := constantCode(v)
	if v.Kind() == record.Float && n.op != opCall { // float(1.5) asks for a float
		folded.exact = exactResult(n, args, scratch.Arena)
	}
	return folded, nil
}

// exactResult repeats arithmetic on literals in decimals, so that price * (1 - 0.07) multiplies by exactly 0.93.
func exactResult(n *node, args []code, arena *record.Arena) record.Value {
	operation, a, b := arithmetic[n.name], args[0], args[len(args)-1]
	if n.op == opUnary {
		a = constantCode(record.OfInt(0))
	}
	if operation == nil {
		return record.Value{}
	}
	x, errX := toDecimal(arena, a.besideDecimal())
	v, err := operation(arena, x, b.besideDecimal())
	if errX != nil || err != nil || v.Kind() != record.Decimal || a.besideDecimal().Kind() == record.Float {
		return record.Value{}
	}
	return v
}

// besideDecimal returns what a constant is worth as the other operand of a decimal.
func (c code) besideDecimal() record.Value {
	if c.exact.IsNull() {
		return c.value
	}
	return c.exact
}

// keepingDecimals makes f read a float literal as the decimal that it spells, when the other operand is a decimal.
func keepingDecimals(f binaryFunc, left, right code) binaryFunc {
	exactLeft, exactRight := left.exact, right.exact
	if exactLeft.IsNull() && exactRight.IsNull() {
		return f
	}
	return func(arena *record.Arena, a, b record.Value) (record.Value, error) {
		if a.Kind() == record.Decimal && !exactRight.IsNull() {
			b = exactRight
		} else if b.Kind() == record.Decimal && !exactLeft.IsNull() {
			a = exactLeft
		}
		return f(arena, a, b)
	}
}
