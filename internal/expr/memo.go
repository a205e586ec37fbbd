package expr

import (
	"errors"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/record"
)

// While a record has a Memo, an expression runs as a second set of closures. In those, each operator and call that could
// walk a long value first asks the Memo whether it has just run on the same inputs. So after explode, whatever does not
// depend on the element is worked out once or twice for the list, and not for each element.

// maxMemoInputs bounds the inputs of a node whose result is kept. The operands of a wider one are still kept each.
const maxMemoInputs = 8

// useMemos gives e its closures for records with a Memo. Most expressions never meet one, so they are compiled on demand.
func (e *Expr) useMemos() {
	memoizing := sync.OnceValue(func() *Expr {
		c := compiler{folded: new(int), seen: map[*record.Field]bool{}, memoizes: true}
		compiled, _ := c.compileRoot(e.tree) // it has compiled before
		return compiled
	})
	eval, test := e.eval, e.test
	e.eval = func(r *record.Record) (record.Value, error) {
		if r.Memo != nil {
			return memoizing().eval(r)
		}
		return eval(r)
	}
	e.test = func(r *record.Record) (truth, error) {
		if r.Memo != nil {
			return memoizing().test(r)
		}
		return test(r)
	}
}

// mayWalk reports whether the node's own work can grow with the size of its operands.
func (n *node) mayWalk() bool {
	if n.op != opBinary {
		return n.op == opMember || n.op == opSlice || n.op == opCall
	}
	withNumber := n.args[1].op == opLiteral && n.args[1].value.IsNumber() && n.name != ".."
	return !isLazy(n) && !withNumber
}

func (n *node) anyMayWalk() bool {
	return n != nil && (n.mayWalk() || slices.ContainsFunc(n.args, (*node).anyMayWalk))
}

// memoized returns out, which is n compiled, with its result kept in the record's Memo.
func (c *compiler) memoized(n *node, out code) code {
	if !n.mayWalk() || out.constant {
		return out
	}
	var inputs inputList
	if !inputs.collect(n, nil) {
		return out
	}
	var readers []evalFunc
	for _, input := range inputs {
		reader, _ := c.build(input, nil) // a name cannot fail to compile, or to be read
		readers = append(readers, reader.eval)
	}
	eval := out.eval
	out.test = nil
	out.eval = func(r *record.Record) (record.Value, error) {
		var values [maxMemoInputs]record.Value
		for i, read := range readers {
			values[i], _ = read(r)
		}
		entry := r.Memo.Entry(n, values[:len(readers)])
		if entry == nil {
			return eval(r)
		}
		if entry.Known() {
			return entry.Outcome()
		}
		v, err := eval(r)
		if errors.Is(err, errTooLong) { // that depends on what the rest of the expression has spent
			return v, err
		}
		return r.Memo.Keep(entry, v, err), err
	}
	return out
}

// inputList holds the fields, variables and record names that the value of a node depends on.
type inputList []*node

// collect adds the inputs of n, other than the variables in bound. It reports false if there are too many, or if one
// is itself costly to read.
func (l *inputList) collect(n *node, bound []string) bool {
	switch {
	case n == nil || n.op == opVariable && slices.Contains(bound, n.name):
		return true
	case n.isMeta("$value") || n.isMeta("$headers"):
		return false
	case n.op == opField || n.op == opMeta || n.op == opVariable || n.op == opResult:
		if !slices.ContainsFunc(*l, func(other *node) bool { return other.op == n.op && other.name == n.name }) {
			*l = append(*l, n)
		}
		return len(*l) <= maxMemoInputs
	}
	for i, arg := range n.args {
		inner := bound
		if i == 1 && n.op == opLet {
			inner = append(slices.Clip(bound), n.name)
		}
		if i == 1 && n.op == opCall && n.function.loop != nil {
			inner = slices.Concat(bound, n.function.bound())
		}
		if !l.collect(arg, inner) {
			return false
		}
	}
	return true
}
