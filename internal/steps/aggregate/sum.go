package aggregate

import (
	"fmt"
	"math"
	"strconv"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
)

func addNumber(c *accumulator, args *[2]record.Value, _ []byte) error {
	switch v := args[0]; v.Kind() {
	case record.Int:
		c.sum.SetInt(v.Int())
	case record.Float, record.Decimal:
		if err := c.sum.Set(v); err != nil {
			return err
		}
	default:
		return fmt.Errorf("needs a number, not %v", v.Kind())
	}
	c.count = 1
	return nil
}

func mergeSums(into, from *accumulator) {
	into.sum.Add(&from.sum)
	into.count += from.count
	into.has |= from.has & invalid
}

func sumResult(c *accumulator, arena *record.Arena) (record.Value, error) {
	switch {
	case c.has&invalid != 0:
		return record.Value{}, record.ErrSumRange
	case c.count == 0:
		return record.Value{}, nil
	}
	return c.sum.Total(arena)
}

func averageResult(c *accumulator, arena *record.Arena) (record.Value, error) {
	if c.has&invalid != 0 {
		return record.Value{}, record.ErrSumRange
	}
	return expr.Mean(&c.sum, c.count, arena)
}

// addOldDecimal takes the sum of the decimals that version 1 of an accumulator held as its kept value.
func (c *accumulator) addOldDecimal() {
	c.has &^= hasKept
	c.addOld(c.kept.value)
}

// addOldFloat takes the sum of the floats that version 1 of an accumulator held. Each addition has rounded it, so where a
// number of 15 digits lies within that error, it is taken for the true sum: 0.3 for 0.30000000000000004.
func (c *accumulator) addOldFloat(f float64) {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		c.has |= invalid
		return
	}
	short, err := strconv.ParseFloat(strconv.FormatFloat(f, 'e', 14, 64), 64)
	lastPlace := math.Abs(f - math.Nextafter(f, 0))
	if err == nil && c.count > 1 && math.Abs(short-f) <= float64(c.count)*lastPlace {
		f = short
	}
	c.addOld(record.OfFloat(f))
}

func (c *accumulator) addOld(v record.Value) {
	var term record.Sum
	if !v.IsNumber() || term.Set(v) != nil {
		c.has |= invalid
		return
	}
	c.sum.Add(&term)
}
