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

// LooksLikeExpr reports whether n is an unquoted scalar that Field would refuse as an expression.
func (n Node) LooksLikeExpr() bool {
	return n.Exists() && isPlain(n.yaml) && expressionLike.MatchString(n.yaml.Value)
}

// Field reads the name of a top-level field. It returns nil where the node is absent or wrong.
func (n Node) Field() *record.Field { return n.field("only a top-level field can stand here") }

func (n Node) field(fix string) *record.Field {
	switch {
	case !n.readable():
	case !n.is(yaml.ScalarNode) || n.yaml.Value == "":
		n.mismatch("the name of a field")
	case n.LooksLikeExpr():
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

// NamedExprs reads {name: EXPR}, each expression with read: Node.Expr or Node.Value. Wrong entries are left out.
func (n Node) NamedExprs(read func(Node) *expr.Expr) []Named {
	var all []Named
	for _, p := range n.Pairs("{name: EXPRESSION}") {
		if field, e := p.Key.Field(), read(p.Value); field != nil && e != nil {
			all = append(all, Named{field, e, p.Key})
		}
	}
	return all
}

// Fields reads a field or a list of fields, each as its own value. Wrong entries are left out.
func (n Node) Fields() []Named { return n.fields(Node.Field) }

func (n Node) fields(read func(Node) *record.Field) []Named {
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
			n.file.Spans[e] = item.span()
			all = append(all, Named{field, e, item})
		}
	}
	return all
}

// Projections reads a field, a list of fields, or {name: EXPR} with read. Wrong entries are left out.
func (n Node) Projections(read func(Node) *expr.Expr) []Named {
	if n.IsMapping() {
		return n.NamedExprs(read)
	}
	return n.fields(func(item Node) *record.Field {
		if item.Exists() && item.isNull() {
			item.mismatch("a field, a list of fields or {name: EXPRESSION}")
			return nil
		}
		return item.field("an expression needs a name, as in " + n.name + ": {name: EXPRESSION}")
	})
}

// By reads the fields by which a step groups. There are none where the node is absent.
func (n Node) By() []Named { return n.Projections(Node.Expr) }
