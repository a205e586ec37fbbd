package refmodel

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A value is nil, a bool, a float64, a string, a []any or an object. The numbers that are generated stay small
// multiples of a power of two, so a float holds each sum exactly, in any order of adding.

type field struct {
	name  string
	value any
}

// object keeps its fields in order, and is never changed.
type object []field

func (o object) get(name string) any {
	for _, f := range o {
		if f.name == name {
			return f.value
		}
	}
	return nil
}

func (o object) values() []any { return each(o, func(f field) any { return f.value }) }

func (o object) with(name string, value any) object {
	o = slices.Clone(o)
	if at := slices.IndexFunc(o, func(f field) bool { return f.name == name }); at >= 0 {
		o[at].value = value
		return o
	}
	return append(o, field{name, value})
}

// formatValue gives JSON in which equal values are equal text: 7.0 is 7.
func formatValue(v any) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return "null"
	case float64:
		if v == 0 {
			return "0" // of either sign
		}
		return strconv.FormatFloat(v, 'f', -1, 64)
	case string:
		return strconv.Quote(v)
	case []any:
		for _, element := range v {
			parts = append(parts, formatValue(element))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case object:
		for _, f := range v {
			parts = append(parts, formatValue(f.name)+":"+formatValue(f.value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return fmt.Sprint(v)
}

// identity is the same for values that are equal: it spells 7 and "7" alike.
func identity(v any) string { return formatValue(untyped(v)) }

// untyped replaces, at any depth, text that spells a number or a boolean just as a key would with that value.
func untyped(v any) any {
	switch v := v.(type) {
	case string:
		var parsed any
		if json.Unmarshal([]byte(v), &parsed) == nil && rank(parsed) != 0 && formatValue(parsed) == v && v[0] != '"' {
			return parsed
		}
	case []any:
		return each(v, untyped)
	case object:
		return object(each(v, func(f field) field { return field{f.name, untyped(f.value)} }))
	}
	return v
}

// keyOf returns the Kafka key for a value.
func keyOf(v any) []byte {
	switch v := v.(type) {
	case nil:
		return nil
	case string:
		return []byte(v)
	}
	return []byte(formatValue(v))
}

var errNoObject = errors.New("not a JSON object")

func parseObject(text []byte) (object, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if open, _ := decoder.Token(); !json.Valid(text) || open != json.Delim('{') {
		return nil, errNoObject
	}
	o := object{}
	for decoder.More() {
		name, err := decoder.Token()
		var raw json.RawMessage
		err = errors.Join(err, decoder.Decode(&raw))
		if err != nil {
			return nil, err
		}
		var value any
		if raw[0] == '{' { // a map would lose the order. No list holds an object.
			value, err = parseObject(raw)
		} else {
			err = json.Unmarshal(raw, &value)
		}
		if err != nil {
			return nil, err
		}
		o = append(o, field{name.(string), value})
	}
	return o, nil
}

var errKind = errors.New("a value of the wrong kind")

func compare(a, b any) (int, error) {
	if rank(a) != rank(b) {
		return 0, errKind
	}
	return order(a, b), nil
}

// order ranks scalars of any kind, as groups are ranked.
func order(a, b any) int {
	x, _ := a.(float64)
	y, _ := b.(float64)
	s, _ := a.(string)
	t, _ := b.(string)
	return cmp.Or(rank(a)-rank(b), cmp.Compare(x, y), cmp.Compare(s, t))
}

func rank(v any) int {
	switch v := v.(type) {
	case bool:
		if v {
			return 2
		}
		return 1
	case float64:
		return 3
	case string:
		return 4
	}
	return 0
}
