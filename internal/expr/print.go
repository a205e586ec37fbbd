package expr

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// How tightly each form binds when printed. Where the grammar's own order surprises (not, ??), the printer ranks
// the operator lower, and so writes brackets that are not strictly needed.
const (
	rankLowest = iota
	rankDefault
	rankOr
	rankAnd
	rankNot
	rankCompare
	rankRange
	rankSum
	rankProduct
	rankSign
	rankPower
	rankBareLiteral // takes no .name or [index] without brackets
	rankPrimary
)

var binaryRanks = map[string]int{
	"??": rankDefault, "or": rankOr, "and": rankAnd, "..": rankRange, "+": rankSum, "-": rankSum,
	"*": rankProduct, "/": rankProduct, "%": rankProduct, "**": rankPower,
}

func (n *node) rank() int {
	switch {
	case n.op == opChoice || n.op == opLet:
		return rankLowest
	case n.op == opUnary && n.name == "not":
		return rankNot
	case n.op == opUnary || n.op == opLiteral && n.name[0] == '-':
		return rankSign
	case n.op == opLiteral && !n.isText():
		return rankBareLiteral
	case n.op != opBinary:
		return rankPrimary
	}
	if rank, ok := binaryRanks[n.name]; ok {
		return rank
	}
	return rankCompare
}

// String returns the canonical spelling, which parses to the same tree. Deployments record it and compare it with
// that of later versions, so it never changes.
func (n *node) String() string {
	var p printer
	p.node(n, rankLowest)
	return p.String()
}

type printer struct{ strings.Builder }

// node prints n, in brackets if it binds less tightly than least.
func (p *printer) node(n *node, least int) {
	if n == nil {
		return
	}
	if n.rank() < least {
		p.WriteByte('(')
		defer p.WriteByte(')')
	}
	switch n.op {
	case opLiteral, opMeta, opVariable, opResult, opSecret:
		p.WriteString(n.name)
	case opField:
		if isPlainName(n.name) && !n.shadowed {
			p.WriteString(n.name)
		} else {
			p.WriteString("$value[" + quote(n.name) + "]")
		}
	case opUnary:
		p.WriteString(n.name)
		if n.name == "not" {
			p.WriteByte(' ')
		}
		p.node(n.args[0], rankBareLiteral)
	case opBinary:
		p.binary(n)
	case opMember, opSlice:
		p.access(n)
	case opChoice:
		p.node(n.args[0], rankDefault)
		p.WriteString(" ? ")
		p.node(n.args[1], rankDefault)
		p.WriteString(" : ")
		p.node(n.args[2], rankDefault)
	case opLet:
		p.WriteString("let " + n.name + " = ")
		p.node(n.args[0], rankDefault)
		p.WriteString("; ")
		p.node(n.args[1], rankLowest)
	case opList:
		p.list("[", n.args, "]")
	case opObject:
		p.object(n.args)
	case opCall:
		p.call(n)
	}
}

func (p *printer) binary(n *node) {
	left, right := n.rank(), n.rank()+1
	switch n.rank() {
	case rankCompare:
		left = right
	case rankPower:
		left, right = right, left
	case rankDefault:
		right = rankBareLiteral
		if n.args[0].rank() != rankDefault {
			left = rankBareLiteral
		}
	}
	p.node(n.args[0], left)
	p.WriteString(" " + n.name + " ")
	p.node(n.args[1], right)
}

func (p *printer) access(n *node) {
	p.node(n.args[0], rankPrimary)
	if key := n.args[1]; n.op == opMember && key.isText() && isPlainName(key.value.Text()) {
		p.WriteString("." + key.value.Text())
		return
	}
	p.WriteByte('[')
	p.node(n.args[1], rankDefault)
	if n.op == opSlice {
		p.WriteByte(':')
		p.node(n.args[2], rankDefault)
	}
	p.WriteByte(']')
}

func (p *printer) list(open string, items []*node, shut string) {
	p.WriteString(open)
	for i, item := range items {
		if i > 0 {
			p.WriteString(", ")
		}
		p.item(item)
	}
	p.WriteString(shut)
}

func (p *printer) item(n *node) {
	if n.op == opLet { // its body would otherwise swallow a semicolon that follows
		p.node(n, rankDefault)
	} else {
		p.node(n, rankLowest)
	}
}

func (p *printer) call(n *node) {
	p.WriteString(n.name + "(")
	for i, arg := range n.args {
		if i > 0 {
			p.WriteString(", ")
		}
		if i != 1 || n.function.loop == nil {
			p.item(arg)
			continue
		}
		var body printer
		body.item(arg)
		if text := body.String(); text[0] == '{' { // a brace here would open a block
			p.WriteString("(" + text + ")")
		} else {
			p.WriteString(text)
		}
	}
	p.WriteByte(')')
}

func (p *printer) object(pairs []*node) {
	p.WriteByte('{')
	for i := 0; i < len(pairs); i += 2 {
		if i > 0 {
			p.WriteString(", ")
		}
		if pairs[i].isText() {
			p.node(pairs[i], rankLowest)
		} else {
			p.list("(", pairs[i:i+1], ")")
		}
		p.WriteString(": ")
		p.item(pairs[i+1])
	}
	p.WriteByte('}')
}

var keywords = strings.Fields("and or not in matches contains startsWith endsWith let if else nil")

// isPlainName reports whether name needs no quotes.
func isPlainName(name string) bool {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return name != "" && !slices.Contains(keywords, name) && !isLiteralName(name)
}

func isLiteralName(name string) bool {
	return slices.Contains([]string{"true", "false", "null"}, strings.ToLower(name))
}

// quote is not strconv.Quote, whose escapes follow the Unicode version of the Go release.
func quote(s string) string {
	b := []byte{'"'}
	for _, c := range []byte(s) {
		switch {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c < ' ' || c == 0x7f:
			b = fmt.Appendf(b, `\u%04x`, c)
		default:
			b = append(b, c)
		}
	}
	return string(append(b, '"'))
}
