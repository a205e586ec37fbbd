package spec

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/weirstream/weir/internal/diag"
)

type position = diag.Position

func positionOf(y *yaml.Node) position { return position{Line: y.Line, Column: y.Column} }

// text is the file as it was written. A YAML node drops some of that: a bare tag, quotes, the breaks in a scalar.
type text struct {
	runes  []rune
	starts []int // of each line
}

func newText(s string) text {
	t := text{runes: []rune(s), starts: []int{0}}
	for i, r := range t.runes {
		if isBreak(r) {
			t.starts = append(t.starts, i+1)
		}
	}
	return t
}

// isBreak agrees with the YAML library on what ends a line.
func isBreak(r rune) bool { return r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' }

// at returns the character at an index, and zero past the end.
func (t text) at(i int) rune {
	if i >= len(t.runes) {
		return 0
	}
	return t.runes[i]
}

func (t text) index(p position) int {
	if p.Line > len(t.starts) {
		return len(t.runes)
	}
	return min(t.starts[p.Line-1]+p.Column-1, len(t.runes))
}

func (t text) position(i int) position {
	i = min(i, len(t.runes))
	line, _ := slices.BinarySearch(t.starts, i+1)
	return position{Line: line, Column: i - t.starts[line-1] + 1}
}

func (t text) skip(i int, while func(rune) bool) int {
	for i < len(t.runes) && while(t.runes[i]) {
		i++
	}
	return i
}

func notBreak(r rune) bool { return !isBreak(r) }

// start returns the index of a node's first character after its anchor.
func (t text) start(y *yaml.Node) int {
	i := t.index(positionOf(y))
	if y.Anchor != "" && t.at(i) == '&' {
		i = t.skip(i+1+len(y.Anchor), unicode.IsSpace)
	}
	return i
}

// indexes yields, for each character of a scalar's value and then for its end, the index in the file that it came from.
// YAML folds and indents only white space, so the other characters of value and file pair off in order. White space
// counts as the character after it, or as the end.
func (t text) indexes(y *yaml.Node) iter.Seq[int] {
	return func(yield func(int) bool) {
		i := t.start(y)
		switch {
		case isQuoted(y):
			i++
		case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
			i = t.skip(i, notBreak)
		}
		content := strings.TrimRightFunc(y.Value, unicode.IsSpace)
		for _, r := range content {
			i = t.skipBlanks(y, i)
			if !yield(i) {
				return
			}
			if !unicode.IsSpace(r) {
				i += t.width(y, i)
			}
		}
		yield(i)
	}
}

func (t text) skipBlanks(y *yaml.Node, i int) int {
	for {
		i = t.skip(i, unicode.IsSpace)
		if y.Style&yaml.DoubleQuotedStyle == 0 || t.at(i) != '\\' || !strings.ContainsRune("nrt \n", t.at(i+1)) {
			return i
		}
		i += 2
	}
}

// width returns how many characters of the file, from index i, spell one character of a scalar.
func (t text) width(y *yaml.Node, i int) int {
	switch {
	case y.Style&yaml.SingleQuotedStyle != 0 && t.at(i) == '\'':
		return 2
	case y.Style&yaml.DoubleQuotedStyle != 0 && t.at(i) == '\\':
		return 2 + map[rune]int{'x': 2, 'u': 4, 'U': 8}[t.at(i+1)]
	}
	return 1
}

// endsInComment reports whether a comment cut a plain scalar's line short.
func (t text) endsInComment(y *yaml.Node) bool {
	var end int
	for i := range t.indexes(y) {
		end = i
	}
	return isPlain(y) && t.at(t.skip(end, func(r rune) bool { return r == ' ' || r == '\t' })) == '#'
}

func isQuoted(y *yaml.Node) bool { return y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 }

func isPlain(y *yaml.Node) bool { return y.Kind == yaml.ScalarNode && y.Style == 0 }

// isBlank reports whether nothing at all was written for a node.
func isBlank(y *yaml.Node) bool { return isPlain(y) && y.Value == "" }
