package debezium

import (
	"fmt"
	"strconv"
	"time"

	"github.com/weirstream/weir/internal/record"
)

var perSecond = [...]uint64{3: 1e3, 6: 1e6, 9: 1e9}

// temporal reads a date, a time or a timestamp as Avro's logical type of the same meaning is read.
func (c *converter) temporal(n int64, s *shape, a *record.Arena) error {
	switch {
	case s.form == date && n != int64(int32(n)):
		return fmt.Errorf("the schema has a date, and %d is out of range for a count of days", n)
	case s.form == date:
		c.out = append(appendDate(append(c.out, '"'), n), '"')
	case s.form == timeOfDay:
		c.out = append(appendClock(append(c.out, '"'), n, s.digits), '"')
	case s.digits == 3:
		c.out = record.OfMillis(n).AppendTyped(c.out)
	default:
		var room [20]byte
		milliseconds := appendPointed(a.Buffer(), strconv.AppendInt(room[:0], n, 10), s.digits-3)
		c.out = record.OfDecimal(record.String(milliseconds)).AsMillis().AppendTyped(c.out)
	}
	return nil
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*24*60*60, 0).UTC().Date()
	if year < 0 {
		dst = append(dst, '-')
		year = -year
	} else if year == 0 || year > 9999 {
		dst = append(dst, '+')
	}
	dst = append(appendPadded(dst, uint64(year), 4), '-')
	dst = append(appendPadded(dst, uint64(month), 2), '-')
	return appendPadded(dst, uint64(day), 2)
}

// appendClock allows for MySQL's times, which may be negative or pass 24 hours.
func appendClock(dst []byte, n int64, digits int) []byte {
	size := uint64(n)
	if n < 0 {
		dst = append(dst, '-')
		size = -size
	}
	seconds := size / perSecond[digits]
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	dst = append(appendPadded(dst, seconds%60, 2), '.')
	return appendPadded(dst, size%perSecond[digits], digits)
}

func appendPadded(dst []byte, n uint64, width int) []byte {
	var room [20]byte
	digits := strconv.AppendUint(room[:0], n, 10)
	return append(appendZeros(dst, width-len(digits)), digits...)
}
