package expr

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/record"
)

func isoYear(t time.Time) int { year, _ := t.ISOWeek(); return year }

func millisecond(t time.Time) int { return t.Nanosecond() / 1e6 }

func daysInMonth(t time.Time) int {
	return time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

func utcOffset(t time.Time) int { _, seconds := t.Zone(); return seconds * 1000 }

func timeBucket(arena *record.Arena, args []record.Value) (width record.Value, err error) {
	if width = args[0]; width.Kind() == record.Text {
		if width, err = duration(arena, args); err != nil {
			return width, err
		}
	}
	if width.Int() <= 0 {
		return record.Value{}, errors.New("the width must be above zero")
	}
	ms, err := readTime(args[1])
	if err != nil {
		return record.Value{}, err
	}
	start := ms - ms%width.Int()
	if start > ms {
		start -= width.Int()
	}
	return ofTime(time.UnixMilli(start))
}

// timeParts are the arguments of make_time, with their ranges.
var timeParts = [...]struct {
	name        string
	least, most int64
}{{"year", 1, 9999}, {"month", 1, 12}, {"day", 1, 31}, {"hour", 0, 23}, {"minute", 0, 59}, {"second", 0, 59}}

func prepareMakeTime(known []code) (body, error) {
	zone, err := newSetting(known, len(timeParts), "UTC", record.Zone)
	return func(_ *record.Arena, args []record.Value) (record.Value, error) {
		var at [len(timeParts)]int
		for i, part := range timeParts {
			n := intOr(args, i, 0)
			if n < part.least || n > part.most {
				return record.Value{}, fmt.Errorf("the %s is %d to %d, not %d", part.name, part.least, part.most, n)
			}
			at[i] = int(n)
		}
		month := time.Month(at[1])
		if at[2] > daysInMonth(time.Date(at[0], month, 1, 0, 0, 0, 0, time.UTC)) {
			return record.Value{}, fmt.Errorf("month %d of %d has no day %d", month, at[0], at[2])
		}
		location, err := zone.get(args)
		if err != nil {
			return record.Value{}, err
		}
		return ofTime(time.Date(at[0], month, at[2], at[3], at[4], at[5], 0, location))
	}, err
}
