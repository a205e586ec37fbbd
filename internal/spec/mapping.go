package spec

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/weirstream/weir/internal/diag"
)

// Type is the shape of a value, for the reference and for editors.
type Type string

// The shapes of value.
const (
	Text        Type = "text"
	Bool        Type = "boolean"
	Int         Type = "integer"
	Duration    Type = "duration"
	Enum        Type = "enum" // one of Option.Values
	Expr        Type = "expression"
	Exprs       Type = "expressions"       // one or a list
	NamedExprs  Type = "named expressions" // {name: EXPR}
	Names       Type = "names"             // one or a list
	Projections Type = "projections"       // a field, a list of fields, or {name: EXPR}
	Keys        Type = "keys"              // a mapping of Option.Options
	NamedKeys   Type = "named keys"        // a mapping from names to Keys
	ListOfKeys  Type = "list of keys"
	Any         Type = "anything" // of a shape that only the step knows
)

// Option declares a key of a mapping.
type Option struct {
	Name     string
	Type     Type
	Required bool
	// Default is read in the place of a key that is left out. It is empty where there is no fixed default.
	Default string
	Doc     string
	Values  []string // of an Enum
	Options []Option // of Keys, NamedKeys and ListOfKeys
}

// Pair is an entry of a mapping.
type Pair struct {
	Name       string
	Key, Value Node
}

// Pairs returns the entries of a mapping in the order written, those that a merge key brings in its place. A null
// has none. want says what to write in place of anything else.
func (n Node) Pairs(want string) []Pair {
	if !n.readable() || n.isNull() {
		return nil
	}
	if !n.IsMapping() {
		n.mismatch(want)
		return nil
	}
	written, taken := n.ownPairs()
	var pairs []Pair
	for _, p := range written {
		if !isMerge(p) {
			pairs = append(pairs, p)
			continue
		}
		for _, source := range p.Value.OneOrList() {
			for _, merged := range source.Pairs("an alias of a mapping") {
				if _, ok := taken[merged.Name]; !ok {
					taken[merged.Name] = merged.Key
					pairs = append(pairs, merged)
				}
			}
		}
	}
	return pairs
}

func isMerge(p Pair) bool { return p.Key.yaml.Tag == "!!merge" }

func (n Node) ownPairs() (pairs []Pair, keys map[string]Node) {
	keys = map[string]Node{}
	for entry := range slices.Chunk(n.yaml.Content, 2) {
		key := n.child(entry[0], "a key of "+n.name)
		if !key.readable() {
			continue
		}
		if !key.is(yaml.ScalarNode) {
			key.mismatch("a name")
			continue
		}
		name := key.yaml.Value
		if first, ok := keys[name]; ok {
			key.Errorf("%q stands twice in %s, first on line %d; keep one", brief(name), n.name, first.Line())
			continue
		}
		keys[name] = key
		pairs = append(pairs, Pair{name, key, n.child(entry[1], brief(name))})
	}
	return pairs, keys
}

// Mapping is a mapping whose keys have been checked.
type Mapping struct {
	Node
	// Sound says that it is a mapping with no unknown key, so that what it lacks was indeed left out.
	Sound bool

	options []Option
	pairs   map[string]Pair
}

// Mapping checks the keys of a mapping against options. A null counts as an empty mapping.
func (n Node) Mapping(options []Option) Mapping {
	names := make([]string, len(options))
	for i, o := range options {
		names[i] = o.Name
	}
	n.file.options[n.yaml] = options
	before := n.file.faults
	pairs := n.Pairs("a mapping with the keys " + diag.Join(names, "and"))
	m := Mapping{Node: n, Sound: n.Exists() && n.file.faults == before, options: options, pairs: map[string]Pair{}}
	complete := m.Sound
	for _, p := range pairs {
		if slices.Contains(names, p.Name) {
			m.pairs[p.Name] = p
			continue
		}
		m.Sound = false
		p.Key.Errorf("unknown key %q in %s; %s", brief(p.Name), n.name, n.file.Report.Suggest(p.Name, names))
		// The key that was meant counts as written and faulty, so that nobody misses it or applies its default.
		if meant := diag.Nearest(p.Name, names); meant != "" && !m.Has(meant) {
			stand := &yaml.Node{Kind: yaml.ScalarNode, Line: p.Key.at.Line, Column: p.Key.at.Column}
			n.file.reported[stand] = true
			m.pairs[meant] = Pair{meant, p.Key, n.child(stand, meant)}
		}
	}
	// Where every key is unknown, the message above has already listed what to write.
	complete = complete && (m.Sound || len(m.pairs) > 0)
	for _, o := range options {
		if complete && o.Required && !m.Has(o.Name) {
			n.Errorf("%s lacks the key %q; add it: %s", n.name, o.Name, o.Doc)
		}
	}
	return m
}

// Has reports whether a key was written.
func (m Mapping) Has(name string) bool {
	_, ok := m.pairs[name]
	return ok
}

// Key returns the node of a key itself, for an error about its presence, or else the mapping.
func (m Mapping) Key(name string) Node {
	if p, ok := m.pairs[name]; ok {
		return p.Key
	}
	return m.Node
}

// Get returns the value of a key, or its default, or an absent node.
func (m Mapping) Get(name string) Node {
	if p, ok := m.pairs[name]; ok {
		return p.Value
	}
	for _, o := range m.options {
		if o.Name == name && o.Default != "" {
			return m.child(&yaml.Node{Kind: yaml.ScalarNode, Value: o.Default, Line: m.at.Line, Column: m.at.Column}, name)
		}
	}
	return m.child(nil, name)
}
