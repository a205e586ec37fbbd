package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// theme is one table of functions, and one section of the manual.
type theme struct {
	title     string
	functions []function
}

var themes = []theme{
	{"Nulls and types", typeFunctions},
	{"Text", textFunctions},
	{"Characters", characterFunctions},
	{"Regular expressions", regexpFunctions},
	{"Numbers", numberFunctions},
	{"Digits and bits", digitFunctions},
	{"Lists", listFunctions},
	{"Loops over lists", loopFunctions},
	{"Objects and JSON", jsonFunctions},
	{"Hashes and encodings", hashFunctions},
	{"URLs and addresses", networkFunctions},
	{"Time", timeFunctions},
}

// body computes a function. It gets arguments of the declared kinds, and no null unless a parameter accepts one.
type body func(arena *record.Arena, args []record.Value) (record.Value, error)

// function declares a function. Exactly one of run, prepare, lazy and loop is set.
type function struct {
	name   string
	params []param
	doc    string
	// givesTime says that the result is epoch milliseconds.
	givesTime bool

	run     body
	prepare func(args []code) (body, error) // does once the work that constant arguments allow
	lazy    func(args []code) code          // evaluates its arguments itself
	loop    func(l loop) (record.Value, error)
}

// kinds is a set of record.Kind.
type kinds uint8

const (
	numbers   kinds = 1<<record.Int | 1<<record.Float | 1<<record.Decimal
	notNull   kinds = 0xff &^ (1 << record.Null)
	textKind  kinds = 1 << record.Text
	listKind  kinds = 1 << record.List
	wholeOnly kinds = 1 << record.Int // a float or a decimal with no fraction is converted
)

func (s kinds) has(k record.Kind) bool { return s&(1<<k) != 0 }

type param struct {
	name     string
	accepts  kinds
	wanted   string // accepts, in words
	optional bool
	repeats  bool
	isTime   bool
}

func text(name string) param { return param{name: name, accepts: textKind, wanted: "text"} }
func integer(name string) param {
	return param{name: name, accepts: wholeOnly, wanted: "a whole number"}
}
func number(name string) param { return param{name: name, accepts: numbers, wanted: "a number"} }
func value(name string) param  { return param{name: name, accepts: notNull} }

var (
	listParam   = param{name: "list", accepts: listKind, wanted: "a list"}
	objectParam = param{name: "object", accepts: 1 << record.Object, wanted: "an object"}
	scalarParam = param{name: "x", accepts: numbers | textKind | 1<<record.Bool, wanted: "a number, text or a boolean"}
)

func textOrList(name string) param {
	return param{name: name, accepts: textKind | listKind, wanted: "text or a list"}
}

func optional(p param) param { p.optional = true; return p }
func repeated(p param) param { p.repeats = true; return p }
func nullable(p param) param { p.accepts |= 1 << record.Null; return p }

func params(ps ...param) []param { return ps }

func lookupFunction(name string) *function {
	for _, t := range themes {
		for i := range t.functions {
			if t.functions[i].name == name {
				return &t.functions[i]
			}
		}
	}
	return nil
}

func (f *function) required() int {
	if i := slices.IndexFunc(f.params, func(p param) bool { return p.optional }); i >= 0 {
		return i
	}
	return len(f.params)
}

func (f *function) variadic() bool { return len(f.params) > 0 && f.params[len(f.params)-1].repeats }

func (f *function) takes(n int) bool {
	return n >= f.required() && (n <= len(f.params) || f.variadic())
}

func (f *function) arity() string {
	switch least := f.required(); {
	case f.variadic():
		return fmt.Sprintf("%d or more arguments", least)
	case least < len(f.params):
		return fmt.Sprintf("%d to %d arguments", least, len(f.params))
	case least == 1:
		return "1 argument"
	default:
		return fmt.Sprintf("%d arguments", least)
	}
}

func (f *function) signature() string {
	names := make([]string, len(f.params))
	for i, p := range f.params {
		switch names[i] = p.name; {
		case p.repeats:
			names[i] += ", ..."
		case p.optional:
			names[i] += "?"
		}
	}
	return f.name + "(" + strings.Join(names, ", ") + ")"
}

// argumentError blames one argument for a failure of prepare.
type argumentError struct {
	index int
	error
}

func (f *function) compile(n *node, args []code) (code, error) {
	switch {
	case f.lazy != nil:
		return f.lazy(args), nil
	case f.loop != nil:
		return f.loopCode(args), nil
	}
	c := &call{name: f.name, run: f.run, args: evalsOf(args)}
	for i, arg := range args {
		p := f.params[min(i, len(f.params)-1)]
		if _, err := p.convert(arg.value); arg.constant && !arg.value.IsNull() && err != nil {
			return code{}, errorAt(n.args[i].offset, "%s: %v", f.signature(), err)
		}
		if p.isTime && arg.constant {
			c.args[i] = constantTime(arg).eval
		}
		c.params = append(c.params, p)
	}
	if f.prepare != nil {
		var err error
		if c.run, err = f.prepare(args); err != nil {
			offset := n.offset
			if blamed, ok := errors.AsType[argumentError](err); ok {
				offset = n.args[blamed.index].offset
			}
			return code{}, errorAt(offset, "%s: %v", f.name, err)
		}
	}
	return code{eval: c.eval}, nil
}

func (p *param) convert(v record.Value) (record.Value, error) {
	if p.accepts.has(v.Kind()) {
		return v, nil
	}
	if n, ok := wholeNumber(v); ok && p.accepts.has(record.Int) {
		return record.OfInt(n), nil
	}
	return v, fmt.Errorf("the argument %s must be %s, not %s", p.name, p.wanted, aKind(v.Kind()))
}

// call is one use of a function that takes its arguments evaluated. They wait on Locals, so no slice is allocated.
type call struct {
	name   string
	args   []evalFunc
	params []param
	run    body
}

func (c *call) eval(r *record.Record) (record.Value, error) {
	base := len(r.Locals)
	v, err := c.evalAbove(r, base)
	r.Locals = r.Locals[:base]
	return v, err
}

func (c *call) evalAbove(r *record.Record, base int) (record.Value, error) {
	accepted, null := true, false
	for i, eval := range c.args {
		v, err := eval(r)
		if err != nil {
			return v, err
		}
		if !c.params[i].accepts.has(v.Kind()) {
			accepted, null = false, null || v.IsNull()
		}
		r.Locals = append(r.Locals, v)
	}
	if null {
		return record.Value{}, nil
	}
	args := r.Locals[base:]
	for i := 0; !accepted && i < len(args); i++ {
		var err error
		if args[i], err = c.params[i].convert(args[i]); err != nil {
			return record.Value{}, during(c.name, err)
		}
	}
	v, err := c.run(r.Arena, args)
	if len(v.Text()) > record.MaxBytes {
		err = errTooLarge
	}
	if err != nil {
		return record.Value{}, during(c.name, err)
	}
	return v, nil
}

// setting is a text argument that names or spells something costly to read, such as a pattern or a zone.
type setting[T any] struct {
	index int
	read  func(string) (T, error) // nil where the argument is constant or left out
	fixed T
}

// newSetting reads argument index now if it is constant, and reads fallback if it is left out.
func newSetting[T any](args []code, index int, fallback string, read func(string) (T, error)) (setting[T], error) {
	if index < len(args) {
		if args[index].value.Kind() != record.Text {
			return setting[T]{index: index, read: read}, nil
		}
		fallback = args[index].value.Text()
	}
	fixed, err := read(fallback)
	if err != nil {
		return setting[T]{}, argumentError{index, err}
	}
	return setting[T]{fixed: fixed}, nil
}

func (s *setting[T]) get(args []record.Value) (T, error) {
	if s.read == nil {
		return s.fixed, nil
	}
	return s.read(args[s.index].Text())
}

// intOr returns argument i, or fallback if it is left out.
func intOr(args []record.Value, i int, fallback int64) int64 {
	if i < len(args) {
		return args[i].Int()
	}
	return fallback
}

func textOr(args []record.Value, i int, fallback string) string {
	if i < len(args) {
		return args[i].Text()
	}
	return fallback
}
