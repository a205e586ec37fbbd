package expr

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
)

// truth is a boolean that may be null. Conditions pass it instead of a Value, which is four times the size.
type truth uint8

const (
	no truth = iota
	yes
	unknown
)

var truthValues = [...]record.Value{no: record.OfBool(false), yes: record.OfBool(true), unknown: {}}

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

type testFunc func(*record.Record) (truth, error)

const conditionOfStep = "the condition"

func testCode(test testFunc) code {
	return code{test: test, eval: func(r *record.Record) (record.Value, error) {
		t, err := test(r)
		return truthValues[t], err
	}}
}

// condition returns c as a test. The role says in an error who wanted a boolean.
func (c code) condition(role string) testFunc {
	if c.test != nil {
		return c.test
	}
	eval := c.eval
	return func(r *record.Record) (truth, error) {
		v, err := eval(r)
		switch {
		case err != nil || v.IsNull():
			return unknown, err
		case v.Kind() == record.Bool:
			return truthOf(v.Bool()), nil
		}
		return unknown, notBoolean(role, v)
	}
}

func notBoolean(role string, v record.Value) error {
	return fmt.Errorf("%s is %s, not a boolean; compare it with something", role, aKind(v.Kind()))
}

// aKind names a kind inside a sentence.
func aKind(k record.Kind) string {
	switch k {
	case record.Null, record.Text:
		return k.String()
	case record.Int, record.Object:
		return "an " + k.String()
	default:
		return "a " + k.String()
	}
}

func mismatch(operator string, a, b record.Value) error {
	return fmt.Errorf("cannot apply %s to %s and %s", operator, a.Kind(), b.Kind())
}

// notCode negates an operand, whose tree is given too. A name or a path that holds null is a flag that is not set, so its
// negation is true. The negation of any other null, such as that of a comparison, is null.
func notCode(tree *node, operand code) code {
	negated := [...]truth{no: yes, yes: no, unknown: unknown}
	switch tree.op {
	case opField, opMember, opVariable, opMeta:
		negated[unknown] = yes
	}
	test := operand.condition("the operand of not (which binds more tightly than a comparison)")
	return testCode(func(r *record.Record) (truth, error) {
		t, err := test(r)
		if err != nil {
			return unknown, err
		}
		return negated[t], nil
	})
}

func signCode(operator string, operand code) code {
	eval, minus := operand.eval, operator == "-"
	return code{eval: func(r *record.Record) (record.Value, error) {
		v, err := eval(r)
		switch {
		case err != nil || v.IsNull():
			return v, err
		case !v.IsNumber():
			return record.Value{}, fmt.Errorf("cannot apply %s to %s", operator, v.Kind())
		case minus:
			return subtract(r.Arena, record.OfInt(0), v)
		}
		return v, nil
	}}
}

// connective is "and" where decisive is no, and "or" where it is yes.
func connective(name string, decisive truth, left, right code) code {
	first, second := left.condition("an operand of "+name), right.condition("an operand of "+name)
	return testCode(func(r *record.Record) (truth, error) {
		a, err := first(r)
		if a == decisive || err != nil {
			return a, err
		}
		b, err := second(r)
		if a == unknown && b != decisive {
			return unknown, err
		}
		return b, err
	})
}

// choiceCode takes the second branch for null, as SQL's CASE does.
func choiceCode(condition code, then, otherwise evalFunc) code {
	test := condition.condition("the condition of a choice")
	return code{eval: func(r *record.Record) (record.Value, error) {
		t, err := test(r)
		switch {
		case err != nil:
			return record.Value{}, err
		case t == yes:
			return then(r)
		}
		return otherwise(r)
	}}
}

func coalesceCode(args []code) code {
	evals := evalsOf(args)
	return code{eval: func(r *record.Record) (v record.Value, err error) {
		for _, eval := range evals {
			if v, err = eval(r); err != nil || !v.IsNull() {
				break
			}
		}
		return v, err
	}}
}

func evalsOf(args []code) []evalFunc {
	evals := make([]evalFunc, len(args))
	for i, arg := range args {
		evals[i] = arg.eval
	}
	return evals
}
