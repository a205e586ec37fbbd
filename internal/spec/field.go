package spec

import (
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
)

// expressionLike matches a path, a call, an operator or a $ name. Taken for a field's name, any of them would read
// as null for ever, and nobody would be told.
var expressionLike = regexp.MustCompile(
	`^\$(key|value|time|headers|topic|partition|offset)$|[\pL\pN_]\.[\pL_]|[\pL\pN_][(\[]| [+*/%<>=?]+ `)

// LooksLikeExpr reports whether n is an unquoted scalar that ReadField would refuse as an expression.
func LooksLikeExpr(n Node) bool {
	return n.Exists() && isPlain(n.yaml) && expressionLike.MatchString(n.yaml.Value)
}

// ReadField reads the name of a top-level field. It returns nil where the node is absent or wrong.
func ReadField(n Node) *record.Field { return readField(n, "only a top-level field can stand here") }

func readField(n Node, fix string) *record.Field {
	switch {
	case !n.readable():
	case !n.is(yaml.ScalarNode) || n.yaml.Value == "":
		n.mismatch("the name of a field")
	case LooksLikeExpr(n):
		n.Errorf("%s looks like an expression, not a name; %s, and a field of that very name needs quotes", brief(n.yaml.Value), fix)
	default:
		return n.file.Fields.Named(n.yaml.Value)
	}
	return nil
}

// Named is a field and the expression that gives its value.
type Named struct {
	Field *record.Field
	Expr  *expr.Expr
	// Node is where the field's name stands.
	Node Node
}

// ReadNamedExprs reads {name: EXPR}, each expression with read: ReadExpr or ReadValue. Wrong entries are left out.
func ReadNamedExprs(n Node, read func(Node) *expr.Expr) []Named {
	var all []Named
	for _, p := range n.Pairs("{name: EXPRESSION}") {
		if field, e := ReadField(p.Key), read(p.Value); field != nil && e != nil {
			all = append(all, Named{field, e, p.Key})
		}
	}
	return all
}

// ReadFields reads a field or a list of fields, each as its own value. Wrong entries are left out.
func ReadFields(n Node) []Named { return readFields(n, ReadField) }

func readFields(n Node, read func(Node) *record.Field) []Named {
	var all []Named
	seen := map[*record.Field]bool{}
	for _, item := range n.OneOrList() {
		switch field := read(item); {
		case field == nil:
		case seen[field]:
			item.Errorf("%q stands twice in %s; keep one", brief(field.Name), n.name)
		default:
			seen[field] = true
			e := expr.OfField(field)
			n.file.Spans[e] = spanIn(item)
			all = append(all, Named{field, e, item})
		}
	}
	return all
}

// ReadProjections reads a field, a list of fields, or {name: EXPR} with read. Wrong entries are left out.
func ReadProjections(n Node, read func(Node) *expr.Expr) []Named {
	if n.IsMapping() {
		return ReadNamedExprs(n, read)
	}
	return readFields(n, func(item Node) *record.Field {
		if item.Exists() && item.isNull() {
			item.mismatch("a field, a list of fields or {name: EXPRESSION}")
			return nil
		}
		return readField(item, "an expression needs a name, as in "+n.name+": {name: EXPRESSION}")
	})
}

// ReadBy reads the fields by which a step groups. There are none where the node is absent.
func ReadBy(n Node) []Named { return ReadProjections(n, ReadExpr) }
