package use

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/spec"
)

// filler sets a zero value to what the file says. It builds lists and maps anew each time, so that no two tasks share
// any, and it no longer needs the file.
type filler func(reflect.Value) error

func leaveZero(reflect.Value) error { return nil }

func constant[T any](value T) filler {
	return func(v reflect.Value) error {
		v.Set(reflect.ValueOf(value).Convert(v.Type()))
		return nil
	}
}

// readValue reads n as a t, and reports what is wrong through the node.
func readValue(n spec.Node, t reflect.Type) filler {
	switch {
	case !n.Exists():
		return leaveZero
	case t == reflect.TypeFor[time.Duration]():
		d, _ := spec.ReadDuration(n)
		return constant(d)
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return readText(n, t)
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		s, _ := spec.ReadText(n)
		return constant(s)
	case t.Kind() == reflect.Bool:
		b, _ := spec.ReadBool(n)
		return constant(b)
	case zero.CanInt():
		most := math.MaxInt64 >> (64 - t.Bits())
		i, _ := spec.ReadInt(n, -most-1, most)
		return constant(i)
	case zero.CanUint():
		return readUint(n, t)
	case zero.CanFloat():
		return readFloat(n, t)
	case t.Kind() == reflect.Pointer:
		return readPointer(n, t)
	case t.Kind() == reflect.Slice:
		return readList(n, t)
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		return readMap(n, t)
	case t.Kind() == reflect.Struct:
		return readStruct(n, t)
	}
	n.Errorf("a parameter cannot be read into a Go %s; in the operator, give it a type that docs/operators.md lists", t)
	return leaveZero
}

func readText(n spec.Node, t reflect.Type) filler {
	s, ok := spec.ReadText(n)
	if !ok {
		return leaveZero
	}
	fill := func(v reflect.Value) error {
		return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(s))
	}
	if err := fill(reflect.New(t).Elem()); err != nil {
		n.Errorf("%v; write a valid %s", err, t)
	}
	return fill
}

func readUint(n spec.Node, t reflect.Type) filler {
	want := fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-t.Bits()))
	s, ok := spec.ReadScalar(n, want)
	u, err := strconv.ParseUint(s, 10, t.Bits())
	if ok && err != nil {
		n.Errorf("%.60q does not fit here; write %s", s, want)
	}
	return constant(u)
}

func readFloat(n spec.Node, t reflect.Type) filler {
	s, ok := spec.ReadScalar(n, "a number")
	f, err := strconv.ParseFloat(s, t.Bits())
	if ok && (err != nil || math.IsNaN(f) || math.IsInf(f, 0)) {
		n.Errorf("%.60q does not fit here; write a number", s)
	}
	return constant(f)
}

func readPointer(n spec.Node, t reflect.Type) filler {
	fill := readValue(n, t.Elem())
	return func(v reflect.Value) error {
		v.Set(reflect.New(t.Elem()))
		return fill(v.Elem())
	}
}

func readList(n spec.Node, t reflect.Type) filler {
	var items []filler
	for _, item := range n.List("a list") {
		items = append(items, readValue(item, t.Elem()))
	}
	return func(v reflect.Value) error {
		v.Set(reflect.MakeSlice(t, len(items), len(items)))
		for i, fill := range items {
			if err := fill(v.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}
}

func readMap(n spec.Node, t reflect.Type) filler {
	entries := map[string]filler{}
	for _, p := range n.Pairs("a mapping") {
		entries[p.Name] = readValue(p.Value, t.Elem())
	}
	return func(v reflect.Value) error {
		v.Set(reflect.MakeMap(t))
		for name, fill := range entries {
			element := reflect.New(t.Elem()).Elem()
			if err := fill(element); err != nil {
				return err
			}
			v.SetMapIndex(reflect.ValueOf(name).Convert(t.Key()), element)
		}
		return nil
	}
}

func readStruct(n spec.Node, t reflect.Type) filler {
	var options []spec.Option
	var fields []reflect.StructField
	for field := range t.Fields() {
		if name := keyOf(field); field.IsExported() && name != "-" {
			options = append(options, spec.Option{Name: name})
			fields = append(fields, field)
		}
	}
	if len(fields) == 0 {
		if !n.IsEmpty() {
			n.Errorf("the operator takes no parameters here; remove them")
		}
		return leaveZero
	}
	m := n.Mapping(options)
	fillers := make([]filler, len(fields))
	for i, field := range fields {
		fillers[i] = readValue(m.Get(options[i].Name), field.Type)
	}
	return func(v reflect.Value) error {
		for i, fill := range fillers {
			if err := fill(v.FieldByIndex(fields[i].Index)); err != nil {
				return err
			}
		}
		return nil
	}
}

var (
	afterWord    = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})`)
	afterAcronym = regexp.MustCompile(`(\p{Lu})(\p{Lu}\p{Ll}{2})`) // two small letters, so that IDs stays one word
)

func keyOf(field reflect.StructField) string {
	if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" {
		return name
	}
	return strings.ToLower(afterAcronym.ReplaceAllString(afterWord.ReplaceAllString(field.Name, "${1}_$2"), "${1}_$2"))
}
