package record

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestEventTime(t *testing.T) {
	day := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC).UnixMilli()
	const nine = 9 * 3600_000
	for text, want := range map[string]int64{
		`5`: 5, `5.9`: 5, `-0.5`: -1, `d-1.0000000000000000001`: -2, `1.7e12`: 1.7e12,
		`"0001-01-01"`: minTime, `"9999-12-31T23:59:59.9999Z"`: maxTime, `"1969-12-31T23:59:59.9999"`: -1,
		`" 2024-02-29\n"`: day, `"2024-02-28T24:00"`: day, `"2024-02-29 UTC"`: day, `"2024-02-28T23:59:60Z"`: day - 1000,
		`"2024-02-29t09:00z"`: day + nine, `"2024-02-29 09:00:00,5"`: day + nine + 500, `"20240229T090000Z"`: day + nine,
		`"2024-02-29T11:00+02"`: day + nine, `"2024-02-29 11:00:00 +0200"`: day + nine, `"2024-02-29T05:30-03:30"`: day + nine,
		`"2024-02-29 09:00:00.012345678901 UTC"`: day + nine + 12, `"2024-02-29 09:00:00 +0000 UTC"`: day + nine,
	} {
		if got, err := EventTime(rung(t, text)); got != want || err != nil {
			t.Errorf("%s: got %d, %v, want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		`null`: "null", `true`: "boolean", `{}`: "object", `"1700000000000"`: "int()", `""`: "ISO 8601",
		`"01/02/2024"`: "parse_time", `"2024-02-29 09:00 CET"`: "parse_time", `"2024-02-29-09"`: "parse_time",
		`"2024-02-29T09"`: "parse_time", `"2024-02-29T09:00:00."`: "parse_time", `"2024-02-29T09:00 PM"`: "parse_time",
		`"2023-02-29"`: "no such date", `"2024-13-01"`: "no such date", `"2024-02-29T24:01"`: "no such time",
		`"2024-02-29T09:00:60"`: "no such time", `"2024-02-29T09:00+25"`: "no such offset", `"0000-12-31"`: "0001 to 9999",
		`1700000000000000`: "microseconds", `1e300`: "0001 to 9999", `-1e999999999`: "0001 to 9999",
	} {
		if _, err := EventTime(rung(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a mention of %s", text, err, want)
		}
	}
}

func FuzzEventTime(f *testing.F) {
	for _, s := range []string{"2024-02-29T09:00:00.123456+05:30", "1900-02-29T00:00:00Z", "2024-12-31 23:59:59,9", "2024-04-31"} {
		f.Add(s)
	}
	// time.Parse also takes one-digit hours and offsets of 24:60, and refuses 24:00 and leap seconds.
	shared := regexp.MustCompile(`^\d{4}-\d\d-\d\d([T ]([01]\d|2[0-35-9]):\d\d:([0-5]\d|6[1-9])([.,]\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)?)?$`)
	f.Fuzz(func(t *testing.T, s string) {
		got, err := EventTime(OfText(s))
		if !shared.MatchString(s) {
			return
		}
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
			parsed, parseErr := time.Parse(layout, strings.Replace(s, " ", "T", 1))
			if want := parsed.UnixMilli(); parseErr == nil && want >= minTime && want <= maxTime {
				if got != want || err != nil {
					t.Fatalf("%q: got %d, %v, want %d", s, got, err, want)
				}
				return
			}
		}
		if err == nil {
			t.Fatalf("%q was read as %d", s, got)
		}
	})
}
