package record

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// The first and last millisecond of the years 0001 to 9999.
const (
	minTime = -62135596800000
	maxTime = 253402300799999
)

var (
	errNotISO   = errors.New("it is not ISO 8601, like 2024-01-31T09:30:00Z; read other spellings with parse_time(text, format)")
	errDigits   = errors.New("it is text of only digits; use int() for epoch milliseconds, or else parse_time(text, format)")
	errNoDate   = errors.New("there is no such date")
	errNoClock  = errors.New("there is no such time of day")
	errNoOffset = errors.New("there is no such offset from UTC")
)

// EventTime returns the epoch milliseconds that v stands for: a number of them, rounded down, or ISO 8601 text, in
// which no zone means UTC.
func EventTime(v Value) (int64, error) {
	ms, ok := v.Int(), true
	switch v.kind {
	case Int:
	case Float:
		ms, ok = wholeFloat(math.Floor(v.Float()))
	case Decimal:
		ms, ok = splitNumber(v.text).floor()
	case Text:
		var err error
		if ms, err = parseISO(strings.TrimSpace(v.text)); err != nil {
			return 0, fmt.Errorf("cannot read %q as a time: %w", excerpt(v.text), err)
		}
	case Null:
		return 0, errors.New("the time is null or missing")
	default:
		return 0, fmt.Errorf("cannot read %s as a time: it must be epoch milliseconds or ISO 8601 text", v.kind)
	}
	if ok && ms >= minTime && ms <= maxTime {
		return ms, nil
	}
	hint := ""
	if v.IsNumber() {
		hint = "; a number must count milliseconds, so divide microseconds or nanoseconds"
	}
	return 0, fmt.Errorf("the time %s is outside the years 0001 to 9999%s", excerpt(String(v.AppendText(nil))), hint)
}

// timeText is text being read as a time. After a mismatch, bad stays set and what is read means nothing.
type timeText struct {
	s   string
	i   int
	bad bool
}

func (t *timeText) peek() byte { return peek(t.s, t.i) }

func (t *timeText) take(c byte) bool {
	if t.peek() != c {
		return false
	}
	t.i++
	return true
}

func (t *timeText) pair() int {
	tens, units := peek(t.s, t.i), peek(t.s, t.i+1)
	if !isDigit(tens) || !isDigit(units) {
		t.bad = true
		return 0
	}
	t.i += 2
	return int(tens-'0')*10 + int(units-'0')
}

func parseISO(s string) (int64, error) {
	if unsigned := strings.TrimPrefix(s, "-"); unsigned != "" && skipDigits(unsigned, 0) == len(unsigned) {
		return 0, errDigits
	}
	t := timeText{s: s}
	midnight, dateErr := t.date()
	var clock int64
	var clockErr error
	if c := t.peek(); c|0x20 == 't' || c == ' ' && isDigit(peek(s, t.i+1)) {
		t.i++
		clock, clockErr = t.clock()
	} else if c == '-' { // 2024-01-31-09 is more likely an hour than an offset
		return 0, errNotISO
	}
	offset, zoneErr := t.zone()
	if t.bad || t.i < len(s) {
		return 0, errNotISO
	}
	return midnight + clock - offset, cmp.Or(dateErr, clockErr, zoneErr)
}

func (t *timeText) date() (int64, error) {
	year := t.pair()*100 + t.pair()
	dashes := t.take('-')
	month := t.pair()
	if t.take('-') != dashes {
		t.bad = true
	}
	day := t.pair()
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if month < 1 || month > 12 || day < 1 || day > 28 && midnight.Day() != day {
		return 0, errNoDate
	}
	return midnight.UnixMilli(), nil
}

func (t *timeText) clock() (int64, error) {
	hour := t.pair()
	colons := t.take(':')
	minute, second, ms := t.pair(), 0, 0
	if colons && t.take(':') || !colons && isDigit(t.peek()) {
		second = t.pair()
		if t.take('.') || t.take(',') {
			t.bad = t.bad || !isDigit(t.peek())
			for weight := 100; isDigit(t.peek()); weight /= 10 {
				ms += int(t.peek()-'0') * weight
				t.i++
			}
		}
	}
	if second == 60 && minute%15 == 14 { // a leap second, in any zone; epoch time repeats the one before
		second = 59
	}
	ms += ((hour*60+minute)*60 + second) * 1000
	if minute > 59 || second > 59 || ms > 24*60*60*1000 { // 24:00 is the end of the day
		return 0, errNoClock
	}
	return int64(ms), nil
}

// zone returns how many milliseconds the time is ahead of UTC.
func (t *timeText) zone() (int64, error) {
	t.take(' ')
	sign := int64(1)
	switch {
	case t.take('Z') || t.take('z'):
		return 0, nil
	case t.take('-'):
		sign = -1
	case !t.take('+'):
		t.takeUTC()
		return 0, nil
	}
	hours, minutes := t.pair(), 0
	if t.take(':') || isDigit(t.peek()) {
		minutes = t.pair()
	}
	if hours > 23 || minutes > 59 {
		return 0, errNoOffset
	}
	if hours+minutes == 0 && t.take(' ') {
		t.takeUTC()
	}
	return sign * int64(hours*60+minutes) * 60_000, nil
}

func (t *timeText) takeUTC() {
	if rest := t.s[t.i:]; strings.EqualFold(rest, "UTC") || strings.EqualFold(rest, "GMT") {
		t.i = len(t.s)
	}
}
