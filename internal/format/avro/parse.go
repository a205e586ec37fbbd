package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

type object = map[string]any

// Parse returns the schema that text spells. It may use by name the types that references define.
//
// A name may be any text that is not empty. Avro's specification allows fewer, but registries and Confluent's clients take
// names such as pg-prod.public.orders, and names do not shape the encoding.
func Parse(text string, references ...string) (*Schema, error) {
	p := parser{named: map[string]*node{}, library: map[string]object{}}
	for i, reference := range references {
		tree, err := readJSON(reference)
		if err != nil {
			return nil, fmt.Errorf("invalid Avro schema in reference %d: %w", i+1, err)
		}
		p.collect(tree, "")
	}
	s, err := p.schema(text)
	if err != nil {
		return nil, fmt.Errorf("invalid Avro schema: %w", err)
	}
	return s, nil
}

func readJSON(text string) (tree any, err error) {
	v, err := record.ParseJSON(text, new(record.Arena))
	if err != nil {
		return nil, err
	}
	d := json.NewDecoder(strings.NewReader(string(v.AppendJSON(nil))))
	d.UseNumber()
	err = d.Decode(&tree)
	return tree, err
}

type parser struct {
	named   map[string]*node
	library map[string]object // the definitions in references, by full name
	records []*node
	inlined bool
	depth   int
}

func (p *parser) schema(text string) (*Schema, error) {
	tree, err := readJSON(text)
	if err != nil {
		return nil, err
	}
	root, tree, err := p.parse(tree, "")
	if err != nil {
		return nil, err
	}
	encodeDefaults(p.records)
	if !p.inlined {
		return &Schema{root, strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))}, nil
	}
	whole, err := json.Marshal(tree)
	return &Schema{root, string(whole)}, err
}

// parse returns a type, and its JSON with each referenced type defined where it is first used.
func (p *parser) parse(tree any, space string) (*node, any, error) {
	defer func() { p.depth-- }()
	p.depth++
	if p.depth > record.MaxDepth {
		return nil, nil, fmt.Errorf("its types are nested more than %d deep", record.MaxDepth)
	}
	switch t := tree.(type) {
	case string:
		return p.byName(t, space)
	case []any:
		n, err := p.union(t, space)
		return n, t, err
	case object:
		return p.definition(t, space)
	case nil:
		return nil, nil, errors.New(`a type is missing; the null type is spelled "null", in quotes`)
	}
	return nil, nil, fmt.Errorf("%v is no type", tree)
}

func (p *parser) byName(name, space string) (*node, any, error) {
	if b := slices.Index(baseNames[:tFixed], name); b >= 0 {
		return &node{base: base(b)}, name, nil
	}
	for _, full := range []string{qualify(name, space), name} {
		if n := p.named[full]; n != nil {
			return n, name, nil
		}
		if def := p.library[full]; def != nil {
			p.inlined = true
			return p.definition(def, "")
		}
	}
	return nil, nil, fmt.Errorf("no type is named %q; define it before its first use, or in a reference", name)
}

func (p *parser) union(list []any, space string) (_ *node, err error) {
	if len(list) == 0 {
		return nil, errors.New("a union has no branch")
	}
	n := &node{base: tUnion, branches: make([]*node, len(list))}
	seen := map[[2]string]bool{}
	for i := range list {
		n.branches[i], list[i], err = p.parse(list[i], space)
		if err != nil {
			return nil, err
		}
		if n.branches[i].base == tUnion {
			return nil, errors.New("a union is directly within a union")
		}
		identity := [2]string{n.branches[i].base.String(), n.branches[i].name}
		if seen[identity] {
			return nil, fmt.Errorf("a union has %v twice", n.branches[i])
		}
		seen[identity] = true
	}
	return n, nil
}

func (p *parser) definition(def object, space string) (_ *node, _ any, err error) {
	kind, _ := def["type"].(string)
	if kind == "error" {
		kind = "record"
	}
	b := slices.Index(baseNames[:tUnion], kind)
	if b < 0 {
		return p.parse(def["type"], space)
	}
	n := &node{base: base(b)}
	switch n.base {
	case tArray:
		n.item, def["items"], err = p.parse(def["items"], space)
	case tMap:
		n.item, def["values"], err = p.parse(def["values"], space)
	case tFixed, tEnum, tRecord:
		n.name = fullName(def, space)
		n.aliases = texts(def["aliases"])
		switch known := p.named[n.name]; {
		case n.name == "":
			return nil, nil, fmt.Errorf("a type of kind %s has no name", kind)
		case known != nil && p.library[n.name] != nil:
			p.inlined = true
			return known, n.name, nil
		case known != nil:
			return nil, nil, fmt.Errorf("%s is defined twice; after the first time, give only its name", n.name)
		}
		p.named[n.name] = n
		err = p.contents(n, def)
	}
	if err == nil {
		n.meaning, err = meaningOf(n, def)
	}
	return n, def, err
}

// contents reads what is particular to a named type.
func (p *parser) contents(n *node, def object) error {
	n.index = map[string]int{}
	switch n.base {
	case tFixed:
		n.size = count(def["size"])
		if n.size < 1 || n.size > record.MaxBytes {
			return fmt.Errorf("%v needs a size from 1 to %d", n, record.MaxBytes)
		}
	case tEnum:
		n.symbols = texts(def["symbols"])
		if len(n.symbols) == 0 || slices.Contains(n.symbols, "") {
			return fmt.Errorf("%v needs a list of symbols, each of them text that is not empty", n)
		}
		for i, symbol := range n.symbols {
			n.index[symbol] = i
		}
		if len(n.index) < len(n.symbols) {
			return fmt.Errorf("%v repeats a symbol", n)
		}
		if symbol, _ := def["default"].(string); slices.Contains(n.symbols, symbol) {
			n.fallback = symbol
		}
	default:
		return p.fields(n, def)
	}
	return nil
}

func (p *parser) fields(n *node, def object) (err error) {
	list, ok := def["fields"].([]any)
	if !ok {
		return fmt.Errorf("%v needs a list of fields", n)
	}
	p.records = append(p.records, n)
	for i, entry := range list {
		attributes, _ := entry.(object)
		f := field{aliases: texts(attributes["aliases"])}
		f.name, _ = attributes["name"].(string)
		if f.name == "" {
			return fmt.Errorf("field %d of %v has no name", i+1, n)
		}
		if _, repeated := n.index[f.name]; repeated {
			return fmt.Errorf("%v has the field %s twice", n, f.name)
		}
		f.node, attributes["type"], err = p.parse(attributes["type"], spaceOf(n.name))
		if err != nil {
			return fmt.Errorf("field %s: %w", f.name, err)
		}
		f.written, f.has = attributes["default"]
		n.fields = append(n.fields, f)
		n.index[f.name] = i
	}
	return nil
}

// texts returns the items of a list, with "" for any that is no text.
func texts(attribute any) []string {
	list, _ := attribute.([]any)
	all := make([]string, len(list))
	for i := range list {
		all[i], _ = list[i].(string)
	}
	return all
}
