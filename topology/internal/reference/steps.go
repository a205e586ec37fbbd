// Package reference writes the manual's page on steps and the JSON Schema of a topology file, from the declarations
// that the parser goes by. Its test keeps the copies in docs up to date. It is pure, and imports parse, step and spec.
package reference

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

const preface = `# Steps

<!-- Generated: go test ./topology/internal/reference -update -->

A step is one of these kinds. [The topology file](topology.md#steps) describes the keys that all steps share, and [Limits](limits.md#records-and-steps) the
maximum sizes of records and keys.

| Kind | What it does |
|---|---|
`

// shapes says what may be written for each type. That of an Enum is its values.
var shapes = map[spec.Type]string{
	spec.Text:        "text",
	spec.Bool:        "`true` or `false`",
	spec.Int:         "an integer",
	spec.Duration:    "a duration",
	spec.Expr:        "an expression",
	spec.Exprs:       "an expression, or a list of them",
	spec.NamedExprs:  "`{name: EXPRESSION}`",
	spec.Names:       "a name, or a list of them",
	spec.Projections: "a field, a list of fields, or `{name: EXPRESSION}`",
	spec.Keys:        "a mapping",
	spec.NamedKeys:   "mappings, by name",
	spec.ListOfKeys:  "a list",
	spec.Any:         "any YAML",
}

// Steps returns docs/steps.md.
func Steps(kinds []step.Kind) []byte {
	page := []byte(strings.ReplaceAll(preface, "~", "`"))
	for _, k := range kinds {
		page = fmt.Appendf(page, "| [`%s`](#%[1]s) | %s |\n", k.Name, cell(k.Doc))
	}
	for _, k := range kinds {
		page = fmt.Appendf(page, "\n## %s\n\n%s%s.", k.Name, strings.ToUpper(k.Doc[:1]), k.Doc[1:])
		if k.Type != spec.Keys && k.Type != spec.Any {
			page = fmt.Appendf(page, " It takes %s.", shapes[k.Type])
		}
		page = fmt.Appendf(page, "\n\n```yaml\n%s\n```\n", strings.TrimSpace(k.Example))
		if options := slices.Concat(k.Options, k.Siblings); len(options) > 0 {
			page = appendRows(append(page, "\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n"...), "", options)
		}
		page = fmt.Appendf(page, "\n%s\n", strings.TrimSpace(k.Notes))
	}
	return page
}

func appendRows(page []byte, prefix string, options []spec.Option) []byte {
	for _, o := range options {
		shape := shapes[o.Type]
		fallback := ""
		if o.Type == spec.Enum {
			shape = "`" + strings.Join(o.Values, "`, `") + "`"
		}
		if o.Required {
			fallback = "required"
		} else if o.Default != "" {
			fallback = "`" + o.Default + "`"
		}
		page = fmt.Appendf(page, "| `%s%s` | %s | %s | %s |\n", prefix, o.Name, shape, fallback, cell(o.Doc))
		if o.Type == spec.ListOfKeys {
			page = appendRows(page, prefix+o.Name+"[].", o.Options)
		} else {
			page = appendRows(page, prefix+o.Name+".", o.Options)
		}
	}
	return page
}

func cell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }
