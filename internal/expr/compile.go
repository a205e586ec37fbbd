package expr

import (
	"errors"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

type evalFunc func(*record.Record) (record.Value, error)

// code is a compiled node, and what is known of it that lets its parent pick a faster closure.
type code struct {
	eval  evalFunc
	test  testFunc      // set where the result is always a boolean or null
	field *record.Field // set where eval only reads this column

	secret bool // the result may show a secret

	constant bool
	value    record.Value // of a constant
	exact    record.Value // of a constant float: the decimal that stands in for it beside another decimal
}

func constantCode(v record.Value) code {
	return code{eval: func(*record.Record) (record.Value, error) { return v, nil }, constant: true, value: v}
}

func fieldCode(f *record.Field) code {
	column := f.Column
	return code{eval: func(r *record.Record) (record.Value, error) { return r.Columns[column], nil }, field: f}
}

// compiler turns one tree into closures.
type compiler struct {
	// stack names what the closure being compiled will find at the top of Locals; arguments that wait for their
	// call have no name. Variables are addressed from the top, so whatever the caller keeps below does not matter.
	stack   []string
	inLoop  bool
	guarded bool // the node may be skipped at run time, so a constant that fails is no fault of the file
	folded  *int
	uses    []Use
	seen    map[*record.Field]bool
	whole   bool
	// memoizes says that the closures are for records with a Memo.
	memoizes bool
}

func compileTree(tree *node, folded *int) (*Expr, error) {
	c := compiler{folded: folded, seen: map[*record.Field]bool{}}
	e, err := c.compileRoot(tree)
	if err != nil {
		return nil, err
	}
	if tree.anyMayWalk() {
		e.useMemos()
	}
	return e, nil
}

func (c *compiler) compileRoot(tree *node) (*Expr, error) {
	loops := tree.hasLoop()
	if loops {
		c.stack = []string{workLeft}
	}
	root, err := c.compile(tree)
	if err != nil {
		return nil, err
	}
	if loops {
		root = code{eval: bind(constantCode(record.OfInt(maxWork)).eval, root.eval)}
	}
	return &Expr{tree: tree, eval: root.eval, test: root.condition(conditionOfStep), uses: c.uses, whole: c.whole}, nil
}

func (c *compiler) compile(n *node) (code, error) {
	args, err := c.operands(n)
	if err != nil {
		return code{}, err
	}
	out, err := c.combine(n, args)
	if handlesSecret(n, args) {
		return withRedactedErrors(out), redactedError(err)
	}
	return out, err
}

// combine compiles n, given its compiled operands.
func (c *compiler) combine(n *node, args []code) (code, error) {
	out, err := c.build(n, args)
	if err != nil {
		return code{}, positioned(err, n.offset)
	}
	if len(args) > 0 && !slices.ContainsFunc(args, varies) && (n.op != opCall || n.function.loop == nil) {
		if out, err = c.fold(n, out, args); err != nil {
			return code{}, positioned(err, n.offset)
		}
	}
	if c.memoizes {
		out = c.memoized(n, out)
	}
	if c.inLoop {
		out = c.metered(out)
	}
	return out, nil
}

func varies(c code) bool { return !c.constant }

// positioned gives err an offset, unless it has one.
func positioned(err error, offset int) error {
	if _, ok := errors.AsType[*Error](err); ok {
		return err
	}
	return errorAt(offset, "%v", err)
}

// operands compiles the children of n, each with the stack that it will find when it runs.
func (c *compiler) operands(n *node) ([]code, error) {
	height, inLoop, guarded := len(c.stack), c.inLoop, c.guarded
	defer func() { c.stack, c.inLoop, c.guarded = c.stack[:height], inLoop, guarded }()
	if isHeaderLookup(n) {
		name, err := c.compile(n.args[1])
		return []code{{}, name}, err
	}
	args := make([]code, len(n.args))
	for i, arg := range n.args {
		c.inLoop, c.guarded = inLoop, guarded || i > 0 && isLazy(n)
		switch {
		case n.op == opLet && i == 1:
			c.stack = append(c.stack, n.name)
		case n.op == opCall && n.function.loop != nil:
			if c.stack = c.stack[:height]; i == 1 {
				c.stack, c.inLoop = append(c.stack, n.function.bound()...), true
			}
		case i > 0 && (n.op == opCall && n.function.lazy == nil):
			c.stack = append(c.stack, "")
		}
		if arg == nil {
			args[i] = constantCode(record.OfInt(openBounds[i]))
			continue
		}
		var err error
		if args[i], err = c.compile(arg); err != nil {
			return nil, err
		}
	}
	return args, nil
}

// isLazy reports whether n may skip the operands after its first.
func isLazy(n *node) bool {
	return n.op == opChoice ||
		n.op == opBinary && (n.name == "and" || n.name == "or" || n.name == "??") ||
		n.op == opCall && (n.function.lazy != nil || n.function.loop != nil)
}

func (c *compiler) build(n *node, args []code) (code, error) {
	switch n.op {
	case opLiteral:
		out := constantCode(n.value)
		if n.value.Kind() == record.Float {
			out.exact = record.OfDecimal(n.name)
		}
		return out, nil
	case opSecret:
		return secretCode(n), nil
	case opField:
		if !c.seen[n.field] {
			c.seen[n.field], c.uses = true, append(c.uses, Use{Field: n.field, Offset: n.offset})
		}
		return fieldCode(n.field), nil
	case opMeta:
		c.whole = c.whole || n.name == "$value"
		return code{eval: metaReaders[n.name]}, nil
	case opVariable:
		depth := c.depthOf(n.name)
		return code{eval: func(r *record.Record) (record.Value, error) { return r.Locals[len(r.Locals)-depth], nil }}, nil
	case opResult:
		slot := n.slot
		return code{eval: func(r *record.Record) (record.Value, error) { return r.Locals[slot], nil }}, nil
	case opUnary:
		if n.name == "not" {
			return notCode(n.args[0], args[0]), nil
		}
		return signCode(n.name, args[0]), nil
	case opBinary:
		return binaryCode(n, args[0], args[1])
	case opMember:
		if isHeaderLookup(n) {
			return headerCode(args[1]), nil
		}
		return applied(member, args[0], args[1]), nil
	case opSlice:
		return sliceCode(args[0].eval, args[1].eval, args[2].eval), nil
	case opChoice:
		return choiceCode(args[0], args[1].eval, args[2].eval), nil
	case opLet:
		return code{eval: bind(args[0].eval, args[1].eval)}, nil
	case opList:
		return listCode(args), nil
	case opObject:
		return objectCode(args), nil
	default:
		return n.function.compile(n, args)
	}
}

func binaryCode(n *node, left, right code) (code, error) {
	switch n.name {
	case "and":
		return connective(n.name, no, left, right), nil
	case "or":
		return connective(n.name, yes, left, right), nil
	case "??":
		return coalesceCode([]code{left, right}), nil
	case "==", "!=", "<", "<=", ">", ">=":
		return comparisonCode(n.name, left, right), nil
	case "in":
		return inCode(left, right), nil
	case "contains":
		return textTestCode(n.name, strings.Contains, left, right), nil
	case "startsWith":
		return textTestCode(n.name, strings.HasPrefix, left, right), nil
	case "endsWith":
		return textTestCode(n.name, strings.HasSuffix, left, right), nil
	case "matches":
		return matchesCode(n, left, right)
	case "..":
		return applied(integerRange, left, right), nil
	default:
		return arithmeticCode(n.name, left, right), nil
	}
}

// depthOf returns how far below the end of Locals the innermost variable of that name lies.
func (c *compiler) depthOf(name string) int {
	depth := 1
	for c.stack[len(c.stack)-depth] != name {
		depth++
	}
	return depth
}

// bind runs body with the result of value on top of Locals.
func bind(value, body evalFunc) evalFunc {
	return func(r *record.Record) (record.Value, error) {
		v, err := value(r)
		if err != nil {
			return v, err
		}
		r.Locals = append(r.Locals, v)
		v, err = body(r)
		r.Locals = r.Locals[:len(r.Locals)-1]
		return v, err
	}
}

// binaryFunc is an operator on values.
type binaryFunc func(arena *record.Arena, a, b record.Value) (record.Value, error)

// applied evaluates both operands and hands them to f.
func applied(f binaryFunc, left, right code) code {
	first, second := left.eval, right.eval
	if right.constant {
		b := right.value
		return code{eval: func(r *record.Record) (record.Value, error) {
			a, err := first(r)
			if err != nil {
				return a, err
			}
			return f(r.Arena, a, b)
		}}
	}
	return code{eval: func(r *record.Record) (record.Value, error) {
		a, err := first(r)
		if err != nil {
			return a, err
		}
		b, err := second(r)
		if err != nil {
			return b, err
		}
		return f(r.Arena, a, b)
	}}
}
