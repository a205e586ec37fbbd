package expr

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/record"
)

var listFunctions = []function{
	{name: "join", params: params(listParam, optional(text("separator"))), run: joinElements,
		doc: "The elements as text, with `separator` between. Nulls are skipped."},
	{name: "reverse", params: params(textOrList("x")), run: reverse,
		doc: "A list, or the code points of text, backwards."},
	{name: "sort", params: params(listParam, optional(text("order"))), prepare: prepareSort,
		doc: "The list in order, `\"asc\"` (the default) or `\"desc\"`, with nulls last."},
	{name: "distinct", params: params(listParam), run: union,
		doc: "The list without duplicates, keeping the first of each."},
	{name: "flatten", params: params(listParam), run: flatten,
		doc: "The list with each list in it replaced by its elements, one level deep."},
	{name: "zip", params: params(named("a", listParam), named("b", listParam)), run: zip,
		doc: "The list of pairs `[a[i], b[i]]`. The shorter list is padded with nulls."},
	{name: "list_union", params: params(repeated(listParam)), run: union,
		doc: "The elements of all the lists. This and the next two give each element once, in order of first appearance."},
	{name: "list_intersect", params: params(named("a", listParam), named("b", listParam)), run: sifting(true),
		doc: "The elements of `a` that are in `b`."},
	{name: "list_except", params: params(named("a", listParam), named("b", listParam)), run: sifting(false),
		doc: "The elements of `a` that are not in `b`."},
	{name: "list_sum", params: params(listParam), run: listSum,
		doc: "The exact sum of the elements, as the aggregate `sum` gives it. This and the next three skip nulls, and give null if nothing is left."},
	{name: "list_avg", params: params(listParam), run: listAverage,
		doc: "Their mean."},
	{name: "list_min", params: params(listParam), run: listExtreme(-1),
		doc: "The least of them."},
	{name: "list_max", params: params(listParam), run: listExtreme(1),
		doc: "The greatest of them."},
}

func joinElements(arena *record.Arena, args []record.Value) (record.Value, error) {
	b, between := newText(), ""
	defer b.release()
	for _, v := range elements(args[0], arena) {
		if !v.IsNull() {
			b.write(between)
			b.add(v)
			between = textOr(args, 1, "")
		}
	}
	return b.finish(arena)
}

func joinLists(arena *record.Arena, lists []record.Value) (record.Value, error) {
	b := newList()
	defer b.release()
	for _, l := range lists {
		b.addAll(l, arena)
	}
	return b.finish(arena)
}

func (b *builder) addAll(list record.Value, arena *record.Arena) {
	for _, v := range elements(list, arena) {
		b.add(v)
	}
}

func flatten(arena *record.Arena, args []record.Value) (record.Value, error) {
	b := newList()
	defer b.release()
	for _, v := range elements(args[0], arena) {
		if v.Kind() == record.List {
			b.addAll(v, arena)
		} else {
			b.add(v)
		}
	}
	return b.finish(arena)
}

// keyed is an element and what it is sorted by.
type keyed struct{ element, key record.Value }

func keyedElements(arena *record.Arena, list record.Value) ([]keyed, error) {
	n := list.Len()
	if n > maxItems {
		return nil, fmt.Errorf("the list has %w", errTooMany)
	}
	items := make([]keyed, 0, n)
	for _, v := range elements(list, arena) {
		items = append(items, keyed{v, v})
	}
	return items, nil
}

func listOf(arena *record.Arena, items []keyed) (record.Value, error) {
	b := newList()
	defer b.release()
	for _, item := range items {
		b.add(item.element)
	}
	return b.finish(arena)
}

func reverse(arena *record.Arena, args []record.Value) (record.Value, error) {
	if args[0].Kind() == record.Text {
		b := arena.Buffer()
		for s := args[0].Text(); s != ""; {
			_, size := utf8.DecodeLastRuneInString(s)
			b, s = append(b, s[len(s)-size:]...), s[:len(s)-size]
		}
		return keepText(arena, b), nil
	}
	items, err := keyedElements(arena, args[0])
	if err != nil {
		return record.Value{}, err
	}
	slices.Reverse(items)
	return listOf(arena, items)
}

func readDirection(order string) (int, error) {
	switch order {
	case "asc":
		return 1, nil
	case "desc":
		return -1, nil
	}
	return 0, fmt.Errorf(`the order is "asc" or "desc", not %s`, quoted(order))
}

func prepareSort(known []code) (body, error) {
	order, err := newSetting(known, 1, "asc", readDirection)
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		direction, err := order.get(args)
		if err != nil {
			return record.Value{}, err
		}
		items, err := keyedElements(arena, args[0])
		if err != nil {
			return record.Value{}, err
		}
		return sorted(arena, items, direction)
	}, err
}

func sorted(arena *record.Arena, items []keyed, direction int) (record.Value, error) {
	var failure error
	slices.SortStableFunc(items, func(a, b keyed) int {
		if a.key.IsNull() || b.key.IsNull() {
			return int(truthOf(a.key.IsNull())) - int(truthOf(b.key.IsNull()))
		}
		if failure != nil {
			return 0
		}
		var order int
		order, failure = record.Compare(a.key, b.key)
		return order * direction
	})
	if failure != nil {
		return record.Value{}, failure
	}
	return listOf(arena, items)
}

func listExtreme(direction int) body {
	return func(arena *record.Arena, args []record.Value) (best record.Value, err error) {
		for _, v := range elements(args[0], arena) {
			if best.IsNull() {
				best = v
			} else if !v.IsNull() {
				if best, err = further(direction, best, v); err != nil {
					break
				}
			}
		}
		return best, err
	}
}
