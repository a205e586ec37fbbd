package record

import (
	"cmp"
	"errors"
	"strings"
	"time"
)

var (
	errSpelling = errors.New("it is not ISO 8601, like 2024-01-31T09:30:00Z, RFC 1123 or a number; read other spellings with parse_time(text, format)")
	errNoDate   = errors.New("there is no such date")
	errNoClock  = errors.New("there is no such time of day")
	errNoOffset = errors.New("there is no such offset from UTC")
)

// zoneAbbreviations are those of RFC 1123, with their hours ahead of UTC.
var zoneAbbreviations = []struct {
	name  string
	hours int64
}{{"GMT", 0}, {"UTC", 0}, {"UT", 0}, {"EST", -5}, {"EDT", -4}, {"CST", -6}, {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}}

// timeText is text being read as a time. Once err is set, what is read means nothing.
type timeText struct {
	s   string
	i   int
	err error

	local     Instant // as if the text were in UTC
	offset    int64   // milliseconds ahead of UTC
	hasOffset bool
	zone      *time.Location
}

// parseTimeText reads ISO 8601 or RFC 1123. zone, unless it is nil, applies to text that has none; see fromLocal for near.
func parseTimeText(s string, zone *time.Location, near int64) (Instant, error) {
	t := timeText{s: s, zone: zone}
	if isDigit(peek(s, 0)) && isDigit(peek(s, 1)) && isDigit(peek(s, 2)) {
		t.readISO()
	} else {
		t.readRFC1123()
	}
	t.require(t.i == len(s))
	switch {
	case t.err != nil:
		return Instant{}, t.err
	case t.hasOffset || t.zone == nil:
		t.local.Millis -= t.offset
	default:
		t.local.Millis = fromLocal(t.local.Millis, t.zone, near)
	}
	return t.local, nil
}

// require notes a mismatch of the spelling, which counts for more than a part that is out of range.
func (t *timeText) require(matches bool) {
	if !matches {
		t.err = errSpelling
	}
}

func (t *timeText) refuse(err error) { t.err = cmp.Or(t.err, err) }

func (t *timeText) peek() byte { return peek(t.s, t.i) }

func (t *timeText) take(c byte) bool {
	if t.peek() != c {
		return false
	}
	t.i++
	return true
}

// takeWord ignores letter case.
func (t *timeText) takeWord(word string) bool {
	end := t.i + len(word)
	if end > len(t.s) || !strings.EqualFold(t.s[t.i:end], word) {
		return false
	}
	t.i = end
	return true
}

func (t *timeText) digit() int {
	c := t.peek()
	if !isDigit(c) {
		t.err = errSpelling
		return 0
	}
	t.i++
	return int(c - '0')
}

func (t *timeText) pair() int { return t.digit()*10 + t.digit() }

func (t *timeText) readISO() {
	year := t.pair()*100 + t.pair()
	dashes := t.take('-')
	month := t.pair()
	t.require(t.take('-') == dashes)
	t.setDate(year, month, t.pair())
	if c := t.peek(); c|0x20 == 't' || c == ' ' && isDigit(peek(t.s, t.i+1)) {
		t.i++
		t.readClock()
	} else {
		// Eight digits alone are a number, and 2024-01-31-09 is more likely an hour than an offset.
		t.require(c != '-' && (dashes || t.i < len(t.s)))
	}
	t.take(' ')
	t.readOffset()
	if t.offset == 0 && t.i < len(t.s) {
		t.take(' ')
		t.hasOffset = t.takeWord("UTC") || t.takeWord("GMT") || t.hasOffset
	}
	t.readSuffixes()
}

// readSuffixes reads what RFC 9557 and java.time put in brackets: a zone's name, and tags such as [u-ca=iso8601].
// An offset before them already fixes the instant, so the name is then not needed.
func (t *timeText) readSuffixes() {
	for t.take('[') {
		t.take('!')
		name, _, closed := strings.Cut(t.s[t.i:], "]")
		t.require(closed && name != "")
		if t.err != nil {
			return
		}
		t.i += len(name) + 1
		if !t.hasOffset && !strings.Contains(name, "=") {
			t.zone, t.err = Zone(name)
		}
	}
}

// readRFC1123 reads text such as Sun, 13 Sep 2020 12:26:46 GMT, in which the weekday and the seconds may be left out.
func (t *timeText) readRFC1123() {
	for weekday := time.Sunday; weekday <= time.Saturday; weekday++ {
		if t.takeWord(weekday.String()[:3]) {
			t.require(t.takeWord(", "))
			break
		}
	}
	day := t.digit()
	if isDigit(t.peek()) {
		day = day*10 + t.digit()
	}
	t.require(t.take(' '))
	month := time.January
	for month <= time.December && !t.takeWord(month.String()[:3]) {
		month++
	}
	t.require(month <= time.December && t.take(' '))
	t.setDate(t.pair()*100+t.pair(), int(month), day)
	t.require(t.take(' '))
	t.readClock()
	t.take(' ')
	for _, zone := range zoneAbbreviations {
		if t.takeWord(zone.name) {
			t.offset = zone.hours * time.Hour.Milliseconds()
			t.hasOffset = true
			return
		}
	}
	t.readOffset()
}

func (t *timeText) setDate(year, month, day int) {
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if month < 1 || month > 12 || day < 1 || day > 28 && midnight.Day() != day {
		t.refuse(errNoDate)
	}
	t.local.Millis = midnight.UnixMilli()
}

func (t *timeText) readClock() {
	hour := t.pair()
	colons := t.take(':')
	minute := t.pair()
	var second, nanos int
	if colons && t.take(':') || !colons && isDigit(t.peek()) {
		second = t.pair()
		if t.take('.') || t.take(',') {
			t.require(isDigit(t.peek()))
			for weight := 100_000_000; isDigit(t.peek()); weight /= 10 {
				nanos += t.digit() * weight
			}
		}
	}
	if second == 60 && minute%15 == 14 { // a leap second, in any zone; epoch time repeats the one before
		second = 59
	}
	ms := ((hour*60+minute)*60+second)*1000 + nanos/nanosPerMilli
	if minute > 59 || second > 59 || ms > 24*60*60*1000 { // 24:00 is the end of the day
		t.refuse(errNoClock)
	}
	t.local.Millis += int64(ms)
	t.local.Nanos = int32(nanos % nanosPerMilli)
}

// readOffset reads Z or an offset such as +02:00, if one is there.
func (t *timeText) readOffset() {
	sign := int64(1)
	switch {
	case t.take('Z') || t.take('z'):
		t.hasOffset = true
		return
	case t.take('-'):
		sign = -1
	case !t.take('+'):
		return
	}
	hours := t.pair()
	minutes := 0
	if t.take(':') || isDigit(t.peek()) {
		minutes = t.pair()
	}
	if hours > 23 || minutes > 59 {
		t.refuse(errNoOffset)
	}
	t.offset = sign * int64(hours*60+minutes) * time.Minute.Milliseconds()
	t.hasOffset = true
}
