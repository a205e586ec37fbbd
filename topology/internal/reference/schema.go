package reference

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/topology/internal/yaml"
)

type schema = map[string]any

// definitions are as lenient as the parser, which reads a scalar by its spelling whatever type YAML gives it, and
// takes null for an empty list or mapping. An editor must never mark a file that weir accepts.
func definitions() schema {
	expression := ref(spec.Expr)
	list := schema{"type": "array", "items": expression}
	named := schema{"type": []string{"object", "null"}, "additionalProperties": expression}
	return schema{
		id(spec.Text):        schema{"type": []string{"string", "number", "boolean"}},
		id(spec.Bool):        enum([]string{"true", "false"}),
		id(spec.Int):         schema{"type": []string{"integer", "string"}, "pattern": `^[-+]?[0-9]+$`},
		id(spec.Duration):    anyOf(schema{"const": 0}, schema{"type": "string", "pattern": `^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+)$`}),
		id(spec.Expr):        schema{"type": []string{"string", "number", "boolean", "null"}},
		id(spec.Exprs):       anyOf(expression, list),
		id(spec.NamedExprs):  named,
		id(spec.Names):       anyOf(expression, list),
		id(spec.Projections): anyOf(expression, list, named),
		id(spec.Any):         schema{},
	}
}

// Schema returns docs/topology.schema.json.
func Schema(kinds []step.Kind) ([]byte, error) {
	ofFile, ofStep := yaml.Options(kinds)
	root := mapping(ofFile)
	defs := definitions()
	defs["step"] = stepSchema(kinds, ofStep)
	maps.Copy(root, schema{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "$comment": "Generated: go test ./topology/internal/reference -update",
		"title": "weir topology", "$defs": defs,
	})
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(root); err != nil {
		return nil, fmt.Errorf("writing the schema: %w", err)
	}
	return out.Bytes(), nil
}

// stepSchema asks for exactly one kind, and lets a sibling stand only beside a kind that has it.
func stepSchema(kinds []step.Kind, options []spec.Option) schema {
	var choices []schema
	owners := map[string][]schema{}
	dependent := schema{}
	for _, k := range kinds {
		choices = append(choices, schema{"required": []string{k.Name}})
		for _, sibling := range k.Siblings {
			owners[sibling.Name] = append(owners[sibling.Name], schema{"required": []string{k.Name}})
			dependent[sibling.Name] = anyOf(owners[sibling.Name]...)
		}
	}
	s := mapping(options)
	s["type"] = "object"
	s["oneOf"] = choices
	s["dependentSchemas"] = dependent
	return s
}

func mapping(options []spec.Option) schema {
	properties := schema{}
	s := schema{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
	var required []string
	for _, o := range options {
		property := shape(o)
		property["description"] = o.Doc
		if o.Default != "" {
			property["default"] = typed(o.Default)
		}
		properties[o.Name] = property
		if o.Required {
			required = append(required, o.Name)
			s["type"] = "object"
			s["required"] = required
		}
	}
	return s
}

func shape(o spec.Option) schema {
	switch o.Type {
	case spec.Enum:
		return enum(o.Values)
	case spec.Keys:
		return mapping(o.Options)
	case spec.NamedKeys:
		return schema{"type": []string{"object", "null"}, "additionalProperties": mapping(o.Options)}
	case spec.ListOfKeys:
		items := ref("step")
		if o.Options != nil {
			items = mapping(o.Options)
		}
		return schema{"type": []string{"array", "null"}, "items": items}
	}
	return ref(o.Type)
}

// enum lists the values for an editor to offer, and also takes them in any letter case.
func enum(values []string) schema {
	var offered []any
	patterns := slices.Clone(values)
	for i, v := range values {
		offered = append(offered, typed(v))
		patterns[i] = ""
		for _, r := range v {
			patterns[i] += "[" + string(r) + strings.TrimPrefix(string(unicode.ToUpper(r)), string(r)) + "]"
		}
	}
	return anyOf(schema{"enum": offered}, schema{"type": "string", "pattern": "^(" + strings.Join(patterns, "|") + ")$"})
}

// typed returns a scalar with the type that YAML would give it.
func typed(text string) any {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return text
}

func anyOf(choices ...schema) schema { return schema{"anyOf": choices} }

func ref(t spec.Type) schema { return schema{"$ref": "#/$defs/" + id(t)} }

func id(t spec.Type) string { return strings.ReplaceAll(string(t), " ", "-") }
