package aggregate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// function is one aggregate function. It is never given a null argument: such a record is skipped.
type function struct {
	usage       string
	least, most int // arguments
	// ordered says that add needs the record's place in event-time order.
	ordered bool
	// items says that the values are kept beside the accumulator, an entry each, since there is no bound on their number.
	items itemKind
	// sums says that the accumulator adds up its values.
	sums bool

	add    func(c *accumulator, args *[2]record.Value, order []byte) error
	merge  func(into, from *accumulator)
	result func(c *accumulator, arena *record.Arena) (record.Value, error)

	retracting retractingForm
}

type itemKind uint8

const (
	noItems       itemKind = iota
	distinctItems          // keyed by value; the accumulator counts them
	orderedItems           // keyed by event-time order; the result lists them
)

var functions = map[string]*function{
	"count": {
		usage: "count() or count(x)", most: 1, add: addOne, merge: mergeCounts, result: countResult,
		retracting: countForm,
	},
	"count_if": {
		usage: "count_if(condition)", least: 1, most: 1, add: addIf, merge: mergeCounts, result: countResult,
		retracting: countForm,
	},
	"count_distinct": {
		usage: "count_distinct(x)", least: 1, most: 1, items: distinctItems, merge: mergeCounts, result: countResult,
		retracting: distinctForm,
	},
	"collect": {
		usage: "collect(x)", least: 1, most: 1, ordered: true, items: orderedItems, merge: mergeCounts,
		retracting: listForm,
	},
	"sum": {
		usage: "sum(x)", least: 1, most: 1, sums: true, add: addNumber, merge: mergeSums, result: sumResult,
		retracting: sumForm,
	},
	"avg": {
		usage: "avg(x)", least: 1, most: 1, sums: true, add: addNumber, merge: mergeSums, result: averageResult,
		retracting: sumForm,
	},
	"min": {
		usage: "min(x)", least: 1, most: 1, add: addRanked(0), merge: choose(byValue, -1), result: chosenResult,
		retracting: chosenForm(itemByValue(-1), true),
	},
	"max": {
		usage: "max(x)", least: 1, most: 1, add: addRanked(0), merge: choose(byValue, +1), result: chosenResult,
		retracting: chosenForm(itemByValue(+1), true),
	},
	"first": {
		usage: "first(x)", least: 1, most: 1, ordered: true, add: addValue, merge: choose(byOrder, -1), result: chosenResult,
		retracting: chosenForm(itemByOrder(-1), false),
	},
	"last": {
		usage: "last(x)", least: 1, most: 1, ordered: true, add: addValue, merge: choose(byOrder, +1), result: chosenResult,
		retracting: chosenForm(itemByOrder(+1), false),
	},
	"min_by": {
		usage: "min_by(x, key)", least: 2, most: 2, ordered: true, add: addRanked(1), merge: choose(byKey, -1), result: chosenResult,
		retracting: chosenForm(itemByKey(-1), true),
	},
	"max_by": {
		usage: "max_by(x, key)", least: 2, most: 2, ordered: true, add: addRanked(1), merge: choose(byKey, +1), result: chosenResult,
		retracting: chosenForm(itemByKey(+1), true),
	},
}

func addOne(c *accumulator, _ *[2]record.Value, _ []byte) error {
	c.count = 1
	return nil
}

func addIf(c *accumulator, args *[2]record.Value, _ []byte) error {
	if args[0].Kind() != record.Bool {
		return fmt.Errorf("needs a boolean, not %v", args[0].Kind())
	}
	if args[0].Bool() {
		c.count = 1
	}
	return nil
}

func mergeCounts(into, from *accumulator) { into.count += from.count }

func countResult(c *accumulator, _ *record.Arena) (record.Value, error) {
	return record.OfInt(c.count), nil
}

func addValue(c *accumulator, args *[2]record.Value, order []byte) error {
	c.refer(args[0], args[1], order)
	return nil
}

// addRanked is addValue where one argument is going to be compared.
func addRanked(ranked int) func(*accumulator, *[2]record.Value, []byte) error {
	return func(c *accumulator, args *[2]record.Value, order []byte) error {
		if kind := args[ranked].Kind(); kind == record.List || kind == record.Object {
			return fmt.Errorf("needs a number, text or boolean to compare, not %v", kind)
		}
		return addValue(c, args, order)
	}
}

// ranking compares two kept values. Where they rank alike, tie is negative if a is to be preferred.
type ranking func(a, b *kept) (rank, tie int, err error)

// byValue prefers, of 4 and 4.0, the integer, so that the choice does not depend on which came first.
func byValue(a, b *kept) (rank, tie int, err error) {
	if a.value.Kind() == record.Int && b.value.Kind() == record.Int && a.value.Int() != b.value.Int() {
		return cmp.Compare(a.value.Int(), b.value.Int()), 0, nil
	}
	rank, err = record.Compare(a.value, b.value)
	if rank == 0 {
		tie = cmp.Or(cmp.Compare(a.value.Kind(), b.value.Kind()), strings.Compare(a.value.Text(), b.value.Text()))
	}
	return rank, tie, err
}

func byKey(a, b *kept) (rank, tie int, err error) {
	rank, err = record.Compare(a.by, b.by)
	if rank == 0 {
		tie = bytes.Compare(a.order, b.order)
	}
	return rank, tie, err
}

func byOrder(a, b *kept) (rank, tie int, err error) { return bytes.Compare(a.order, b.order), 0, nil }

// choose returns the merge that keeps the lowest by a ranking, or with a positive sign the highest.
func choose(compare ranking, sign int) func(into, from *accumulator) {
	return func(into, from *accumulator) {
		into.has |= from.has & invalid
		if from.has&hasKept == 0 {
			return
		}
		if into.has&hasKept != 0 {
			rank, tie, err := compare(from.kept, into.kept)
			if err != nil {
				into.has |= invalid
			}
			if err != nil || rank*sign < 0 || rank == 0 && tie >= 0 {
				return
			}
		}
		into.keep(from.kept.value, from.kept.by, from.kept.order)
	}
}

var errMixed = errors.New("cannot compare values of different types, such as text and numbers; convert them to one")

func chosenResult(c *accumulator, _ *record.Arena) (record.Value, error) {
	switch {
	case c.has&invalid != 0:
		return record.Value{}, errMixed
	case c.has&hasKept != 0:
		return c.kept.value, nil
	}
	return record.Value{}, nil
}
