// Package diag collects the errors and warnings about a topology, each at its position in the text. It knows no syntax,
// so that every front end and the checks can share it.
package diag

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// MaxErrors is where reporting stops, and with it the search for fixes.
const MaxErrors = 500

// Diagnostic is one error or warning.
type Diagnostic struct {
	Position
	Message string
}

// List collects diagnostics. The zero value is empty.
type List struct {
	errors   map[Diagnostic]int // to the order of reporting; a YAML alias would otherwise repeat its anchor's errors
	warnings []Diagnostic
}

// Errorf reports an error. The message says what is wrong and then, after a semicolon, how to fix it.
func (l *List) Errorf(at Position, format string, args ...any) {
	d := Diagnostic{at, oneLine(fmt.Sprintf(format, args...))}
	if _, seen := l.errors[d]; seen || l.Full() {
		return
	}
	if l.errors == nil {
		l.errors = map[Diagnostic]int{}
	}
	l.errors[d] = len(l.errors)
}

// Warnf notes something that is valid, and yet more often a mistake than meant.
func (l *List) Warnf(at Position, format string, args ...any) {
	l.warnings = append(l.warnings, Diagnostic{at, oneLine(fmt.Sprintf(format, args...))})
}

// Errors returns the errors in the order of the text.
func (l *List) Errors() []Diagnostic {
	all := slices.SortedFunc(maps.Keys(l.errors), func(a, b Diagnostic) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, l.errors[a]-l.errors[b])
	})
	if l.Full() {
		last := all[len(all)-1]
		last.Message = fmt.Sprintf("stopped after %d errors; fix these to see any others", MaxErrors)
		all = append(all, last)
	}
	return all
}

// Warnings returns the warnings in the order in which they were noted.
func (l *List) Warnings() []Diagnostic { return l.warnings }

// Full reports whether further errors would be dropped.
func (l *List) Full() bool { return len(l.errors) >= MaxErrors }

// oneLine escapes whatever in a user's text would break the line or steer a terminal.
func oneLine(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
