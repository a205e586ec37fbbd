package expr

import (
	"fmt"
	"iter"
	"math"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/record"
)

func elements(list record.Value, arena *record.Arena) iter.Seq2[int, record.Value] {
	return func(yield func(int, record.Value) bool) {
		it := list.Elements()
		for i := 0; ; i++ {
			if v, ok := it.Next(arena); !ok || !yield(i, v) {
				return
			}
		}
	}
}

func members(object record.Value, arena *record.Arena) iter.Seq2[string, record.Value] {
	return func(yield func(string, record.Value) bool) {
		it := object.Members()
		for {
			if name, v, ok := it.Next(arena); !ok || !yield(name, v) {
				return
			}
		}
	}
}

// member is both v.name and v[key].
func member(arena *record.Arena, v, key record.Value) (record.Value, error) {
	if v.Kind() == record.Object && key.Kind() == record.Text {
		return v.Member(key.Text(), arena), nil
	}
	if v.IsNull() || key.IsNull() {
		return record.Value{}, nil
	}
	i, whole := wholeNumber(key)
	switch {
	case key.Kind() == record.Text:
		return record.Value{}, fmt.Errorf("cannot read the field %s of %s, only of an object", quoted(key.Text()), aKind(v.Kind()))
	case !whole || v.Kind() != record.List && v.Kind() != record.Text:
		return record.Value{}, fmt.Errorf("cannot index %s with %s", aKind(v.Kind()), aKind(key.Kind()))
	case i < 0:
		i += length(v)
	}
	if i < 0 || i >= int64(len(v.Text())) {
		return record.Value{}, nil
	}
	if v.Kind() == record.List {
		return v.Index(int(i), arena), nil
	}
	if s := codePoints(v.Text(), i, 1); s != "" {
		return record.OfText(s), nil
	}
	return record.Value{}, nil
}

func length(v record.Value) int64 {
	if v.Kind() == record.Text {
		return int64(utf8.RuneCountInString(v.Text()))
	}
	return int64(v.Len())
}

// byteOffset returns where the code point at place n starts, or the length of s if it has too few.
func byteOffset(s string, n int64) int {
	for i := range s {
		if n <= 0 {
			return i
		}
		n--
	}
	return len(s)
}

func codePoints(s string, from, count int64) string {
	s = s[byteOffset(s, from):]
	return s[:byteOffset(s, count)]
}

// openBounds holds, by operand, what a slice's bound is when left out.
var openBounds = [3]int64{1: 0, 2: math.MaxInt64}

func sliceCode(subject, from, to evalFunc) code {
	return code{eval: func(r *record.Record) (record.Value, error) {
		var operands [3]record.Value
		for i, eval := range [...]evalFunc{subject, from, to} {
			v, err := eval(r)
			if err != nil || v.IsNull() {
				return v, err
			}
			operands[i] = v
		}
		return slice(r.Arena, operands[0], operands[1], operands[2])
	}}
}

func slice(arena *record.Arena, v, from, to record.Value) (record.Value, error) {
	start, okStart := wholeNumber(from)
	end, okEnd := wholeNumber(to)
	if v.Kind() != record.Text && v.Kind() != record.List {
		return record.Value{}, fmt.Errorf("cannot slice %s, only text or a list", aKind(v.Kind()))
	}
	if !okStart || !okEnd {
		return record.Value{}, fmt.Errorf("the bounds of a slice are whole numbers, not %s and %s", from.Kind(), to.Kind())
	}
	if start < 0 {
		start = max(0, start+length(v))
	}
	if end < 0 {
		end = max(0, end+length(v))
	}
	if v.Kind() == record.Text {
		return record.OfText(codePoints(v.Text(), start, end-start)), nil
	}
	b := newList()
	defer b.release()
	for i, element := range elements(v, arena) {
		if int64(i) >= end {
			break
		}
		if int64(i) >= start {
			b.add(element)
		}
	}
	return b.finish(arena)
}
