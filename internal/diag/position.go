package diag

import "sort"

// Position is a place in a text. Line and Column count from 1, and Column counts characters.
type Position struct{ Line, Column int }

// Span says where each character of an expression stands in the text. Quotes, escapes and line breaks make that more
// than a sum.
type Span struct {
	// Start is where the expression is written, with any quote before it.
	Start Position

	runs   []run
	length int
}

// run is the start of characters that stand side by side on one line.
type run struct {
	offset int
	at     Position
}

// Append adds the position of the next character. The last call is for the end of the expression.
func (s *Span) Append(at Position) {
	if len(s.runs) == 0 || s.runs[len(s.runs)-1].position(s.length) != at {
		s.runs = append(s.runs, run{s.length, at})
	}
	s.length++
}

// At returns the position of the character at an offset, in code points. It is Start where none has been appended.
func (s *Span) At(offset int) Position {
	if s.length == 0 {
		return s.Start
	}
	offset = min(max(offset, 0), s.length-1)
	next := sort.Search(len(s.runs), func(i int) bool { return s.runs[i].offset > offset })
	return s.runs[next-1].position(offset)
}

func (r run) position(offset int) Position {
	return Position{r.at.Line, r.at.Column + offset - r.offset}
}

// Reference is a name, and where it is written.
type Reference struct {
	Name string
	At   Position
}
