package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

type op uint8

const (
	opLiteral  op = iota // value; name is its spelling
	opField              // field
	opMeta               // name is $key or the like
	opVariable           // name is a let variable, #, #index or #acc
	opResult             // slot is an aggregate's place in Locals; name is the call's spelling
	opUnary              // name args[0]
	opBinary             // args[0] name args[1]
	opMember             // args[0][args[1]]
	opSlice              // args[0][args[1]:args[2]]; a bound that is left out is nil
	opChoice             // args[0] ? args[1] : args[2]
	opLet                // let name = args[0]; args[1]
	opList               // [args...]
	opObject             // {args[0]: args[1], ...}
	opCall               // name(args...)
	opSecret             // value, or null if it could not be read; name is its spelling, which does not show it
)

// node is an expression with its names resolved, and with one form for all the ways to write the same thing.
type node struct {
	op       op
	name     string
	args     []*node
	offset   int
	value    record.Value
	field    *record.Field
	shadowed bool // a let variable has the field's name
	function *function
	slot     int
}

func textNode(s string, offset int) *node {
	return &node{op: opLiteral, name: quote(s), value: record.OfText(s), offset: offset}
}

func (n *node) isText() bool { return n.op == opLiteral && n.value.Kind() == record.Text }

func (n *node) isMeta(name string) bool { return n.op == opMeta && n.name == name }

func (n *node) hasLoop() bool {
	return n != nil && (n.op == opCall && n.function.loop != nil || slices.ContainsFunc(n.args, (*node).hasLoop))
}

// numberNode reads digits, which may start with a minus sign and are otherwise a valid JSON number.
func numberNode(digits string, offset int) *node {
	n := &node{op: opLiteral, name: digits, offset: offset}
	if strings.ContainsAny(digits, ".e") {
		f, _ := strconv.ParseFloat(digits, 64) // the parser has refused one that overflows
		n.value = record.OfFloat(f)
	} else if i, err := strconv.ParseInt(digits, 10, 64); err == nil {
		n.name, n.value = strconv.FormatInt(i, 10), record.OfInt(i)
	} else {
		n.value = record.OfDecimal(digits)
	}
	return n
}
