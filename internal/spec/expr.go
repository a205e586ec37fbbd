package spec

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/expr"
)

// ReadExpr compiles an expression. It returns nil where the node is absent or wrong.
func ReadExpr(n Node) *expr.Expr {
	source, ok := exprSource(n)
	if !ok {
		return nil
	}
	e, _, err := compileExpr(n, source, nil)
	if err != nil {
		reportCompileError(n, err)
		return nil
	}
	n.file.Spans[e] = spanIn(n)
	return e
}

// ReadAggregate compiles an expression over aggregate calls. It returns nil where the node is absent or wrong.
func ReadAggregate(n Node, isAggregate func(name string) bool) (*expr.Expr, []expr.Call) {
	source, ok := exprSource(n)
	if !ok {
		return nil, nil
	}
	e, calls, err := compileExpr(n, source, isAggregate)
	if err != nil {
		reportCompileError(n, err)
		return nil, nil
	}
	n.file.Spans[e] = spanIn(n)
	for _, call := range calls {
		for _, arg := range call.Args {
			n.file.Spans[arg] = spanIn(n)
		}
	}
	return e, calls
}

// compileExpr only warns of a secret that cannot be read, so that a file can be checked where its secrets are not.
func compileExpr(n Node, source string, isAggregate func(name string) bool) (*expr.Expr, []expr.Call, error) {
	secrets := n.file.Secrets
	before := len(secrets.Missing())
	e, calls, err := secrets.Compile(source, n.file.Fields, isAggregate)
	for _, missing := range secrets.Missing()[before:] {
		n.Warnf("%v", missing)
	}
	if err == nil {
		spelling := e.String()
		for _, call := range calls {
			spelling += "\n" + call.Text
		}
		n.file.spellings[n.yaml] = spelling
	}
	return e, calls, err
}

// ErrorInExpr reports an error at an offset, in code points, inside the expression that n holds.
func ErrorInExpr(n Node, offset int, format string, args ...any) {
	n.file.errorf(spanIn(n).At(offset), format, args...)
}

// spanIn returns where the characters of n are written.
func spanIn(n Node) *diag.Span {
	if !n.is(yaml.ScalarNode) {
		return &diag.Span{Start: n.at}
	}
	if n.file.spanOf[n.yaml] == nil {
		span := &diag.Span{Start: n.at}
		for i := range n.file.text.indexes(n.yaml) {
			span.Append(n.file.text.position(i))
		}
		n.file.spanOf[n.yaml] = span
	}
	return n.file.spanOf[n.yaml]
}

func reportCompileError(n Node, err error) {
	offset := 0
	message := err.Error()
	if e, ok := errors.AsType[*expr.Error](err); ok {
		offset = e.Offset
		message = e.Message
	}
	if n.file.text.endsInComment(n.yaml) {
		message += `; YAML takes " #" for the start of a comment, so if that is part of it, ` + quoteIt
	}
	ErrorInExpr(n, offset, "%s", message)
}

// exprSource returns the text of an expression, unless YAML has made something else of it.
func exprSource(n Node) (string, bool) {
	if !n.readable() {
		return "", false
	}
	switch y := n.yaml; {
	case y.Kind != yaml.ScalarNode && y.Style&yaml.FlowStyle != 0:
		n.Errorf("YAML takes the brackets of %s for its own; %s", n.name, quoteIt)
	case y.Kind != yaml.ScalarNode:
		n.mismatch("one expression")
	case y.Anchor != "" && !n.file.aliased[y]:
		n.Errorf("YAML takes &%s for an anchor, and no alias uses it; remove it, or %s", y.Anchor, quoteIt)
	case isBlank(y) && n.file.text.endsInComment(y):
		n.Errorf(`%s has no value, since YAML takes " #" for the start of a comment; write an expression, in quotes if it holds #`, n.name)
	case isBlank(y):
		n.mismatch("an expression")
	case strings.TrimSpace(y.Value) == "":
		n.Errorf(`%s is an empty expression, since YAML removes the quotes; for text, write '%q'`, n.name, y.Value)
	case y.Tag == "!!timestamp":
		n.Errorf(`%s would be read as arithmetic; for text, write '%[1]q'`, y.Value)
	case y.Tag == "!!null":
		return "null", true
	case y.Tag == "!!bool":
		return strings.ToLower(y.Value), true
	default:
		return y.Value, true
	}
	return "", false
}

// ReadValue compiles an expression that gives a field its value. There a quoted word is refused: it looks like text,
// but YAML removes the quotes and leaves a field or a subtraction.
func ReadValue(n Node) *expr.Expr {
	if n.readable() && isQuoted(n.yaml) && identifier.MatchString(n.yaml.Value) {
		n.Errorf(`YAML removes the quotes of %q, which leaves an expression; for text, write '%[1]q', or else drop the quotes`,
			brief(n.yaml.Value))
		return nil
	}
	return ReadExpr(n)
}

// ReadTuple compiles an expression, or a list of several as one expression whose value is a list. It also returns the
// expressions as they were written. The first result is nil where the node is absent or wrong.
func ReadTuple(n Node) (*expr.Expr, []*expr.Expr) {
	if n.IsEmpty() && n.IsList() {
		n.Errorf("%s is an empty list; write at least one expression, or remove it", n.name)
	}
	var parts []*expr.Expr
	var sources []string
	items := n.OneOrList()
	for _, item := range items {
		if e := ReadExpr(item); e != nil {
			source, _ := exprSource(item)
			parts = append(parts, e)
			sources = append(sources, "("+source+"\n)") // the break ends any // comment
		}
	}
	switch {
	case len(parts) == 0 || len(parts) < len(items):
		return nil, parts
	case len(parts) == 1:
		return parts[0], parts
	}
	e, _, err := n.file.Secrets.Compile("["+strings.Join(sources, ",")+"]", n.file.Fields, nil)
	if err != nil {
		n.Errorf("%s, as one list: %v", n.name, err)
	}
	return e, parts
}
