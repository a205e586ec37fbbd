package expr

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
)

var jsonFunctions = []function{
	{name: "to_json", params: params(value("x")), run: toJSON,
		doc: "The value as compact JSON text."},
	{name: "from_json", params: params(text("text")), run: fromJSON,
		doc: "The parsed JSON text."},
	{name: "try_from_json", params: params(text("text")), run: orNull(fromJSON),
		doc: "The same, but null for text that is not JSON."},
	{name: "keys", params: params(objectParam), run: listOfFields(func(b *builder, f namedValue) { b.add(record.OfText(f.name)) }),
		doc: "The list of its names, in order."},
	{name: "values", params: params(objectParam), run: listOfFields(func(b *builder, f namedValue) { b.add(f.value) }),
		doc: "The list of its values, in order."},
	{name: "to_pairs", params: params(objectParam), run: listOfFields(func(b *builder, f namedValue) { b.addPair(record.OfText(f.name), f.value) }),
		doc: "The list of its `[name, value]` pairs."},
	{name: "from_pairs", params: params(listParam), run: fromPairs,
		doc: "The object made of `[name, value]` pairs. For duplicate names, the last wins."},
	{name: "merge", params: params(repeated(objectParam)), run: merge,
		doc: "One object with the fields of all. For duplicate names, the last wins."},
	{name: "pick", params: params(objectParam, named("names", listParam)), run: choosing(true),
		doc: "The object with only the fields in the list of names."},
	{name: "omit", params: params(objectParam, named("names", listParam)), run: choosing(false),
		doc: "The object without them."},
}

func toJSON(arena *record.Arena, args []record.Value) (record.Value, error) {
	if args[0].Kind() == record.Text {
		return keepText(arena, args[0].AppendJSON(arena.Buffer())), nil
	}
	return toText(arena, args)
}

func fromJSON(arena *record.Arena, args []record.Value) (record.Value, error) {
	return record.ParseJSON(args[0].Text(), arena)
}

// fieldsOf merges objects. It serves for one too, since JSON may repeat a name.
func fieldsOf(arena *record.Arena, objects []record.Value) *builder {
	b := newObject()
	for _, o := range objects {
		for name, v := range members(o, arena) {
			b.set(name, v)
		}
	}
	return b
}

func merge(arena *record.Arena, args []record.Value) (record.Value, error) {
	b := fieldsOf(arena, args)
	defer b.release()
	return b.finish(arena)
}

func listOfFields(add func(*builder, namedValue)) body {
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		from, b := fieldsOf(arena, args), newList()
		defer from.release()
		defer b.release()
		if from.full() {
			return record.Value{}, errTooLarge
		}
		for _, f := range from.fields {
			add(b, f)
		}
		return b.finish(arena)
	}
}

func fromPairs(arena *record.Arena, args []record.Value) (record.Value, error) {
	b := newObject()
	defer b.release()
	for i, pair := range elements(args[0], arena) {
		name := pair.Index(0, arena)
		if name.Kind() != record.Text || pair.Len() != 2 {
			return record.Value{}, fmt.Errorf("element %d is not a list of a name, as text, and a value", i)
		}
		b.set(name.Text(), pair.Index(1, arena))
	}
	return b.finish(arena)
}
