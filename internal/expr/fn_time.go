package expr

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/weirstream/weir/internal/record"
)

var (
	timeParam = param{name: "time", accepts: numbers | textKind, wanted: "a number or text", isTime: true}
	zoneParam = optional(text("zone"))
)

var timeFunctions = []function{
	{name: "parse_time", givesTime: true, params: params(text("text"), optional(text("format")), zoneParam), prepare: prepareParseTime,
		doc: "The text parsed with a `strptime` format, or by default as ISO 8601. An offset in the text overrides `zone`."},
	{name: "format_time", params: params(timeParam, optional(text("format")), zoneParam), prepare: prepareFormatTime,
		doc: "The time in a `strftime` format, or by default like `2024-03-09T17:05:00.250Z`."},
	{name: "make_time", givesTime: true, prepare: prepareMakeTime,
		params: params(integer("year"), integer("month"), integer("day"), optional(integer("hour")), optional(integer("minute")), optional(integer("second")), zoneParam),
		doc:    "The time with those parts. A day that does not exist is an error."},
	{name: "time_bucket", givesTime: true, params: params(param{name: "width", accepts: wholeOnly | textKind, wanted: `milliseconds or text such as "15m"`}, timeParam), run: timeBucket,
		doc: "The start of the bucket that contains the time. Buckets are counted from the epoch, and `width` is milliseconds or text as for `duration`."},
	{name: "date_trunc", givesTime: true, params: params(text("unit"), timeParam, zoneParam), prepare: withUnit(1, truncateTime),
		doc: "The start of the unit that contains the time."},
	{name: "date_add", givesTime: true, params: params(text("unit"), integer("n"), timeParam, zoneParam), prepare: withUnit(2, addToTime),
		doc: "The time `n` units later. Days and longer units keep the time of day, and a day past a month's end becomes its last day."},
	{name: "date_diff", params: params(text("unit"), named("from", timeParam), named("to", timeParam), zoneParam), prepare: withUnit(2, timeBetween),
		doc: "How many whole units `to` lies after `from`."},
	{name: "duration", params: params(text("text")), run: duration,
		doc: "Milliseconds, from text such as `\"90s\"` or `\"1d12h\"`. The units are `ms`, `s`, `m`, `h` and `d`."},
	timePart("year", time.Time.Year, "The year."),
	timePart("quarter", func(t time.Time) int { return (int(t.Month()) + 2) / 3 }, "1 to 4."),
	timePart("month", func(t time.Time) int { return int(t.Month()) }, "1 to 12."),
	timePart("week", func(t time.Time) int { _, week := t.ISOWeek(); return week }, "The ISO week, 1 to 53."),
	timePart("iso_year", isoYear, "The year to which that week belongs."),
	timePart("day", time.Time.Day, "The day of the month, 1 to 31."),
	timePart("day_of_week", dayOfWeek, "1 for Monday to 7 for Sunday."),
	timePart("day_of_year", time.Time.YearDay, "1 to 366."),
	timePart("hour", time.Time.Hour, "0 to 23."),
	timePart("minute", time.Time.Minute, "0 to 59."),
	timePart("second", time.Time.Second, "0 to 59."),
	timePart("millisecond", millisecond, "0 to 999."),
	timePart("days_in_month", daysInMonth, "28 to 31."),
	timePart("utc_offset", utcOffset, "How many milliseconds the zone is ahead of UTC at that time."),
}

func named(name string, p param) param { p.name = name; return p }

func dayOfWeek(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

// localTime reads argument i as a time in zone.
func localTime(args []record.Value, i int, zone *setting[*time.Location]) (time.Time, error) {
	ms, err := readTime(args[i])
	if err != nil {
		return time.Time{}, err
	}
	location, err := zone.get(args)
	if err != nil {
		return time.Time{}, err
	}
	return time.UnixMilli(ms).In(location), nil
}

var errTimeRange = errors.New("the result lies outside the years 0001 to 9999")

func ofTime(t time.Time) (record.Value, error) {
	const first, last = -62_135_596_800, 253_402_300_799
	if s := t.Unix(); s < first || s > last {
		return record.Value{}, errTimeRange
	}
	return record.OfMillis(t.UnixMilli()), nil
}

func timePart(name string, part func(time.Time) int, doc string) function {
	return function{name: name, params: params(timeParam, zoneParam), doc: doc, prepare: func(known []code) (body, error) {
		zone, err := newSetting(known, 1, "UTC", record.Zone)
		return func(_ *record.Arena, args []record.Value) (record.Value, error) {
			t, err := localTime(args, 0, &zone)
			return record.OfInt(int64(part(t))), err
		}, err
	}}
}

func prepareParseTime(known []code) (body, error) {
	if len(known) == 1 {
		return func(_ *record.Arena, args []record.Value) (record.Value, error) {
			ms, err := readTime(args[0])
			return record.OfMillis(ms), err
		}, nil
	}
	return prepareFormatted(known, func(_ *record.Arena, t time.Time) (record.Value, error) { return ofTime(t) })
}

// prepareFormatted prepares a parse_time that has a format. result makes its value of the time that it has read.
func prepareFormatted(known []code, result func(*record.Arena, time.Time) (record.Value, error)) (body, error) {
	format, err := newSetting(known, 1, "", readTimeFormat)
	if err != nil {
		return nil, err
	}
	zone, err := newSetting(known, 2, "UTC", record.Zone)
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		f, err := format.get(args)
		if err != nil {
			return record.Value{}, err
		}
		location, err := zone.get(args)
		if err != nil {
			return record.Value{}, err
		}
		t, err := f.parse(arena, args[0].Text(), location)
		if err != nil {
			return record.Value{}, err
		}
		return result(arena, t)
	}, err
}

func prepareFormatTime(known []code) (body, error) {
	format, err := newSetting(known, 1, "%F", readTimeFormat)
	if err != nil {
		return nil, err
	}
	zone, err := newSetting(known, 2, "UTC", record.Zone)
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		t, err := localTime(args, 0, &zone)
		if err != nil {
			return record.Value{}, err
		}
		if len(args) == 1 {
			return keepText(arena, t.AppendFormat(arena.Buffer(), "2006-01-02T15:04:05.000Z")), nil
		}
		f, err := format.get(args)
		if err != nil {
			return record.Value{}, err
		}
		return keepText(arena, timefmt.AppendFormat(arena.Buffer(), t, f.written)), nil
	}, err
}

// unit is a span of time. One of its fields is set.
type unit struct{ ms, days, months int64 }

const dayMs = 86_400_000

func readUnit(name string) (unit, error) {
	switch strings.TrimSuffix(strings.ToLower(name), "s") {
	case "millisecond":
		return unit{ms: 1}, nil
	case "second":
		return unit{ms: 1000}, nil
	case "minute":
		return unit{ms: 60_000}, nil
	case "hour":
		return unit{ms: 3_600_000}, nil
	case "day":
		return unit{days: 1}, nil
	case "week":
		return unit{days: 7}, nil
	case "month":
		return unit{months: 1}, nil
	case "quarter":
		return unit{months: 3}, nil
	case "year":
		return unit{months: 12}, nil
	}
	return unit{}, fmt.Errorf("unknown unit %s; use millisecond, second, minute, hour, day, week, month, quarter or year", quoted(name))
}

// longest returns at least the unit's length in milliseconds, clock changes aside.
func (u unit) longest() int64 { return u.ms + (u.days+31*u.months)*dayMs }

// withUnit prepares a function whose first argument is a unit, and whose zone follows the time at timeIndex.
func withUnit(timeIndex int, f func(u unit, t time.Time, args []record.Value) (record.Value, error)) func([]code) (body, error) {
	return func(known []code) (body, error) {
		span, err := newSetting(known, 0, "", readUnit)
		if err != nil {
			return nil, err
		}
		zone, err := newSetting(known, timeIndex+1, "UTC", record.Zone)
		return func(_ *record.Arena, args []record.Value) (record.Value, error) {
			u, err := span.get(args)
			if err != nil {
				return record.Value{}, err
			}
			t, err := localTime(args, timeIndex, &zone)
			if err != nil {
				return record.Value{}, err
			}
			return f(u, t, args)
		}, err
	}
}

func truncateTime(u unit, t time.Time, _ []record.Value) (record.Value, error) {
	if u.days == 1 && t.Location() == time.UTC { // where all days are alike, no calendar is needed
		u.ms = dayMs
	}
	if u.ms > 0 {
		_, offset := t.Zone()
		past := ((t.UnixMilli()+int64(offset)*1000)%u.ms + u.ms) % u.ms
		return ofTime(time.UnixMilli(t.UnixMilli() - past))
	}
	year, month, day := t.Date()
	if u.months > 0 {
		month, day = month-(month-1)%time.Month(u.months), 1
	} else if u.days > 1 {
		day -= dayOfWeek(t) - 1
	}
	start := time.Date(year, month, day, 0, 0, 0, 0, t.Location())
	// Where the clock changes at midnight, Go may pick the day before, or the second of two midnights.
	began, ends := start.ZoneBounds()
	if start.Hour() > 12 {
		start = ends
	} else if before := began.Add(-time.Second); !began.IsZero() && before.Day() == start.Day() && start.Sub(began) < 24*time.Hour {
		hour, minute, second := before.Clock()
		start = before.Add(-time.Duration((hour*60+minute)*60+second) * time.Second)
	}
	return ofTime(start)
}

func (u unit) after(t time.Time, n int64) time.Time {
	switch {
	case u.ms > 0:
		return time.UnixMilli(t.UnixMilli() + n*u.ms)
	case n == 0: // rebuilding a time of day that occurs twice could move it
		return t
	case u.days > 0:
		return t.AddDate(0, 0, int(n*u.days))
	}
	year, month, day := t.Date()
	lastDay := time.Date(year, month+time.Month(n*u.months)+1, 0, 0, 0, 0, 0, time.UTC).Day()
	return t.AddDate(0, int(n*u.months), min(lastDay-day, 0))
}

func addToTime(u unit, t time.Time, args []record.Value) (record.Value, error) {
	n, most := args[1].Int(), 20_000*366*dayMs/u.longest()
	if n > most || n < -most {
		return record.Value{}, errTimeRange
	}
	return ofTime(u.after(t, n))
}

func timeBetween(u unit, to time.Time, args []record.Value) (record.Value, error) {
	ms, err := readTime(args[1])
	if err != nil {
		return record.Value{}, err
	}
	from, direction := time.UnixMilli(ms).In(to.Location()), int64(1)
	if to.Before(from) {
		from, to, direction = to, from, -1
	}
	n := (to.UnixMilli() - from.UnixMilli()) / u.longest()
	if u.months > 0 {
		n = int64((to.Year()-from.Year())*12+int(to.Month()-from.Month())) / u.months
	}
	if u.ms == 0 { // the estimate is off by at most one either way
		n++
		for n > 0 && u.after(from, n).After(to) {
			n--
		}
	}
	return record.OfInt(n * direction), nil
}

var durationUnits = map[string]int64{"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": dayMs}

func duration(_ *record.Arena, args []record.Value) (record.Value, error) {
	rest, negative := strings.CutPrefix(args[0].Text(), "-")
	var sum int64
	for first := true; first || rest != ""; first = false {
		suffix := strings.TrimLeft(rest, "0123456789")
		n, err := strconv.ParseInt(rest[:len(rest)-len(suffix)], 10, 64)
		rest = strings.TrimLeft(suffix, "msdh")
		each, known := durationUnits[suffix[:len(suffix)-len(rest)]]
		ms, fits := multiplyInts(n, each)
		if fits {
			sum, fits = addInts(sum, ms)
		}
		if err != nil || !known || !fits {
			return record.Value{}, fmt.Errorf(`cannot read %s; write whole numbers with ms, s, m, h or d, as in "1h30m"`, quoted(args[0].Text()))
		}
	}
	if negative {
		sum = -sum
	}
	return record.OfInt(sum), nil
}
