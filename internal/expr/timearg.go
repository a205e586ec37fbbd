package expr

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/record"
)

// readTime returns the epoch milliseconds of a function's argument.
func readTime(v record.Value) (int64, error) { return readTimeIn(v, nil) }

// readTimeIn is readTime with a zone for text that has none.
func readTimeIn(v record.Value, zone *time.Location) (int64, error) {
	at, err := readInstant(v, zone)
	return at.Millis, err
}

func readInstant(v record.Value, zone *time.Location) (record.Instant, error) {
	reader := record.TimeReader{Small: v.IsNumber(), Zone: zone}
	at, err := reader.Read(v)
	if errors.Is(err, record.ErrNoUnit) {
		err = fmt.Errorf(`%w; say which, as in date_add("second", x, 0), date_add("millisecond", x, 0) or parse_time(string(x), "%%Y%%m%%d")`, err)
	}
	return at, err
}

// constantTime takes a number in the file for milliseconds if it is too small to show its unit, as in format_time(86400000).
func constantTime(c code) code {
	var reader record.TimeReader
	if _, err := reader.Read(c.value); errors.Is(err, record.ErrNoUnit) {
		return constantCode(c.value.AsMillis())
	}
	return c
}

// shifted returns n, the sum or difference of a and b, as declared milliseconds if just one of them is.
func shifted(a, b record.Value, n int64) record.Value {
	if a.IsMillis() != b.IsMillis() {
		return record.OfMillis(n)
	}
	return record.OfInt(n)
}

// Declared returns v, a value of the expression that has been read back from a group key, as declared milliseconds if
// the expression gives those. A key does not keep the declaration.
func (e *Expr) Declared(v record.Value) record.Value {
	if n := e.tree; n.isMeta("$time") || n.op == opCall && n.function.givesTime {
		return v.AsMillis()
	}
	return v
}
