package avro

import "strings"

func qualify(name, space string) string {
	if space == "" || name == "" || strings.Contains(name, ".") {
		return name
	}
	return space + "." + name
}

func spaceOf(full string) string { return full[:max(strings.LastIndexByte(full, '.'), 0)] }

func shortName(full string) string { return full[strings.LastIndexByte(full, '.')+1:] }

func fullName(def object, space string) string {
	name, _ := def["name"].(string)
	if own, ok := def["namespace"].(string); ok {
		space = own
	}
	return qualify(name, space)
}

// collect puts the named types of a reference in the library. Each is given its namespace, so that it means the same
// wherever it is put.
func (p *parser) collect(tree any, space string) {
	switch t := tree.(type) {
	case []any:
		for _, branch := range t {
			p.collect(branch, space)
		}
	case object:
		switch t["type"] {
		case "record", "error", "enum", "fixed":
			name := fullName(t, space)
			space = spaceOf(name)
			t["namespace"], p.library[name] = space, t
		}
		for _, attribute := range []string{"type", "items", "values", "fields"} {
			p.collect(t[attribute], space)
		}
	}
}
