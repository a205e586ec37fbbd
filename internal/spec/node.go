package spec

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/weirstream/weir/internal/diag"
)

// Node is a value in a file, or the absence of one. Its methods walk the file and report errors. The Read functions
// give a node its meaning: a scalar (scalar.go), an expression (expr.go) or fields (field.go).
type Node struct {
	file *File
	yaml *yaml.Node // nil where absent; never an alias
	at   position   // that of the parent, where absent
	name string     // what messages call it
}

func (n Node) child(y *yaml.Node, name string) Node {
	c := Node{file: n.file, yaml: y, at: n.at, name: name}
	if y != nil {
		if y.Kind == yaml.AliasNode {
			c.yaml = y.Alias
		}
		c.at = positionOf(c.yaml)
	}
	return c
}

// Called returns n under the name that messages should use for it.
func (n Node) Called(name string) Node {
	n.name = name
	return n
}

// File returns the file that holds n.
func (n Node) File() *File { return n.file }

// At returns where n starts, or where its parent does if n is absent.
func (n Node) At() diag.Position { return n.at }

// Line returns the line on which n starts.
func (n Node) Line() int { return n.at.Line }

// Errorf reports an error at n. The message says what is wrong and then, after a semicolon, how to fix it.
func (n Node) Errorf(format string, args ...any) { n.file.errorf(n.at, format, args...) }

// Warnf notes something at n that is valid, and yet more often a mistake than meant.
func (n Node) Warnf(format string, args ...any) {
	n.file.Report.Warnf(n.at, format, args...)
}

// Exists reports whether n was written or has a default.
func (n Node) Exists() bool { return n.yaml != nil }

// IsMapping reports whether n is a mapping.
func (n Node) IsMapping() bool { return n.is(yaml.MappingNode) }

// IsList reports whether n is a list.
func (n Node) IsList() bool { return n.is(yaml.SequenceNode) }

// Is reports whether n is a scalar that spells text, and reports no error.
func (n Node) Is(text string) bool { return n.is(yaml.ScalarNode) && n.yaml.Value == text }

func (n Node) is(kind yaml.Kind) bool { return n.yaml != nil && n.yaml.Kind == kind }

func (n Node) isNull() bool { return isPlain(n.yaml) && n.yaml.Tag == "!!null" }

// readable is the first thing that every reader asks.
func (n Node) readable() bool {
	if n.file.reported[n.yaml] {
		n.file.faults++
		return false
	}
	return n.yaml != nil
}

// mismatch reports that n is not of the shape that is wanted.
func (n Node) mismatch(want string) {
	switch {
	case n.IsMapping():
		n.Errorf("%s is a mapping; write %s", n.name, want)
	case n.IsList():
		n.Errorf("%s is a list; write %s", n.name, want)
	case n.isNull():
		n.Errorf("%s has no value; write %s", n.name, want)
	default:
		n.Errorf("%s is %q; write %s", n.name, brief(n.yaml.Value), want)
	}
}

// List returns the items of a list, of which a null has none. want says what to write in place of anything else.
func (n Node) List(want string) []Node {
	if !n.readable() || n.isNull() {
		return nil
	}
	if !n.IsList() {
		n.mismatch(want)
		return nil
	}
	items := make([]Node, len(n.yaml.Content))
	for i, y := range n.yaml.Content {
		items[i] = n.child(y, "an item of "+n.name)
	}
	return items
}

// OneOrList returns the items of a list, or else n alone.
func (n Node) OneOrList() []Node {
	switch {
	case n.IsList():
		return n.List("")
	case n.readable():
		return []Node{n}
	}
	return nil
}

// IsEmpty reports whether n is a null, or a list or mapping with nothing in it, whose error is yet to be reported.
func (n Node) IsEmpty() bool {
	return n.readable() && (n.isNull() || !n.is(yaml.ScalarNode) && len(n.yaml.Content) == 0)
}

// ItemPositions returns, for a list, where each text first stands as an item.
func (n Node) ItemPositions() map[string]diag.Position {
	if !n.IsList() {
		return nil
	}
	positions := map[string]diag.Position{}
	for _, y := range slices.Backward(n.yaml.Content) {
		positions[y.Value] = n.child(y, n.name).at
	}
	return positions
}

// brief shortens a user's text for a message.
func brief(s string) string {
	if runes := []rune(s); len(runes) > 60 {
		return string(runes[:57]) + "..."
	}
	return s
}
