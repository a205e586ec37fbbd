package record

import (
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

// The magnitudes from which a number counts each unit. Each is a day in 1973, but for seconds, which start in 2001.
const (
	leastSeconds      = 1e9
	leastMilliseconds = 1e11
	leastMicroseconds = 1e14
	leastNanoseconds  = 1e17
)

// smallTime bounds the numbers that TimeReader.Small admits. A date written as 20240115 lies above it.
const smallTime = 1e7

const nanosPerMilli = 1_000_000

// ErrNoUnit is the error for a number that is too small for its magnitude to give its unit.
var ErrNoUnit = errors.New("a number below one billion does not show whether it counts seconds or milliseconds, or spells a date")

var errTimeRange = errors.New("it is outside the years 0001 to 9999")

// TimeUnit is what a number counts since the epoch.
type TimeUnit uint8

// The units. ByMagnitude lets each number's size decide.
const (
	ByMagnitude TimeUnit = iota
	Seconds
	Milliseconds
	Microseconds
	Nanoseconds
)

// millisExponent has, for each unit, the power of ten that turns it into milliseconds.
var millisExponent = [...]int64{Seconds: 3, Milliseconds: 0, Microseconds: -3, Nanoseconds: -6}

// Instant is a point in time: epoch milliseconds, rounded down, and the nanoseconds past that.
type Instant struct {
	Millis int64
	Nanos  int32
}

// TimeReader reads values as times. The zero TimeReader goes by magnitude, and takes text without a zone as UTC.
type TimeReader struct {
	// Unit is that of every number that is not declared to be milliseconds: see OfMillis.
	Unit TimeUnit
	// Small takes a number below 10^7 as milliseconds, where there is no Unit.
	Small bool
	// Zone applies to text without one. Nil is UTC.
	Zone *time.Location
}

// Read returns the time that v stands for: a number, as such or as text, or text in ISO 8601 or RFC 1123. A local time
// that occurs twice is the first of the two.
func (t *TimeReader) Read(v Value) (Instant, error) { return t.ReadNear(v, NoTime) }

// ReadNear is Read, except that a local time that occurs twice is the one that lies nearer to near.
func (t *TimeReader) ReadNear(v Value, near int64) (Instant, error) {
	if n := v.Int(); v.kind == Int && t.Unit == ByMagnitude && n >= leastMilliseconds && n < leastMicroseconds {
		return Instant{Millis: n}, nil
	}
	var at Instant
	var err error
	switch {
	case v.IsNumber():
		at, err = t.readNumber(v)
	case v.kind == Text:
		at, err = t.readText(strings.TrimSpace(v.text), near)
	case v.kind == Null:
		return at, errors.New("the time is null or missing")
	default:
		return at, fmt.Errorf("cannot read %s as a time: it must be a number or text", v.kind)
	}
	return checkTime(v, at, err)
}

// ParseTime returns the time that text in ISO 8601 or RFC 1123 spells. No zone means UTC.
func ParseTime(text string) (Instant, error) {
	at, err := parseTimeText(strings.TrimSpace(text), nil, NoTime)
	return checkTime(OfText(text), at, err)
}

// KafkaTimestamp reads the timestamp of a record that is written by hand. It is milliseconds, as in Kafka, unless it
// is text, or its magnitude shows another unit and in that it is a time before the year 2262.
func KafkaTimestamp(text string) (int64, error) {
	var reader TimeReader
	at, err := reader.Read(OfText(text))
	if errors.Is(err, ErrNoUnit) || at.Millis > math.MaxInt64/nanosPerMilli {
		reader.Unit = Milliseconds
		at, err = reader.Read(OfText(text))
	}
	return at.Millis, err
}

// checkTime refuses a time that is out of range, and names v in any error.
func checkTime(v Value, at Instant, err error) (Instant, error) {
	if err == nil && (at.Millis < minTime || at.Millis > maxTime) {
		err = errTimeRange
	}
	if err != nil {
		return Instant{}, fmt.Errorf("cannot read %q as a time: %w", excerpt(String(v.AppendText(nil))), err)
	}
	return at, nil
}

func (t *TimeReader) readText(s string, near int64) (Instant, error) {
	if end, f := checkNumber(s, 0); f == sound && end == len(s) {
		return t.readNumber(numberOf(s))
	}
	return parseTimeText(s, t.Zone, near)
}

func (t *TimeReader) readNumber(v Value) (Instant, error) {
	var room [32]byte
	var d digits
	if v.text != "" { // a float has lost some of the digits that it was written with
		d = splitNumber(v.text)
	} else {
		d = digitsOf(v, room[:0])
	}
	unit := t.Unit
	if v.IsMillis() {
		unit = Milliseconds
	} else if unit == ByMagnitude {
		unit = t.unitOf(d)
	}
	if unit == ByMagnitude {
		return Instant{}, ErrNoUnit
	}
	if d.len() == 0 {
		return Instant{}, nil
	}
	d.point += millisExponent[unit]
	millis, ok := d.floor()
	if !ok {
		return Instant{}, errTimeRange
	}
	return Instant{Millis: millis, Nanos: d.millionths()}, nil
}

// unitOf returns the unit that a number's magnitude shows, or ByMagnitude if it shows none.
func (t *TimeReader) unitOf(d digits) TimeUnit {
	d.negative = false
	switch size, fits := d.floor(); {
	case !fits || size >= leastNanoseconds:
		return Nanoseconds
	case size >= leastMicroseconds:
		return Microseconds
	case size >= leastMilliseconds:
		return Milliseconds
	case size >= leastSeconds:
		return Seconds
	case size < smallTime && t.Small:
		return Milliseconds
	}
	return ByMagnitude
}

// millionths returns how many whole millionths d lies above its floor.
func (d digits) millionths() int32 {
	const places = 6
	var n int32
	for i := d.point; i < d.point+places; i++ {
		n *= 10
		if i >= 0 {
			n += int32(d.at(int(i)) - '0')
		}
	}
	if !d.negative || d.whole() {
		return n
	}
	if int64(d.len()) > d.point+places {
		n++
	}
	return nanosPerMilli - n
}
