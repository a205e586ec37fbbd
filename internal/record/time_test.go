package record

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestTimeSpellings(t *testing.T) {
	day := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC).UnixMilli()
	const nine = 9 * 3600_000
	var reader TimeReader
	for text, want := range map[string]Instant{
		`1000000000`: {1e12, 0}, `99999999999`: {99999999999000, 0}, `100000000000`: {1e11, 0}, `99999999999999`: {99999999999999, 0},
		`100000000000000`: {1e11, 0}, `99999999999999999`: {99999999999999, 999000}, `100000000000000000`: {1e11, 0},
		`1.7e12`: {1.7e12, 0}, `1600000002.123456789`: {1600000002123, 456789}, `1600000002123.5`: {1600000002123, 500000},
		`1600000009999999999`: {1600000009999, 999999}, `-1600000000.0000005`: {-1600000000001, 999500},
		`d-100000000000.0000000001`: {-100000000001, 999999}, `"1600000005000"`: {1600000005000, 0}, `" 1600000005.25"`: {1600000005250, 0},

		`"0001-01-01"`: {minTime, 0}, `"9999-12-31T23:59:59.9999Z"`: {maxTime, 900000}, `"1969-12-31T23:59:59.9999"`: {-1, 900000},
		`" 2024-02-29\n"`: {day, 0}, `"2024-02-28T24:00"`: {day, 0}, `"2024-02-29 UTC"`: {day, 0}, `"2024-02-28T23:59:60Z"`: {day - 1000, 0},
		`"2024-02-29t09:00z"`: {day + nine, 0}, `"2024-02-29 09:00:00,5"`: {day + nine + 500, 0}, `"20240229T090000Z"`: {day + nine, 0},
		`"2024-02-29T11:00+02"`: {day + nine, 0}, `"2024-02-29 11:00:00 +0200"`: {day + nine, 0}, `"2024-02-29T05:30-03:30"`: {day + nine, 0},
		`"2024-02-29 09:00:00.012345678901 UTC"`: {day + nine + 12, 345678}, `"2024-02-29 09:00:00 +0000 UTC"`: {day + nine, 0},
		`"2024-02-29T10:00+01:00[Europe/Oslo]"`: {day + nine, 0}, `"2024-02-29T09:00Z[UTC]"`: {day + nine, 0},
		`"2024-02-29T10:00[Europe/Oslo][u-ca=iso8601]"`: {day + nine, 0},

		`"Thu, 29 Feb 2024 09:00:00 GMT"`: {day + nine, 0}, `"29 feb 2024 11:00 +0200"`: {day + nine, 0},
		`"Fri, 1 Mar 2024 04:00:00 EST"`: {day + 24*3600_000 + nine, 0},
	} {
		if got, err := reader.Read(rung(t, text)); got != want || err != nil {
			t.Errorf("%s: got %d, %v, want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		`null`: "null", `true`: "boolean", `{}`: "object", `""`: "ISO 8601",
		`20240115`: "one billion", `"20240115"`: "one billion", `999999999.9`: "one billion", `0`: "one billion", `-1`: "one billion",
		`"01/02/2024"`: "parse_time", `"2024-02-29 09:00 CET"`: "parse_time", `"2024-02-29-09"`: "parse_time",
		`"2024-02-29T09"`: "parse_time", `"2024-02-29T09:00:00."`: "parse_time", `"2024-02-29T09:00 PM"`: "parse_time",
		`"Thu, 29 Feb 2024 09:00:00 CET"`: "parse_time", `"2024-02-29T09:00Z[UTC"`: "parse_time", `"2024-02-29T09:00[Mars]"`: "unknown time zone",
		`"2023-02-29"`: "no such date", `"2024-13-01"`: "no such date", `"30 Feb 2024 09:00 GMT"`: "no such date", `"2024-02-29T24:01"`: "no such time",
		`"2024-02-29T09:00:60"`: "no such time", `"2024-02-29T09:00+25"`: "no such offset", `"0000-12-31"`: "0001 to 9999",
		`1e300`: "0001 to 9999", `-1e999999999`: "0001 to 9999",
	} {
		if _, err := reader.Read(rung(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a mention of %s", text, err, want)
		}
	}
}

func TestTimeUnits(t *testing.T) {
	for _, c := range []struct {
		reader TimeReader
		value  Value
		want   int64
	}{
		{TimeReader{Unit: Seconds}, OfInt(5), 5000},
		{TimeReader{Unit: Seconds}, OfText("5.5"), 5500},
		{TimeReader{Unit: Seconds}, OfMillis(1.6e12), 1.6e12},
		{TimeReader{Unit: Milliseconds}, OfInt(1.6e9), 1.6e9},
		{TimeReader{Unit: Microseconds}, OfInt(1.6e12), 1.6e9},
		{TimeReader{Unit: Nanoseconds}, OfInt(-1), -1},
		{TimeReader{Small: true}, OfInt(9_999_999), 9_999_999},
		{TimeReader{Small: true}, OfFloat(-0.5), -1},
		{TimeReader{}, OfMillis(3e10), 3e10},
		{TimeReader{}, OfMillis(maxTime), maxTime},
	} {
		if got, err := c.reader.Read(c.value); got.Millis != c.want || err != nil {
			t.Errorf("%+v read %s as %d, %v, want %d", c.reader, c.value.AppendJSON(nil), got, err, c.want)
		}
	}
	small := TimeReader{Small: true}
	if got, err := small.Read(OfInt(1e7)); err == nil {
		t.Errorf("10^7 was read as %d", got)
	}
}

func TestLocalTimes(t *testing.T) {
	oslo, err := Zone("Europe/Oslo")
	if err != nil {
		t.Fatal(err)
	}
	utc := func(text string) int64 {
		at, err := time.Parse(time.DateTime, text)
		if err != nil {
			return NoTime
		}
		return at.UnixMilli()
	}
	reader := TimeReader{Zone: oslo}
	for _, c := range []struct{ text, near, want string }{
		{"2020-09-13 14:26:41", "", "2020-09-13 12:26:41"},
		{"2020-01-13", "", "2020-01-12 23:00:00"},
		{"13 Sep 2020 14:26:41", "", "2020-09-13 12:26:41"},
		{"2020-09-13T14:26:41Z", "", "2020-09-13 14:26:41"},
		{"2020-09-13 14:26:41 UTC", "", "2020-09-13 14:26:41"},
		{"2020-03-29 01:59:59", "2020-06-01 00:00:00", "2020-03-29 00:59:59"},
		{"2020-03-29 02:30:00", "2020-06-01 00:00:00", "2020-03-29 01:30:00"}, // skipped
		{"2020-03-29 03:00:00", "", "2020-03-29 01:00:00"},
		{"2020-10-25 02:00:01", "", "2020-10-25 00:00:01"}, // shown twice
		{"2020-10-25 02:00:01", "2020-10-25 00:10:00", "2020-10-25 00:00:01"},
		{"2020-10-25 02:00:01", "2020-10-25 00:59:50", "2020-10-25 01:00:01"},
		{"2020-10-25 02:59:58", "2020-10-25 01:00:10", "2020-10-25 00:59:58"},
		{"2020-10-25 03:00:00", "", "2020-10-25 02:00:00"},
	} {
		if got, err := reader.ReadNear(OfText(c.text), utc(c.near)); got.Millis != utc(c.want) || err != nil {
			t.Errorf("%s near %q: got %v, %v, want %s", c.text, c.near, time.UnixMilli(got.Millis).UTC(), err, c.want)
		}
	}
}

func TestDeclaredMillisecondsStaySo(t *testing.T) {
	arena := &Arena{}
	for _, plain := range []Value{OfInt(0), OfInt(-3e10), OfInt(3e10), OfInt(maxTime), OfDecimal("30000000000.125")} {
		v := plain.AsMillis()
		digits := string(plain.AppendJSON(nil))
		object := OfObject(string(append(v.AppendTyped([]byte(`{"at":`)), `,"next":1}`...)))
		stored, _, err := ReadValue(AppendValue(nil, v))
		if err != nil {
			t.Fatal(err)
		}
		storedObject, _, err := ReadValue(AppendValue(nil, object))
		if err != nil {
			t.Fatal(err)
		}
		for _, got := range []Value{stored, storedObject.Member("at", arena)} {
			if !got.IsMillis() || got.Kind() != plain.Kind() || string(got.AppendJSON(nil)) != digits {
				t.Errorf("%s came back as %#v", digits, got)
			}
		}
		if got := string(object.AppendJSON(nil)); got != `{"at":`+digits+`,"next":1}` {
			t.Errorf("%s is written as %q", digits, got)
		}
		plainObject := OfObject(string(append(plain.AppendTyped([]byte(`{"at":`)), `,"next":1}`...)))
		if !bytes.Equal(AppendKey(nil, v, arena), AppendKey(nil, plain, arena)) ||
			!bytes.Equal(AppendKey(nil, object, arena), AppendKey(nil, plainObject, arena)) {
			t.Errorf("%s has a key of its own", digits)
		}
	}
}

func FuzzEventTime(f *testing.F) {
	for _, s := range []string{"2024-02-29T09:00:00.123456+05:30", "1900-02-29T00:00:00Z", "2024-12-31 23:59:59,9", "2024-04-31", "Sun, 13 Sep 2020 12:26:46 GMT", "2020-09-13T14:26:47[Europe/Oslo]", "-1600000002.5e3"} {
		f.Add(s)
	}
	// time.Parse also takes one-digit hours and offsets of 24:60, and refuses 24:00 and leap seconds.
	shared := regexp.MustCompile(`^\d{4}-\d\d-\d\d([T ]([01]\d|2[0-35-9]):\d\d:([0-5]\d|6[1-9])([.,]\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)?)?$`)
	f.Fuzz(func(t *testing.T, s string) {
		at, err := new(TimeReader).Read(OfText(s))
		if at.Nanos < 0 || at.Nanos >= nanosPerMilli {
			t.Fatalf("%q has %d nanoseconds past its millisecond", s, at.Nanos)
		}
		got := at.Millis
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
