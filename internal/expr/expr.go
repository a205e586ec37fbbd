// Package expr compiles the expressions of a topology to closures over the columns of a record. Of weir's packages
// it imports only record.
//
// Source goes through three forms: expr-lang's syntax tree (parse.go), a smaller tree with every name resolved
// (resolve.go), and closures (compile.go). Closures are shared by concurrent tasks, so they hold nothing mutable:
// what they build goes to the record's Arena, and what they bind to its Locals.
package expr

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
)

// Error is a fault in the source of an expression.
type Error struct {
	Offset  int // in code points from the start of the source
	Message string
}

func (e *Error) Error() string { return e.Message }

func errorAt(offset int, format string, args ...any) error {
	return &Error{Offset: offset, Message: fmt.Sprintf(format, args...)}
}

// Use is a top-level field that an expression reads, and where it first does.
type Use struct {
	Field  *record.Field
	Offset int
}

// Call is one aggregate call that Secrets.Compile lifted out of an expression.
type Call struct {
	Name   string
	Args   []*Expr
	Offset int
	Text   string // canonical spelling
}

// Expr is a compiled expression. It is safe for concurrent use on different records.
type Expr struct {
	tree  *node
	eval  evalFunc
	test  testFunc
	uses  []Use
	whole bool
}

// OfField returns the expression that reads f.
func OfField(f *record.Field) *Expr {
	n := &node{op: opField, name: f.Name, field: f}
	c := fieldCode(f)
	return &Expr{tree: n, eval: c.eval, test: c.condition(conditionOfStep), uses: []Use{{Field: f}}}
}

// OfKey returns the expression $key.
func OfKey() *Expr {
	e, _ := compileTree(&node{op: opMeta, name: "$key"}, new(int)) // it has nothing that can fail
	return e
}

// OfValue returns the expression $value.
func OfValue() *Expr {
	e, _ := compileTree(&node{op: opMeta, name: "$value"}, new(int)) // it has nothing that can fail
	return e
}

// Eval returns the value of the expression, which is valid until r's Arena is reset.
func (e *Expr) Eval(r *record.Record) (record.Value, error) { return e.eval(r) }

// Test reports whether the expression is true. Null counts as false, and anything but a boolean is an error.
func (e *Expr) Test(r *record.Record) (bool, error) {
	t, err := e.test(r)
	return t == yes && err == nil, err
}

// Fields returns the top-level fields that the expression reads, each once, in order of first use.
func (e *Expr) Fields() []Use { return e.uses }

// Whole reports whether the expression reads $value whole, or a field of it that only the data names.
func (e *Expr) Whole() bool { return e.whole }

// Field returns the top-level field that is the entire expression, or nil.
func (e *Expr) Field() *record.Field { return e.tree.field }

// Path returns the field at the root of a constant path such as a.b[0]. A lone field is a path too.
func (e *Expr) Path() (*record.Field, bool) {
	n := e.tree
	for n.op == opMember && n.args[1].op == opLiteral {
		n = n.args[0]
	}
	return n.field, n.field != nil
}

// IsKey reports whether the expression is exactly $key.
func (e *Expr) IsKey() bool { return e.tree.op == opMeta && e.tree.name == "$key" }

// String returns the canonical spelling, which white space, quotes and redundant brackets do not change.
func (e *Expr) String() string { return e.tree.String() }
