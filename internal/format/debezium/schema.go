package debezium

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// form is what has to be done to a value.
type form uint8

const (
	structure form = iota
	array
	mapping
	decimal
	variableDecimal
	date
	timeOfDay
	timestamp
)

// shape is a compiled Connect schema. It is nil where nothing in the value has to change.
type shape struct {
	form form
	// digits is a decimal's scale, or how many digits of a second a time or a timestamp counts.
	digits int

	fields []field        // of a structure
	places map[string]int // in fields, for a payload that is not in the schema's order
	keys   *shape         // of a mapping
	items  *shape         // of an array or a mapping
}

type field struct {
	name  string
	shape *shape
}

// named has the types that are known by their name alone.
var named = map[string]*shape{
	"io.debezium.data.VariableScaleDecimal":   {form: variableDecimal},
	"io.debezium.time.Date":                   {form: date},
	"org.apache.kafka.connect.data.Date":      {form: date},
	"io.debezium.time.Time":                   {form: timeOfDay, digits: 3},
	"org.apache.kafka.connect.data.Time":      {form: timeOfDay, digits: 3},
	"io.debezium.time.MicroTime":              {form: timeOfDay, digits: 6},
	"io.debezium.time.NanoTime":               {form: timeOfDay, digits: 9},
	"io.debezium.time.Timestamp":              {form: timestamp, digits: 3},
	"org.apache.kafka.connect.data.Timestamp": {form: timestamp, digits: 3},
	"io.debezium.time.MicroTimestamp":         {form: timestamp, digits: 6},
	"io.debezium.time.NanoTimestamp":          {form: timestamp, digits: 9},
}

// maxNesting bounds a schema's depth, and with it how often a byte of the schema or of a row is walked.
const maxNesting = 64

func compile(schema record.Value, depth int, a *record.Arena) (*shape, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("its types are nested more than %d deep", maxNesting)
	}
	name := schema.Member("name", a).Text()
	if name == "org.apache.kafka.connect.data.Decimal" {
		text := schema.Member("parameters", a).Member("scale", a).AppendText(nil)
		scale, err := strconv.Atoi(string(text))
		if err != nil || scale < -maxScale || scale > maxScale {
			return nil, fmt.Errorf("a decimal has the scale %.20s, and needs a whole number within ±%d", text, maxScale)
		}
		return &shape{form: decimal, digits: scale}, nil
	}
	if s := named[name]; s != nil {
		return s, nil
	}
	switch schema.Member("type", a).Text() {
	case "struct":
		return compileStruct(schema.Member("fields", a), depth, a)
	case "array":
		items, err := compile(schema.Member("items", a), depth+1, a)
		if items == nil {
			return nil, err
		}
		return &shape{form: array, items: items}, nil
	case "map":
		keys, err := compile(schema.Member("keys", a), depth+1, a)
		if err != nil {
			return nil, err
		}
		items, err := compile(schema.Member("values", a), depth+1, a)
		if err != nil || keys == nil && items == nil {
			return nil, err
		}
		return &shape{form: mapping, keys: keys, items: items}, nil
	}
	return nil, nil
}

func compileStruct(fields record.Value, depth int, a *record.Arena) (*shape, error) {
	s := &shape{form: structure, places: map[string]int{}}
	changes := false
	for list := fields.Elements(); ; {
		schema, ok := list.Next(a)
		if !ok {
			break
		}
		inner, err := compile(schema, depth+1, a)
		if err != nil {
			return nil, err
		}
		name := strings.Clone(schema.Member("field", a).Text())
		s.places[name] = len(s.fields)
		s.fields = append(s.fields, field{name, inner})
		changes = changes || inner != nil
	}
	if !changes {
		return nil, nil
	}
	return s, nil
}

// field is for the few members of an event; a row's columns go through fieldAt.
func (s *shape) field(name string) *shape {
	if s != nil {
		for _, f := range s.fields {
			if f.name == name {
				return f.shape
			}
		}
	}
	return nil
}

// fieldAt returns the shape of a member that is expected at place i.
func (s *shape) fieldAt(i int, name string) *shape {
	if i < len(s.fields) && s.fields[i].name == name {
		return s.fields[i].shape
	}
	if i, ok := s.places[name]; ok {
		return s.fields[i].shape
	}
	return nil
}

// schemas keeps the last few that were compiled: a topic has one at a time, or one for each table routed into it.
type schemas struct {
	known [8]struct {
		text  string
		shape *shape
	}
	oldest int
}

func (c *schemas) shapeOf(schema record.Value, a *record.Arena) (*shape, error) {
	if schema.IsNull() {
		return nil, nil
	}
	for i := range c.known {
		if c.known[i].text == schema.Text() {
			return c.known[i].shape, nil
		}
	}
	s, err := compile(schema, 0, a)
	if err != nil {
		return nil, fmt.Errorf("reading the schema in the Debezium wrapper: %w", err)
	}
	c.known[c.oldest].text = strings.Clone(schema.Text())
	c.known[c.oldest].shape = s
	c.oldest = (c.oldest + 1) % len(c.known)
	return s, nil
}
