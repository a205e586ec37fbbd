package expr

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/weirstream/weir/internal/record"
)

// resolver turns a syntax tree into nodes. It keeps its first error and then yields only nulls.
type resolver struct {
	*syntax
	fields      *record.Fields
	secrets     *Secrets
	isAggregate func(name string) bool // nil outside the aggregate step

	scope  []string // bound variables, innermost last
	inCall bool     // inside an aggregate's arguments
	hidden int      // how many of scope were bound outside that aggregate
	calls  []Call

	inReplacement bool // inside the replacement of regexp_replace, where ${name} is a group

	depth, nodes int
	folded       int // bytes of constants worked out so far
	err          error
}

func (s *resolver) fail(offset int, format string, args ...any) *node {
	if s.err == nil {
		s.err = errorAt(offset, format, args...)
	}
	return nullNode(offset)
}

func nullNode(offset int) *node { return &node{op: opLiteral, name: "null", offset: offset} }

// spelled returns the name that the source has at n, where the parser saw seen.
func (s *resolver) spelled(n ast.Node, seen string) string {
	return cmp.Or(s.spelling[n.Location().From], seen)
}

func (s *resolver) all(in ...ast.Node) []*node {
	out := make([]*node, len(in))
	for i, n := range in {
		if n != nil {
			out[i] = s.resolve(n)
		}
	}
	return out
}

func (s *resolver) resolve(in ast.Node) *node {
	at := in.Location().From
	s.depth++
	s.nodes++
	defer func() { s.depth-- }()
	switch {
	case s.err != nil:
		return nullNode(at)
	case s.depth > maxNesting:
		return s.fail(at, "%v", tooDeep(at))
	case s.nodes > maxNodes:
		return s.fail(at, "the expression has more than %d parts; name the repeated ones with let", maxNodes)
	}
	switch n := in.(type) {
	case *ast.NilNode:
		return nullNode(at)
	case *ast.BoolNode:
		return &node{op: opLiteral, name: strconv.FormatBool(n.Value), value: record.OfBool(n.Value), offset: at}
	case *ast.IntegerNode:
		if n.Value != 0 || strings.ContainsAny(s.spelling[at], "xXoObB") {
			return numberNode(strconv.Itoa(n.Value), at)
		}
		return numberNode(tidyNumber(s.spelling[at]), at)
	case *ast.FloatNode:
		return numberNode(tidyNumber(s.spelling[at]), at)
	case *ast.StringNode:
		return s.textLiteral(strings.ToValidUTF8(s.spelled(n, n.Value), "\uFFFD"), at)
	case *ast.IdentifierNode:
		return s.name(s.spelled(n, n.Value), at)
	case *ast.PointerNode:
		return s.pointer("#"+n.Name, at)
	case *ast.UnaryNode:
		return unaryNode(n.Operator, s.resolve(n.Node), at)
	case *ast.BinaryNode:
		return &node{op: opBinary, name: cmp.Or(synonyms[n.Operator], n.Operator), args: s.all(n.Left, n.Right), offset: at}
	case *ast.ChainNode: // every path through null is null, so ?. says no more than a dot
		return s.resolve(n.Node)
	case *ast.PredicateNode:
		return s.resolve(n.Node)
	case *ast.MemberNode:
		args := s.all(n.Node, n.Property)
		if args[0].isMeta("$value") && args[1].isText() {
			return s.field(args[1].value.Text(), args[0].offset)
		}
		return &node{op: opMember, args: args, offset: at}
	case *ast.SliceNode:
		return &node{op: opSlice, args: s.all(n.Node, n.From, n.To), offset: at}
	case *ast.ConditionalNode:
		args := s.all(n.Cond, n.Exp1, n.Exp2)
		return &node{op: opChoice, args: args, offset: args[0].offset}
	case *ast.VariableDeclaratorNode:
		return s.let(n)
	case *ast.ArrayNode:
		return &node{op: opList, args: s.all(n.Nodes...), offset: at}
	case *ast.MapNode:
		return s.object(n)
	case *ast.BuiltinNode:
		return s.call(s.spelled(n, n.Name), n.Arguments, at)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return s.call(s.spelled(callee, callee.Value), n.Arguments, at)
		}
		return s.fail(at, "values have no methods; write f(x) or x | f()")
	case *ast.BytesNode:
		return s.fail(at, "there are no byte strings; remove the b before the quote")
	}
	return s.fail(at, "a semicolon belongs only after let; join conditions with and")
}

var synonyms = map[string]string{"&&": "and", "||": "or", "^": "**", "!": "not"}

// tidyNumber turns a base-ten literal into a JSON number with the same digits after the point.
func tidyNumber(literal string) string {
	digits, exponent, scaled := strings.Cut(strings.ToLower(strings.ReplaceAll(literal, "_", "")), "e")
	whole, fraction, pointed := strings.Cut(digits, ".")
	tidy := cmp.Or(strings.TrimLeft(whole, "0"), "0")
	if pointed {
		tidy += "." + cmp.Or(fraction, "0")
	}
	if scaled {
		tidy += "e" + strings.TrimPrefix(exponent, "+")
	}
	return tidy
}

func unaryNode(operator string, operand *node, at int) *node {
	// The sign joins the literal, since the least integer has no positive twin.
	if operator == "-" && operand.op == opLiteral && operand.value.IsNumber() && operand.name[0] != '-' {
		return numberNode("-"+operand.name, at)
	}
	return &node{op: opUnary, name: cmp.Or(synonyms[operator], operator), args: []*node{operand}, offset: at}
}

func (s *resolver) name(name string, at int) *node {
	switch {
	case slices.Contains(s.scope, name):
		return s.variable(name, at)
	case name == "null":
		return nullNode(at)
	case isLiteralName(name):
		return s.fail(at, "write %s in lower case; a field of that name is $value[%q]", strings.ToLower(name), name)
	case !strings.HasPrefix(name, "$"):
		return s.field(name, at)
	case metaReaders[name] == nil:
		return s.fail(at, "unknown name %s; use $key, $value, $time, $headers, $topic, $partition or $offset, or $value[%s] for a field",
			clip(name, 48), quoted(name))
	}
	return &node{op: opMeta, name: name, offset: at}
}

func (s *resolver) field(name string, at int) *node {
	return &node{op: opField, name: name, field: s.fields.Named(name), shadowed: slices.Contains(s.scope, name), offset: at}
}

func (s *resolver) pointer(name string, at int) *node {
	if !slices.Contains(s.scope, name) {
		return s.fail(at, "unknown name %s; use # for the element, #index for its place, and #acc in reduce", clip(name, 48))
	}
	return s.variable(name, at)
}

func (s *resolver) variable(name string, at int) *node {
	if !slices.Contains(s.scope[s.hidden:], name) {
		return s.fail(at, "%s is bound outside this aggregate, whose arguments see only the record; bind it inside the call", clip(name, 48))
	}
	return &node{op: opVariable, name: name, offset: at}
}

// within resolves body with names bound.
func (s *resolver) within(body ast.Node, names ...string) *node {
	s.scope = append(s.scope, names...)
	n := s.resolve(body)
	s.scope = s.scope[:len(s.scope)-len(names)]
	return n
}

func (s *resolver) let(n *ast.VariableDeclaratorNode) *node {
	name, at := s.spelled(n, n.Name), n.Location().From
	if strings.HasPrefix(name, "$") || isLiteralName(name) || name == "nil" {
		return s.fail(at, "let cannot bind %s; choose another name", clip(name, 48))
	}
	return &node{op: opLet, name: name, args: []*node{s.resolve(n.Value), s.within(n.Expr, name)}, offset: at}
}

func (s *resolver) object(in *ast.MapNode) *node {
	n := &node{op: opObject, offset: in.Location().From}
	seen := map[string]bool{}
	for _, item := range in.Pairs {
		pair := item.(*ast.PairNode)
		args := s.all(pair.Key, pair.Value)
		if key := args[0]; key.isText() {
			if seen[key.name] {
				return s.fail(key.offset, "the object has the name %s twice; remove one", quoted(key.value.Text()))
			}
			seen[key.name] = true
		}
		n.args = append(n.args, args...)
	}
	return n
}

func (s *resolver) call(name string, args []ast.Node, at int) *node {
	if s.isAggregate != nil && s.isAggregate(name) && !s.isScalarForm(name, args) {
		return s.lift(name, args, at)
	}
	if fix, ok := aggregateFixes[name]; ok && s.isAggregate == nil && !s.isScalarForm(name, args) {
		return s.fail(at, "%s is an aggregate, which belongs under fields in an aggregate step%s", name, fix)
	}
	f := lookupFunction(name)
	if f == nil {
		return s.fail(at, "%s", unknownFunction(name, s.isAggregate))
	}
	if !f.takes(len(args)) {
		return s.fail(at, "%s takes %s, not %d; write %s", name, f.arity(), len(args), f.signature())
	}
	n := &node{op: opCall, name: name, function: f, offset: at}
	inReplacement := s.inReplacement
	for i, arg := range args {
		s.inReplacement = inReplacement || name == "regexp_replace" && i == 2
		if i == 1 && f.loop != nil {
			n.args = append(n.args, s.within(arg, f.bound()...))
		} else {
			n.args = append(n.args, s.resolve(arg))
		}
	}
	s.inReplacement = inReplacement
	if name == "secret" {
		return s.secretCall(n)
	}
	return n
}
