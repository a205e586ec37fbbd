package expr

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/weirstream/weir/internal/record"
)

// The letters that may follow a percent sign.
const directives = "aAbBcCdDeFfgGhHIjklmMnpPrRsStTuUvVwWxXyYzZ%+"

// timeFormat is a checked strftime format.
type timeFormat struct {
	written  string
	parsed   string // without flags and widths, which the library's parser does not take
	zoneName bool   // it has a zone's abbreviation, and no offset to go with it
	yearDay  bool
	// beforeFraction is the part of parsed that comes before %f, if hasFraction.
	beforeFraction string
	hasFraction    bool
}

func readTimeFormat(format string) (timeFormat, error) {
	if len(format) > maxFormatBytes {
		return timeFormat{}, fmt.Errorf("the format is longer than %d bytes", maxFormatBytes)
	}
	if !strings.Contains(format, "%") {
		return timeFormat{}, fmt.Errorf(`the format %s has no %% directive; write one such as "%%Y-%%m-%%d %%H:%%M:%%S"`, quoted(format))
	}
	var parsed, letters []byte
	var beforeFraction string
	for rest := format; rest != ""; {
		before, after, found := strings.Cut(rest, "%")
		if parsed = append(parsed, before...); !found {
			break
		}
		plain := strings.TrimLeft(after, "-_^#0123456789")
		letter := strings.TrimLeft(plain, ":")
		colons := len(plain) - len(letter)
		if letter == "" || !strings.Contains(directives, letter[:1]) || colons > 3 || colons > 0 && letter[0] != 'z' {
			return timeFormat{}, fmt.Errorf("the format has an unknown directive at %s; use those of strftime, with %%f for a fraction of a second and %%%% for a percent sign",
				quoted("%"+clip(after, 8)))
		}
		if letter[0] == 'f' {
			beforeFraction = singleSpaced(string(parsed))
		}
		parsed, letters, rest = append(append(parsed, '%'), plain[:colons+1]...), append(letters, letter[0]), letter[1:]
	}
	has := func(one string) bool { return strings.ContainsAny(string(letters), one) }
	return timeFormat{
		written: format, parsed: singleSpaced(string(parsed)), zoneName: has("Z+") && !has("z"), yearDay: has("j"),
		beforeFraction: beforeFraction, hasFraction: has("f"),
	}, nil
}

func (f *timeFormat) parse(arena *record.Arena, s string, zone *time.Location) (time.Time, error) {
	const longest = 4 * maxFormatBytes
	if len(s) > longest {
		return time.Time{}, f.unfit(s, "it is too long")
	}
	spaced := singleSpaced(s)
	t, err := timefmt.ParseInLocation(spaced, f.parsed, zone)
	if err != nil && f.hasFraction {
		spaced = f.cutFraction(arena, spaced)
		t, err = timefmt.ParseInLocation(spaced, f.parsed, zone)
	}
	if err != nil {
		return t, f.unfit(s, clip(fmt.Sprint(errors.Unwrap(err)), 80))
	}
	// Go takes an abbreviation that the zone does not know to mean UTC.
	if f.zoneName && t.Location() != zone {
		if name, offset := t.Zone(); offset == 0 && name != "UTC" && name != "GMT" {
			return t, f.unfit(s, "its zone abbreviation is ambiguous; give the zone as the third argument")
		}
	}
	if f.spilled(arena, spaced, t) {
		return t, f.unfit(s, "there is no such day")
	}
	return t, nil
}

// cutFraction shortens a fraction of seven to nine digits to the six that the library reads. The fraction starts at the
// last place up to which the text fits the format before %f.
func (f *timeFormat) cutFraction(arena *record.Arena, s string) string {
	const kept, most = 6, 9
	digits := 0
	for start := len(s) - 1; start >= 0; start-- {
		digits++
		if s[start] < '0' || s[start] > '9' {
			digits = 0
		}
		if digits <= kept || digits > most {
			continue
		}
		if _, err := timefmt.Parse(s[:start], f.beforeFraction); err == nil {
			return arena.Keep(append(append(arena.Buffer(), s[:start+kept]...), s[start+digits:]...))
		}
	}
	return s
}

// singleSpaced lets a space match a run of them, as in strptime. Logs pad their numbers so: "Jan  5".
func singleSpaced(s string) string {
	for strings.Contains(s, "  ") {
		s = strings.ReplaceAll(s, "  ", " ")
	}
	return s
}

func (f *timeFormat) unfit(s, why string) error {
	return fmt.Errorf("cannot read %s as %s: %s", quoted(s), quoted(f.written), why)
}

// spilled reports whether the library, which reads 30 February as 2 March, has carried a day over into the next
// month. It hides the fields that it read, but lets a later directive override an earlier one. So a suspect is read
// again with the month forced to January, or the year to a leap year, where every day fits.
func (f *timeFormat) spilled(arena *record.Arena, s string, t time.Time) bool {
	if t.Add(2*time.Hour).Day() > 4 { // two hours cover a clock change at midnight
		return false
	}
	reread := func(moreText, moreFormat string) time.Time { // with no leap second, which also moves the day
		source := arena.Keep(append(append(append(arena.Buffer(), s...), "|0|"...), moreText...))
		format := arena.Keep(append(append(append(arena.Buffer(), f.parsed...), "|%S|"...), moreFormat...))
		t, _ := timefmt.ParseInLocation(source, format, time.UTC) // it fitted before, and so does what was added
		return t
	}
	plain := reread("", "")
	return plain.Day() != reread("1", "%m").Day() || f.yearDay && plain.YearDay() == 1 && reread("2000", "%Y").YearDay() == 366
}
