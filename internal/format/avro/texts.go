package avro

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"
)

const secondsPerDay = 24 * 60 * 60

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

func appendPadded(dst []byte, n uint64, width int) []byte {
	for ; width > 1 && n < uint64(powersOfTen[width-1]); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, n, 10)
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	if year < 0 {
		dst = append(dst, '-')
		year = -year
	} else if year == 0 || year > 9999 {
		dst = append(dst, '+')
	}
	dst = append(appendPadded(dst, uint64(year), 4), '-')
	return appendPadded(append(appendPadded(dst, uint64(month), 2), '-'), uint64(day), 2)
}

// parseSignedDate returns the days of what appendDate spells with a sign.
func parseSignedDate(s string) (int64, bool) {
	cut := len(s) - len("-01-31")
	if cut < len("+0000") || s[0] != '+' && s[0] != '-' {
		return 0, false
	}
	year, err := strconv.ParseInt(s[:cut], 10, 32)
	within, otherErr := time.Parse("-01-02", s[cut:])
	t := time.Date(int(year), within.Month(), within.Day(), 0, 0, 0, 0, time.UTC)
	return t.Unix() / secondsPerDay, err == nil && otherErr == nil && t.Day() == within.Day()
}

// allowsClock lets Connect's times leave the day, since a database may keep a span in such a column.
func (m meaning) allowsClock(n int64) bool {
	return m.connect || n >= 0 && n < secondsPerDay*powersOfTen[m.scale]
}

func appendClock(dst []byte, n int64, scale int) []byte {
	size := uint64(n)
	unit := uint64(powersOfTen[scale])
	if n < 0 {
		dst = append(dst, '-')
		size = -size
	}
	seconds := size / unit
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	dst = append(appendPadded(dst, seconds%60, 2), '.')
	return appendPadded(dst, size%unit, scale)
}

// parseClock reads what appendClock spells, in which the seconds or their places may be left out.
func parseClock(s string, scale int) (int64, bool) {
	s, negative := strings.CutPrefix(s, "-")
	s, places, pointed := strings.Cut(s, ".")
	hours, s, _ := strings.Cut(s, ":")
	minutes, seconds, whole := strings.Cut(s, ":")
	if !whole && !pointed {
		seconds = "00"
	}
	if len(minutes) != 2 || len(seconds) != 2 || pointed && places == "" {
		return 0, false
	}
	h, errH := strconv.ParseUint(hours, 10, 32)
	m, errM := strconv.ParseUint(minutes, 10, 8)
	sec, errS := strconv.ParseUint(seconds, 10, 8)
	part, exact := fraction(places, scale)
	total := (h*60+m)*60 + sec
	unit := uint64(powersOfTen[scale])
	if errH != nil || errM != nil || errS != nil || m > 59 || sec > 59 || !exact || total > math.MaxInt64/unit {
		return 0, false
	}
	size := total*unit + uint64(part)
	if negative {
		return int64(-size), size <= 1<<63
	}
	return int64(size), size < 1<<63
}

// fraction returns the first scale digits after a point as a number. It is false unless all others are zeros.
func fraction(places string, scale int) (n int64, exact bool) {
	for i := range max(len(places), scale) {
		digit := byte(0)
		if i < len(places) {
			digit = places[i] - '0'
		}
		if digit > 9 || i >= scale && digit != 0 {
			return 0, false
		}
		if i < scale {
			n = n*10 + int64(digit)
		}
	}
	return n, true
}

// belowMilliseconds returns the digits of an ISO 8601 time that are finer than a millisecond.
func belowMilliseconds(iso string) string {
	start := strings.IndexAny(iso, ".,") + 1
	end := start
	for start > 0 && end < len(iso) && iso[end]-'0' <= 9 {
		end++
	}
	return iso[min(start+3, end):end]
}

// uuidGroups has the bytes of each part between dashes.
var uuidGroups = [...]int{4, 2, 2, 2, 6}

func appendUUID(dst, b []byte) []byte {
	for _, size := range uuidGroups {
		dst = append(hex.AppendEncode(dst, b[:size]), '-')
		b = b[size:]
	}
	return dst[:len(dst)-1]
}

// appendUUIDBytes is the reverse of appendUUID.
func appendUUIDBytes(dst []byte, s []byte) (_ []byte, ok bool) {
	if len(s) != 36 {
		return dst, false
	}
	for _, size := range uuidGroups {
		var err error
		dst, err = hex.AppendDecode(dst, s[:2*size])
		if err != nil || len(s) > 2*size && s[2*size] != '-' {
			return dst, false
		}
		s = s[min(2*size+1, len(s)):]
	}
	return dst, true
}
