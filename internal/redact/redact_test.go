package redact

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func isAmount(name string) bool { return name == "amount" }

func TestTextKeepsOnlyNamesTypesAndPositions(t *testing.T) {
	for message, want := range map[string]string{
		`field "amount": int: the text "4111 \"1111\"" is not a number`: `field "amount": int: the text "***" is not a number`,
		`cannot read "cut short...: its partition's time`:               `cannot read "***"`,
		`invalid JSON at byte 12: expected a value, found '"' and 0xff`: `invalid JSON at byte 12: expected a value, found *** and ***`,
		`its time is 2024-01-31T09:30:00.5Z, and its partition's was 7`: `its time is ***, and its partition's was ***`,
		`sha256: -4.5e+30 is not a 64-bit integer in UTF-8`:             `sha256: *** is not a 64-bit integer in UTF-8`,
		`the key has 9000 bytes, and the limit is 8192`:                 `the key has 9000 bytes, and the limit is 8192`,
		`moved by offset 41 of views-2, partition 3`:                    `moved by offset 41 of views-2, partition 3`,
		`cannot read "7" as ISO 8601; parse_time(string(x), "%Y%m%d")`:  `cannot read "***" as ISO 8601; parse_time(string(x), "%Y%m%d")`,
		`7: say which, as in date_add("second", x, 0)`:                  `***: say which, as in date_add("second", x, 0)`,
		`panic at main.go:42: index out of range [4111]`:                `panic at main.go:42: index out of range [***]`,
	} {
		if got := Text(message, isAmount); got != want {
			t.Errorf("%s\n got %s\nwant %s", message, got, want)
		}
	}
}

func TestForeignErrorsLeaveOnlyTheirType(t *testing.T) {
	cause := fmt.Errorf("no account for ada: %w", io.EOF)
	full := fmt.Errorf("operator score: %w", Foreign(cause))
	if want := "operator score: no account for ada: EOF"; full.Error() != want {
		t.Errorf("the full message is %q, want %q", full, want)
	}
	safe := Error(full, nil)
	if want := "operator score: *** (*fmt.wrapError)"; safe.Error() != want || !errors.Is(safe, io.EOF) {
		t.Errorf("got %q, want %q and its cause", safe, want)
	}
}

func TestKeyIsLoggedAsItsTypeAndLength(t *testing.T) {
	for key, want := range map[string]string{"7": "number of length 1", "user-7": "text of length 6", `["a","b"]`: "list of length 9"} {
		if got := Key(key).LogValue().String(); got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}

func FuzzTextIsTheSameForEveryValue(f *testing.F) {
	f.Add(`a" at byte 7 \`, int64(-4111), 1e300, '"')
	f.Add("\n\xff", int64(0), -0.5, '\'')
	f.Add("'", int64(9), 3e-9, '\x00')
	f.Fuzz(func(t *testing.T, text string, whole int64, float float64, character rune) {
		if float-float != 0 {
			t.Skip("records hold no infinity or NaN")
		}
		got := Text(fmt.Sprintf("text %q, whole %d, float %v, character %q: end", text, whole, float, character), nil)
		if want := `text "***", whole ***, float ***, character ***: end`; got != want {
			t.Errorf("got %s", got)
		}
	})
}
