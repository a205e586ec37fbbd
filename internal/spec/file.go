// Package spec reads a YAML file through nodes that know their position, and collects all that is wrong with it
// instead of stopping at the first error. It imports only expr and record.
//
// A reader never has to check for failure before it goes on. A node that is absent, or whose fault has been
// reported already, gives zero values and no further message.
package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
)

// Limits on a file.
const (
	MaxBytes = 1 << 20
	// MaxDepth bounds the nesting of lists and mappings, aliases followed.
	MaxDepth = 64
	// MaxExpandedBytes bounds what the file would measure with every alias written out.
	MaxExpandedBytes = 4 << 20
	// MaxDiagnostics is where reporting stops, and with it the search for mends.
	MaxDiagnostics = 500
)

// Diagnostic is one error. Line and Column count from 1, and Column counts characters.
type Diagnostic struct {
	Line, Column int
	Message      string
}

// File is a file that is being read.
type File struct {
	// Fields gives a column to every field name that is read from the file.
	Fields *record.Fields
	// Secrets collects the secrets of the file's expressions. Set its fields before one is read.
	Secrets *expr.Secrets

	text        text
	root        *yaml.Node
	diagnostics map[Diagnostic]int // to the order of reporting; an alias would otherwise repeat its anchor's errors
	warnings    []Diagnostic
	faults      int
	reported    map[*yaml.Node]bool
	aliased     map[*yaml.Node]bool
	written     map[*expr.Expr]Node
}

// Read parses the YAML of a file.
func Read(content []byte) *File {
	f := &File{
		Fields:      &record.Fields{},
		Secrets:     &expr.Secrets{},
		diagnostics: map[Diagnostic]int{},
		reported:    map[*yaml.Node]bool{},
		aliased:     map[*yaml.Node]bool{},
		written:     map[*expr.Expr]Node{},
	}
	if root := f.decode(content); root != nil && f.screen(root) {
		f.root = root
	}
	return f
}

// Root returns the whole document, which is absent where the file could not be read as YAML.
func (f *File) Root() Node { return Node{file: f, name: "the file"}.child(f.root, "the file") }

// Faults returns a count that rises whenever an error is reported, or a node is read whose error was reported
// earlier. What was read between two equal counts is sound.
func (f *File) Faults() int { return f.faults }

// Diagnostics returns the errors in the order of the file.
func (f *File) Diagnostics() []Diagnostic {
	var all []Diagnostic
	for d := range f.diagnostics {
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b Diagnostic) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, f.diagnostics[a]-f.diagnostics[b])
	})
	if f.Full() {
		last := all[len(all)-1]
		last.Message = fmt.Sprintf("stopped after %d errors; mend these to see any others", MaxDiagnostics)
		all = append(all, last)
	}
	return all
}

// Warnings returns what was noted with Warnf, in the order of noting.
func (f *File) Warnings() []Diagnostic { return f.warnings }

// Full reports whether further errors would be dropped.
func (f *File) Full() bool { return len(f.diagnostics) >= MaxDiagnostics }

// Where returns the node from which an expression was read.
func (f *File) Where(e *expr.Expr) (Node, bool) {
	n, ok := f.written[e]
	return n, ok
}

func (f *File) errorf(at position, format string, args ...any) {
	f.faults++
	d := Diagnostic{at.line, at.column, oneLine(fmt.Sprintf(format, args...))}
	if _, seen := f.diagnostics[d]; !seen && !f.Full() {
		f.diagnostics[d] = len(f.diagnostics)
	}
}

// oneLine escapes whatever in a user's text would break the line or steer a terminal.
func oneLine(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) || isBreak(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
