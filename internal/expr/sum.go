package expr

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
)

// Mean returns the mean of count numbers, which is null for none. It is a decimal where their sum is, or else a float.
func Mean(sum *record.Sum, count int64, arena *record.Arena) (record.Value, error) {
	if count <= 0 {
		return record.Value{}, nil
	}
	if !sum.IsDecimal() {
		return sum.FloatMean(count)
	}
	dividend, err := sum.Total(arena)
	if err != nil {
		return record.Value{}, err
	}
	return divide(arena, dividend, record.OfInt(count))
}

// total adds up the elements of a list as the aggregate step adds up records: exactly, and without the nulls.
type total struct {
	sum, term record.Sum
	count     int64
}

func (t *total) add(v record.Value) error {
	if v.IsNull() {
		return nil
	}
	if !v.IsNumber() {
		return fmt.Errorf("cannot add up %s", aKind(v.Kind()))
	}
	if err := t.term.Set(v); err != nil {
		return err
	}
	t.sum.Add(&t.term)
	t.count++
	return nil
}

func (t *total) addAll(arena *record.Arena, list record.Value) error {
	for _, v := range elements(list, arena) {
		if err := t.add(v); err != nil {
			return err
		}
	}
	return nil
}

func (t *total) result(arena *record.Arena) (record.Value, error) {
	if t.count == 0 {
		return record.Value{}, nil
	}
	return t.sum.Total(arena)
}

func listSum(arena *record.Arena, args []record.Value) (record.Value, error) {
	var t total
	if err := t.addAll(arena, args[0]); err != nil {
		return record.Value{}, err
	}
	return t.result(arena)
}

func listAverage(arena *record.Arena, args []record.Value) (record.Value, error) {
	var t total
	if err := t.addAll(arena, args[0]); err != nil {
		return record.Value{}, err
	}
	return Mean(&t.sum, t.count, arena)
}

func sumLoop(l loop) (record.Value, error) {
	var t total
	if err := l.results(func(_ int, v record.Value) error { return t.add(v) }); err != nil {
		return record.Value{}, err
	}
	return t.result(l.r.Arena)
}
