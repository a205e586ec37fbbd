package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// Type is what is certain of a value, which may always be null. Nil is any value.
type Type struct {
	// Kinds lists all that it can be, apart from null. It is not empty.
	Kinds []record.Kind
	// Members, unless nil, has every name that it can hold as an object.
	Members map[string]*Type
}

var (
	boolType   = &Type{Kinds: []record.Kind{record.Bool}}
	textType   = &Type{Kinds: []record.Kind{record.Text}}
	numberType = &Type{Kinds: []record.Kind{record.Int, record.Float, record.Decimal}}
)

// Can reports whether the value can be of one of kinds.
func (t *Type) Can(kinds ...record.Kind) bool {
	return t == nil || slices.ContainsFunc(t.Kinds, func(k record.Kind) bool { return slices.Contains(kinds, k) })
}

// CanBeNumber is Can for the kinds of number.
func (t *Type) CanBeNumber() bool { return t.Can(numberType.Kinds...) }

func (t *Type) String() string {
	if t == numberType {
		return "a number"
	}
	names := make([]string, len(t.Kinds))
	for i, k := range t.Kinds {
		names[i] = k.String()
	}
	return strings.Join(names, " or ")
}

// Misfit is a part of an expression that cannot be right for the types of its fields.
type Misfit struct {
	Offset  int
	Message string
	// Name is a member that does not exist, among Members. Where it is empty, Message has its own fix.
	Name    string
	Members map[string]*Type
}

// Infer returns the type of the expression, and what is certainly wrong with it. Calls give any value. Operands are
// not judged where an earlier part of the expression may have tested their type.
func (e *Expr) Infer(typeOf func(*record.Field) *Type) (*Type, []Misfit) {
	in := inference{typeOf: typeOf}
	return in.infer(e.tree, false), in.misfits
}

type inference struct {
	typeOf  func(*record.Field) *Type
	misfits []Misfit
	calls   int // that have been passed
}

func (in *inference) infer(n *node, guarded bool) *Type {
	switch {
	case n == nil:
		return nil
	case n.op == opField:
		return in.typeOf(n.field)
	case n.op == opLiteral && !n.value.IsNull():
		return &Type{Kinds: []record.Kind{n.value.Kind()}}
	}
	args := make([]*Type, len(n.args))
	for i, arg := range n.args {
		args[i] = in.infer(arg, guarded || isLazy(n) && (n.op == opCall || i > 0 && in.calls > 0))
	}
	var t *Type
	var wrong string
	switch n.op {
	case opCall:
		in.calls++
	case opMember:
		t = in.member(n, args[0])
	case opUnary:
		t, wrong = unaryType(n.name, args[0])
	case opBinary:
		t, wrong = binaryType(n.name, args[0], args[1])
	}
	if wrong == "" {
		return t
	}
	if !guarded {
		in.misfits = append(in.misfits, Misfit{Offset: n.offset, Message: wrong})
	}
	return nil
}

func (in *inference) member(n *node, of *Type) *Type {
	if of == nil || !n.args[1].isText() {
		return nil
	}
	name, owner := n.args[1].value.Text(), clip(n.args[0].String(), 60)
	t, found := of.Members[name]
	switch {
	case !of.Can(record.Object):
		in.misfits = append(in.misfits, Misfit{Offset: n.args[1].offset, Message: fmt.Sprintf("%s is %v, and has no field %q; check the path", owner, of, name)})
	case !found && of.Members != nil && name != "":
		in.misfits = append(in.misfits, Misfit{n.args[1].offset, fmt.Sprintf("by its schema, %s has no field %q", owner, name), name, of.Members})
	}
	return t
}

func unaryType(operator string, operand *Type) (_ *Type, wrong string) {
	switch {
	case operator == "not" && !operand.Can(record.Bool):
		return nil, fmt.Sprintf("not needs true or false, and is given %v; compare it with something", operand)
	case operator == "not":
		return boolType, ""
	case !operand.CanBeNumber():
		return nil, fmt.Sprintf("%s needs a number, and is given %v; convert it with int(), float() or decimal()", operator, operand)
	}
	return numberType, ""
}

func binaryType(operator string, a, b *Type) (_ *Type, wrong string) {
	numbers, texts := a.CanBeNumber() && b.CanBeNumber(), a.Can(record.Text) && b.Can(record.Text)
	switch operator {
	case "+":
		switch {
		case numbers && texts, !numbers && !texts && (a == nil || b == nil):
			return nil, ""
		case texts:
			return textType, ""
		case !numbers:
			return nil, fmt.Sprintf("+ cannot join %v and %v; convert one side, or use concat()", a, b)
		}
		return numberType, ""
	case "-", "*", "/", "%", "**":
		for _, side := range []*Type{a, b} {
			if !side.CanBeNumber() {
				return nil, fmt.Sprintf("%s needs numbers, and is given %v; convert it with int(), float() or decimal()", operator, side)
			}
		}
		return numberType, ""
	case "<", "<=", ">", ">=":
		if a != nil && b != nil && !numbers && !texts && (!a.Can(record.Bool) || !b.Can(record.Bool)) {
			return nil, fmt.Sprintf("%s cannot order %v against %v; convert one side", operator, a, b)
		}
		return boolType, ""
	case "and", "or":
		for _, side := range []*Type{a, b} {
			if !side.Can(record.Bool) {
				return nil, fmt.Sprintf("%s needs true or false, and is given %v; compare it with something", operator, side)
			}
		}
		return boolType, ""
	case "==", "!=", "in", "contains", "startsWith", "endsWith", "matches":
		return boolType, ""
	}
	return nil, ""
}
