package expr

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"
)

// syntax is a parsed source.
//
// expr-lang's parser refuses some things that weir needs: count(), integers beyond 64 bits, fields named like its
// operators, names with combining marks, and # in functions that it does not know. Each such token is overwritten
// with an acceptable one of the same length before parsing, so offsets hold, and its spelling is kept aside.
type syntax struct {
	root     ast.Node
	spelling map[int]string // by offset: every number, and every name that was overwritten

	hasElement bool // # or .name occurs somewhere
}

func parse(source string) (*syntax, error) {
	if len(source) > maxSourceBytes {
		return nil, errorAt(0, "the expression is longer than %d bytes; split it over several steps, or look the values up in a table", maxSourceBytes)
	}
	if !utf8.ValidString(source) {
		return nil, errorAt(0, "the expression is not valid UTF-8; save the file in that encoding")
	}
	tokens, err := lexer.Lex(file.NewSource(strings.Map(markToLetter, source)))
	if err != nil {
		return nil, syntaxError(err, nil)
	}
	if len(tokens) == 1 {
		return nil, errorAt(0, "the expression is empty; write a field name, a value or a formula")
	}
	if err := checkBrackets(tokens); err != nil {
		return nil, err
	}
	m := masker{source: []rune(source), spelling: map[int]string{}}
	m.mask(tokens)
	tree, err := parser.ParseWithConfig(string(m.source), &conf.Config{})
	if err != nil {
		return nil, syntaxError(err, tokens)
	}
	return &syntax{root: tree.Node, spelling: m.spelling, hasElement: m.hasElement}, nil
}

// markToLetter lets the lexer read through the vowel signs and accents that many scripts write as separate marks.
func markToLetter(r rune) rune {
	if unicode.IsMark(r) {
		return 'z'
	}
	return r
}

func checkBrackets(tokens []lexer.Token) error {
	var open []lexer.Token
	for _, t := range tokens {
		switch {
		case t.Is(lexer.Bracket, "(", "[", "{"):
			if open = append(open, t); len(open) > maxNesting {
				return tooDeep(t.From)
			}
		case t.Is(lexer.Bracket) && len(open) == 0:
			return errorAt(t.From, "this %s closes nothing; remove it, or add the opening bracket", t.Value)
		case t.Is(lexer.Bracket):
			open = open[:len(open)-1]
		}
	}
	if len(open) > 0 {
		last := open[len(open)-1]
		return errorAt(last.From, "this %s is never closed; add the closing bracket", last.Value)
	}
	return nil
}

func tooDeep(offset int) error {
	return errorAt(offset, "the expression nests more than %d levels deep; split it over several steps, or test many values with in [...]", maxNesting)
}

type masker struct {
	source     []rune
	spelling   map[int]string
	hasElement bool
}

// mask also corrects the kind of each token that turns out to be a name. The last token is always the end.
func (m *masker) mask(tokens []lexer.Token) {
	wantOperand, afterDot := true, false
	for i := range len(tokens) - 1 {
		t, next := &tokens[i], tokens[i+1]
		word := string(m.source[t.From:t.To])
		blank := strings.Repeat("_", t.To-t.From)
		switch {
		case t.Is(lexer.Number):
			m.spelling[t.From] = word
			digits := strings.ReplaceAll(word, "_", "")
			if _, err := strconv.ParseInt(digits, 10, 64); errors.Is(err, strconv.ErrRange) && strings.Trim(digits, "0123456789") == "" {
				m.overwrite(t, strings.Repeat("0", len(word)))
			}
		case t.Is(lexer.Operator, "in", "matches", "contains", "startsWith", "endsWith") && wantOperand,
			t.Is(lexer.Operator, "let") && !next.Is(lexer.Identifier),
			t.Is(lexer.Operator) && afterDot && unicode.IsLetter(m.source[t.From]),
			t.Is(lexer.Identifier) && word != t.Value:
			t.Kind = lexer.Identifier
			m.overwrite(t, blank)
		case t.Is(lexer.Identifier) && !afterDot && next.Is(lexer.Bracket, "("):
			if (word == "count" || word == "sum") && tokens[i+2].Is(lexer.Bracket, ")") {
				m.overwrite(t, blank)
			} else if f := lookupFunction(word); f != nil && f.loop != nil && strings.Contains(word, "_") {
				m.overwrite(t, "map"+strings.Repeat(" ", len(word)-len("map")))
			}
		}
		m.hasElement = m.hasElement || wantOperand && t.Is(lexer.Operator, "#", ".")
		afterDot = t.Is(lexer.Operator, ".", "?.")
		if !t.Is(lexer.Operator, "not") { // whether it stands before an operand or before "in", it changes nothing
			wantOperand = t.Is(lexer.Bracket, "(", "[", "{") || t.Is(lexer.Operator) && t.Value != "#"
		}
	}
}

func (m *masker) overwrite(t *lexer.Token, with string) {
	m.spelling[t.From] = string(m.source[t.From:t.To])
	copy(m.source[t.From:t.To], []rune(with))
}

// syntaxError rewords an error of the lexer (tokens is nil) or of the parser.
func syntaxError(err error, tokens []lexer.Token) error {
	var e *file.Error
	if !errors.As(err, &e) {
		return errorAt(0, "parsing the expression: %v", err)
	}
	for _, known := range [...]struct{ start, message string }{
		{"literal not terminated", "the text has no closing quote; add it"},
		{"invalid char escape", "unknown escape in text; double the backslash, or put the text in `backquotes`"},
		{"unrecognized character", e.Message + `; quote text with " or ', and read an odd field name as $value["odd name"]`},
		{"bad number syntax", "a number runs into a name; write a duration as duration(\"5m\"), and such a field as $value[\"5m\"]"},
		{"invalid float literal", "the number is malformed, or too large for a float; write one such as 1.5e3"},
		{"expected at least", "this function needs a list and an expression over its element #, as in filter(items, # > 0)"},
		{"compilation failed", tooDeep(0).Error()},
		{"Operator (", "?? binds more tightly than other operators; bracket what you mean, as in (a ?? 0) + 1"},
	} {
		if strings.HasPrefix(e.Message, known.start) {
			return errorAt(e.From, "%s", known.message)
		}
	}
	if strings.HasPrefix(e.Message, "unexpected token EOF") {
		if hint := conditionalHint(tokens); hint != "" {
			return errorAt(e.From, "the expression ends too early; %s", hint)
		}
		return errorAt(e.From, "the expression ends too early; add the missing operand")
	}
	for i, t := range tokens {
		if t.From == e.From && strings.HasPrefix(e.Message, "unexpected token") {
			return unexpected(tokens, i)
		}
	}
	return errorAt(e.From, "%s", clip(strings.Join(strings.Fields(e.Message), " "), 200))
}

func conditionalHint(tokens []lexer.Token) string {
	for _, t := range tokens {
		if t.Is(lexer.Operator, "if", "?") || t.Is(lexer.Identifier, "CASE") {
			return "a choice is written test ? a : b, or if test { a } else { b }"
		}
	}
	return ""
}

// foreignWords fixes operators of SQL and other languages, by their lower-case spelling.
var foreignWords = map[string]string{
	"=":       "compare with ==",
	"and":     "write and, in lower case, between two conditions",
	"or":      "write or, in lower case, between two conditions",
	"not":     "write not, in lower case",
	"in":      "write in, in lower case, before a list: x in [1, 2]",
	"is":      "write x == null or x != null",
	"like":    "use contains, startsWith, endsWith or matches",
	"between": "write low <= x and x <= high",
	"&":       "write and",
	"#":       "it stands for an element only in a function such as filter(items, # > 0)",

	"starts_with": "write a startsWith b, or starts_with(a, b)",
	"ends_with":   "write a endsWith b, or ends_with(a, b)",
}

func unexpected(tokens []lexer.Token, i int) error {
	t := tokens[i]
	var before lexer.Token
	if i > 0 {
		before = tokens[i-1]
	}
	fix, foreign := foreignWords[strings.ToLower(t.Value)]
	switch {
	case before.Is(lexer.Identifier, "$") && t.Is(lexer.Bracket, "{"):
		return errorAt(before.From, `${...} is not replaced in an expression; write secret("NAME") to read a variable or a file`)
	case before.Is(lexer.Identifier, "NOT", "Not"):
		t, fix = before, foreignWords["not"]
	case before.Is(lexer.Operator, "<") && t.Is(lexer.Operator, ">"):
		return errorAt(before.From, `unexpected "<>"; write !=`)
	case before.Is(lexer.Operator, "==", "!=") && t.Is(lexer.Operator, "="):
		fix = "write " + before.Value
	case before.Is(lexer.Bracket, "(") && t.Is(lexer.Operator, "*"):
		fix = "count() counts every record"
	case before.Is(lexer.Identifier, "distinct", "DISTINCT"):
		t, fix = before, "write count_distinct(x)"
	case t.Is(lexer.Operator, ",") && followsIn(tokens[:i]):
		fix = "a list takes square brackets: x in [1, 2]"
	case foreign && !t.Is(lexer.String):
	case conditionalHint(tokens) != "":
		fix = conditionalHint(tokens)
	case before.Is(lexer.Identifier) && t.Is(lexer.Identifier):
		fix = `put text in quotes, and read a field with a space in its name as $value["odd name"]`
	default:
		fix = "look for a missing operator, operand, comma or bracket just before it"
	}
	if t.Is(lexer.String) { // it may be a key
		return errorAt(t.From, "unexpected text; %s", fix)
	}
	return errorAt(t.From, "unexpected %s; %s", quoted(t.Value), fix)
}

// followsIn reports whether tokens end with "in (" and one more.
func followsIn(tokens []lexer.Token) bool {
	n := len(tokens)
	return n >= 3 && tokens[n-3].Is(lexer.Operator, "in") && tokens[n-2].Is(lexer.Bracket, "(")
}
