// Package spec reads a YAML file through nodes that know their position, and collects all that is wrong with it
// instead of stopping at the first error.
//
// A reader never has to check for failure before it goes on. A node that is absent, or whose fault has been
// reported already, gives zero values and no further message.
package spec

import (
	"go.yaml.in/yaml/v3"

	"github.com/weirstream/weir/internal/diag"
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
)

// File is a file that is being read.
type File struct {
	// Fields gives a column to every field name that is read from the file.
	Fields *record.Fields
	// Secrets collects the secrets of the file's expressions. Set its fields before one is read.
	Secrets *expr.Secrets
	// Report has all that is wrong with the file so far.
	Report *diag.List
	// Spans says where each expression that has been read is written.
	Spans map[*expr.Expr]*diag.Span

	text     text
	root     *yaml.Node
	faults   int
	reported map[*yaml.Node]bool
	aliased  map[*yaml.Node]bool
	spanOf   map[*yaml.Node]*diag.Span // so that aliases share one
	// For Canonical: the canonical spelling of each expression, and the options of each mapping that has been read.
	spellings map[*yaml.Node]string
	options   map[*yaml.Node][]Option
}

// Read parses the YAML of a file.
func Read(content []byte) *File {
	f := &File{
		Fields:   &record.Fields{},
		Secrets:  &expr.Secrets{},
		Report:   &diag.List{},
		Spans:    map[*expr.Expr]*diag.Span{},
		reported: map[*yaml.Node]bool{},
		aliased:  map[*yaml.Node]bool{},
		spanOf:   map[*yaml.Node]*diag.Span{},

		spellings: map[*yaml.Node]string{},
		options:   map[*yaml.Node][]Option{},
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

func (f *File) errorf(at position, format string, args ...any) {
	f.faults++
	f.Report.Errorf(at, format, args...)
}
