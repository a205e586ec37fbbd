package expr

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/record"
)

// Path leads to a value in a record. Its first part is a field, or a name such as $key.
type Path []PathPart

// PathPart is a member of an object, unless its kind says otherwise.
type PathPart struct {
	Kind PartKind
	Name string // of a member, or the spelling of an element's place
}

// PartKind is the way in which a path goes on.
type PartKind uint8

// The kinds of part.
const (
	Member   PartKind = iota
	Element           // of a list
	Computed          // a member or an element that only the data names
	Named             // a member that is named by text, and that may well be missing
)

// Paths returns every path that the expression follows, also through let and the elements that a function loops over.
func (e *Expr) Paths() []Path { return e.findPaths().read }

// ComparedPaths returns the pairs of paths whose values the expression compares by order, as a < b does.
func (e *Expr) ComparedPaths() [][2]Path { return e.findPaths().compared }

// AsPath returns the path at which the expression's value is found, or nil where it computes one.
func (e *Expr) AsPath() Path { return new(pathFinder).follow(e.tree, nil) }

type pathFinder struct {
	read     []Path
	compared [][2]Path
}

func (e *Expr) findPaths() *pathFinder {
	f := &pathFinder{}
	f.use(e.tree, nil)
	return f
}

// use notes the path that n stands for, if any, and returns it.
func (f *pathFinder) use(n *node, variables map[string]Path) Path {
	path := f.follow(n, variables)
	if path != nil {
		f.read = append(f.read, path)
	}
	return path
}

// follow returns the path that n stands for, or nil, and notes those that it uses on the way.
func (f *pathFinder) follow(n *node, variables map[string]Path) Path {
	switch {
	case n == nil:
		return nil
	case n.op == opField || n.op == opMeta:
		return Path{{Name: n.name}}
	case n.op == opVariable:
		return variables[n.name]
	case n.op == opMember:
		f.use(n.args[1], variables)
		return f.follow(n.args[0], variables).extend(partFor(n.args[1]))
	case n.op == opLet:
		return f.follow(n.args[1], withVariable(variables, n.name, f.use(n.args[0], variables)))
	case n.op == opCall && n.function.loop != nil:
		return f.followLoop(n, variables)
	}
	var operands []Path
	for _, arg := range n.args {
		operands = append(operands, f.use(arg, variables))
	}
	f.useNamedMembers(n, operands)
	if comparesOrder(n) && operands[0] != nil && operands[1] != nil {
		f.compared = append(f.compared, [2]Path{operands[0], operands[1]})
	}
	return nil
}

// useNamedMembers notes the members that are named by text, as in omit(user, ["email"]) and "email" in user.
func (f *pathFinder) useNamedMembers(n *node, operands []Path) {
	var object Path
	var names []*node
	switch {
	case n.op == opCall && (n.name == "pick" || n.name == "omit") && n.args[1].op == opList:
		object = operands[0]
		names = n.args[1].args
	case n.op == opBinary && n.name == "in":
		object = operands[1]
		names = n.args[:1]
	}
	for _, name := range names {
		if object != nil && name.op == opLiteral && name.value.Kind() == record.Text {
			f.read = append(f.read, object.extend(PathPart{Kind: Named, Name: name.value.Text()}))
		}
	}
}

func (f *pathFinder) followLoop(n *node, variables map[string]Path) Path {
	list := f.use(n.args[0], variables)
	element := list.extend(PathPart{Kind: Element})
	for i, arg := range n.args[1:] {
		if i == 0 {
			f.use(arg, withVariable(variables, "#", element))
		} else {
			f.use(arg, variables)
		}
	}
	switch n.name {
	case "filter":
		return list
	case "find":
		return element
	}
	return nil
}

func comparesOrder(n *node) bool {
	if n.op == opCall {
		return len(n.args) == 2 && slices.Contains([]string{"min", "max", "least", "greatest"}, n.name)
	}
	return n.op == opBinary && slices.Contains([]string{"<", "<=", ">", ">="}, n.name)
}

func partFor(index *node) PathPart {
	switch {
	case index.op != opLiteral:
		return PathPart{Kind: Computed}
	case index.value.Kind() == record.Text:
		return PathPart{Name: index.value.Text()}
	}
	return PathPart{Kind: Element, Name: index.name}
}

func (p Path) extend(part PathPart) Path {
	if p == nil {
		return nil
	}
	return append(slices.Clip(p), part)
}

func withVariable(variables map[string]Path, name string, path Path) map[string]Path {
	inner := map[string]Path{}
	maps.Copy(inner, variables)
	inner[name] = path
	return inner
}
