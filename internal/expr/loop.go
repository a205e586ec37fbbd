package expr

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
)

// workLeft names the variable, at the bottom of the stack of an expression with loops, that counts down from maxWork.
const workLeft = "#work left"

// metered makes out pay for each value that it yields.
func (c *compiler) metered(out code) code {
	eval, depth := out.eval, c.depthOf(workLeft)
	out.test, out.field = nil, nil
	out.eval = func(r *record.Record) (record.Value, error) {
		v, err := eval(r)
		budget := &r.Locals[len(r.Locals)-depth]
		left := budget.Int() - workPerValue - int64(len(v.Text()))
		if *budget = record.OfInt(left); left < 0 && err == nil {
			return record.Value{}, errTooLong
		}
		return v, err
	}
	return out
}

// bound returns the variables that a loop's body sees, in the order in which they lie on Locals.
func (f *function) bound() []string {
	if f.name == "reduce" {
		return []string{"#acc", "#index", "#"}
	}
	return []string{"#index", "#"}
}

// loop is one run of a function whose second argument is evaluated for each element of its first.
type loop struct {
	r    *record.Record
	list record.Value
	body evalFunc
	test testFunc // body as a condition

	extra    record.Value // the third argument
	hasExtra bool
}

func (f *function) loopCode(args []code) code {
	subject, extra := args[0].eval, constantCode(record.Value{}).eval
	if len(args) > 2 {
		extra = args[2].eval
	}
	each, test, slots := args[1].eval, args[1].condition("the test"), make([]record.Value, len(f.bound()))
	return code{eval: func(r *record.Record) (v record.Value, err error) {
		l := loop{r: r, body: each, test: test, hasExtra: len(args) > 2}
		if l.list, err = subject(r); err != nil || l.list.IsNull() {
			return v, err
		}
		if l.list.Kind() != record.List {
			return v, fmt.Errorf("%s: the first argument must be a list, not %s", f.name, aKind(l.list.Kind()))
		}
		if l.extra, err = extra(r); err != nil {
			return v, err
		}
		base := len(r.Locals)
		r.Locals = append(r.Locals, slots...)
		v, err = f.loop(l)
		r.Locals = r.Locals[:base]
		return v, during(f.name, err)
	}}
}

// at binds #index and #.
func (l *loop) at(i int, element record.Value) {
	top := l.r.Locals[len(l.r.Locals)-2:]
	top[0], top[1] = record.OfInt(int64(i)), element
}

// results hands visit the body's value for each element.
func (l *loop) results(visit func(i int, v record.Value) error) error {
	for i, element := range elements(l.list, l.r.Arena) {
		l.at(i, element)
		v, err := l.body(l.r)
		if err == nil {
			err = visit(i, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// where hands visit each element for which the body is true (or is not, if want is false), until visit returns false.
func (l *loop) where(want bool, visit func(i int, element record.Value) bool) error {
	for i, element := range elements(l.list, l.r.Arena) {
		l.at(i, element)
		t, err := l.test(l.r)
		if err != nil || (t == yes) == want && !visit(i, element) {
			return err
		}
	}
	return nil
}

var loopFunctions = []function{
	{name: "filter", params: params(listParam, value("test")), loop: filterLoop,
		doc: "The elements that pass."},
	{name: "map", params: params(listParam, value("each")), loop: mapLoop,
		doc: "The list of `each` for every element."},
	{name: "any", params: params(listParam, value("test")), loop: quantifier(true, 1, 1),
		doc: "Whether some element passes."},
	{name: "all", params: params(listParam, value("test")), loop: quantifier(false, 1, 0),
		doc: "Whether every element passes. True for `[]`."},
	{name: "none", params: params(listParam, value("test")), loop: quantifier(true, 1, 0),
		doc: "Whether no element passes."},
	{name: "one", params: params(listParam, value("test")), loop: quantifier(true, 2, 1),
		doc: "Whether exactly one element passes."},
	{name: "count", params: params(listParam, value("test")), loop: countLoop,
		doc: "How many elements pass. With fewer arguments it is the aggregate."},
	{name: "sum", params: params(listParam, value("each")), loop: sumLoop,
		doc: "`list_sum(map(list, each))`. With one argument it is the aggregate."},
	{name: "find", params: params(listParam, value("test")), loop: finder(false),
		doc: "The first element that passes, or null."},
	{name: "find_last", params: params(listParam, value("test")), loop: finder(true),
		doc: "The last element that passes, or null."},
	{name: "find_index", params: params(listParam, value("test")), loop: findIndex,
		doc: "The index of the first element that passes, counted from 0, or -1."},
	{name: "sort_by", params: params(listParam, value("each")), loop: sortLoop,
		doc: "The list in ascending order of `each`, with nulls last. Ties keep their order."},
	{name: "reduce", params: params(listParam, value("each"), optional(value("start"))), loop: reduceLoop,
		doc: "The last value of `each`, in which `#acc` is the previous value. `#acc` begins as `start`, or else as the first element."},
}

func filterLoop(l loop) (record.Value, error) {
	b := newList()
	defer b.release()
	if err := l.where(true, func(_ int, v record.Value) bool { b.add(v); return true }); err != nil {
		return record.Value{}, err
	}
	return b.finish(l.r.Arena)
}

func mapLoop(l loop) (record.Value, error) {
	b := newList()
	defer b.release()
	err := l.results(func(_ int, v record.Value) error {
		if b.add(v); b.full() {
			return errTooLarge
		}
		return nil
	})
	if err != nil {
		return record.Value{}, err
	}
	return b.finish(l.r.Arena)
}

// quantifier counts the elements that pass (or that fail) up to enough, and reports whether it found exactly want.
func quantifier(passing bool, enough, want int) func(loop) (record.Value, error) {
	return func(l loop) (record.Value, error) {
		n := 0
		err := l.where(passing, func(int, record.Value) bool { n++; return n < enough })
		return record.OfBool(n == want), err
	}
}

func countLoop(l loop) (record.Value, error) {
	var n int64
	err := l.where(true, func(int, record.Value) bool { n++; return true })
	return record.OfInt(n), err
}

func finder(last bool) func(loop) (record.Value, error) {
	return func(l loop) (record.Value, error) {
		var found record.Value
		err := l.where(true, func(_ int, v record.Value) bool { found = v; return last })
		return found, err
	}
}

func findIndex(l loop) (record.Value, error) {
	found := -1
	err := l.where(true, func(i int, _ record.Value) bool { found = i; return false })
	return record.OfInt(int64(found)), err
}

func sortLoop(l loop) (record.Value, error) {
	items, err := keyedElements(l.r.Arena, l.list)
	if err == nil {
		err = l.results(func(i int, v record.Value) error { items[i].key = v; return nil })
	}
	if err != nil {
		return record.Value{}, err
	}
	return sorted(l.r.Arena, items, 1)
}

func reduceLoop(l loop) (v record.Value, err error) {
	v = l.extra
	for i, element := range elements(l.list, l.r.Arena) {
		if i == 0 && !l.hasExtra {
			v = element
			continue
		}
		l.at(i, element)
		l.r.Locals[len(l.r.Locals)-3] = v
		if v, err = l.body(l.r); err != nil {
			break
		}
	}
	return v, err
}
