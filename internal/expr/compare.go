package expr

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// outcomes gives the result of a comparison when the left side is less, equal and greater.
type outcomes [3]truth

var comparisons = map[string]outcomes{
	"==": {no, yes, no}, "!=": {yes, no, yes},
	"<": {yes, no, no}, "<=": {yes, yes, no},
	">": {no, no, yes}, ">=": {no, yes, yes},
}

func comparisonCode(operator string, left, right code) code {
	when := comparisons[operator]
	compare := keepingDecimals(comparison(operator), left, right)
	general := applied(compare, left, right).condition(operator)
	switch {
	case left.field != nil && right.constant:
		return testCode(columnComparison(left.field.Column, when, right.value, general))
	case left.constant && right.field != nil:
		return testCode(columnComparison(right.field.Column, outcomes{when[2], when[1], when[0]}, left.value, general))
	case right.constant && right.value.Kind() == record.Int:
		eval, b := left.eval, right.value
		return testCode(func(r *record.Record) (truth, error) {
			a, err := eval(r)
			if err != nil {
				return unknown, err
			}
			if a.Kind() == record.Int {
				return when[cmp.Compare(a.Int(), b.Int())+1], nil
			}
			if a, err = compare(r.Arena, a, b); a.IsNull() {
				return unknown, err
			}
			return truthOf(a.Bool()), err
		})
	}
	return testCode(general)
}

// columnComparison compares a column with a constant, and leaves it to general when their kinds differ.
func columnComparison(column int, when outcomes, constant record.Value, general testFunc) testFunc {
	switch constant.Kind() {
	case record.Int:
		k := constant.Int()
		return func(r *record.Record) (truth, error) {
			if v := &r.Columns[column]; v.Kind() == record.Int {
				return when[cmp.Compare(v.Int(), k)+1], nil
			}
			return general(r)
		}
	case record.Float:
		k := constant.Float()
		return func(r *record.Record) (truth, error) {
			if v := &r.Columns[column]; v.Kind() == record.Float {
				return when[cmp.Compare(v.Float(), k)+1], nil
			}
			return general(r)
		}
	case record.Text:
		k := constant.Text()
		return func(r *record.Record) (truth, error) {
			if v := &r.Columns[column]; v.Kind() == record.Text {
				return when[strings.Compare(v.Text(), k)+1], nil
			}
			return general(r)
		}
	default:
		return general
	}
}

func comparison(operator string) binaryFunc {
	if operator == "==" || operator == "!=" {
		want := operator == "=="
		return func(arena *record.Arena, a, b record.Value) (record.Value, error) {
			return record.OfBool(record.Equal(a, b, arena) == want), nil
		}
	}
	when := comparisons[operator]
	return func(_ *record.Arena, a, b record.Value) (record.Value, error) {
		if a.IsNull() || b.IsNull() {
			return record.Value{}, nil
		}
		order, err := record.Compare(a, b)
		if err != nil {
			return record.Value{}, mismatch(operator, a, b)
		}
		return truthValues[when[cmp.Compare(order, 0)+1]], nil
	}
}

func inCode(left, right code) code {
	if !right.constant || right.value.Kind() != record.List {
		return applied(isIn, left, right)
	}
	set, eval := newConstantSet(right.value), left.eval
	return testCode(func(r *record.Record) (truth, error) {
		v, err := eval(r)
		return truthOf(set.has(v, r.Arena)), err
	})
}

// isIn agrees with ==, so null is in a list exactly when the list holds a null.
func isIn(arena *record.Arena, v, collection record.Value) (record.Value, error) {
	switch {
	case collection.IsNull() || collection.Kind() == record.Object && v.IsNull():
		return record.Value{}, nil
	case collection.Kind() == record.List:
		return record.OfBool(placeIn(arena, collection, v) >= 0), nil
	case collection.Kind() == record.Object && v.Kind() != record.List && v.Kind() != record.Object:
		for name := range members(collection, arena) {
			if record.Equal(record.OfText(name), v, arena) {
				return record.OfBool(true), nil
			}
		}
		return record.OfBool(false), nil
	case collection.Kind() == record.Text:
		return record.Value{}, fmt.Errorf("%w; to search text write whole contains part", mismatch("in", v, collection))
	}
	return record.Value{}, mismatch("in", v, collection)
}

func placeIn(arena *record.Arena, list, v record.Value) int {
	const short = 64
	if v.Kind() != record.Text && len(v.Text()) > short { // Equal would read all of v again for every element
		key := keyOf(arena, v)
		for i, element := range elements(list, arena) {
			if keyOf(arena, element) == key {
				return i
			}
		}
		return -1
	}
	for i, element := range elements(list, arena) {
		if record.Equal(v, element, arena) {
			return i
		}
	}
	return -1
}

// keyOf returns a string that is the same for equal values.
func keyOf(arena *record.Arena, v record.Value) string {
	return arena.Keep(record.AppendEqualityKey(arena.Buffer(), v, arena))
}

// constantSet answers "in" for a list known at compile time. A short list is scanned, which beats hashing.
type constantSet struct {
	few  []record.Value
	keys map[string]bool
}

func newConstantSet(list record.Value) *constantSet {
	const short = 8
	s, arena := new(constantSet), new(record.Arena)
	if list.Len() <= short {
		for _, v := range elements(list, arena) {
			s.few = append(s.few, v)
		}
		return s
	}
	s.keys = map[string]bool{}
	for _, v := range elements(list, arena) {
		s.keys[keyOf(arena, v)] = true
	}
	return s
}

func (s *constantSet) has(v record.Value, arena *record.Arena) bool {
	if s.keys != nil {
		return s.keys[keyOf(arena, v)]
	}
	for _, element := range s.few {
		if record.Equal(v, element, arena) {
			return true
		}
	}
	return false
}

func textTestCode(operator string, holds func(s, part string) bool, left, right code) code {
	return applied(func(_ *record.Arena, a, b record.Value) (record.Value, error) {
		switch {
		case a.Kind() == record.Text && b.Kind() == record.Text:
			return record.OfBool(holds(a.Text(), b.Text())), nil
		case a.IsNull() || b.IsNull():
			return record.Value{}, nil
		case a.Kind() == record.List && operator == "contains":
			return record.Value{}, fmt.Errorf("%w; to search a list write x in list", mismatch(operator, a, b))
		}
		return record.Value{}, mismatch(operator, a, b)
	}, left, right)
}
