// Package redact removes record contents from errors, so that they can be logged. It imports no other package of weir.
//
// It rests on one convention: an error message shows text from a record in Go's quotes (%q), and a number as a number.
// Both are removed from every message, so a new message is safe without a change here. Code that cannot be held to the
// convention, such as a user's operator, has its errors wrapped by Foreign.
package redact

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
)

// mask stands where something was removed.
const mask = "***"

// timeAdvice matches the advice on reading times, which is of no use without its numbers and quoted text.
const timeAdvice = `ISO 8601(?:, like 2024-01-31T09:30:00Z)?|RFC 1123|date_add\("(?:milli)?second", x, 0\)|string\(x\), "%Y%m%d"`

// literal matches, in order: text in quotes, which may have been cut short; a character in quotes; timeAdvice; a number
// that is known to be a position, a size or a limit; a word, so that the digits in sha256 stay; and any other number or time.
var literal = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.?)*"?` +
	`|'(?:\\.[0-9a-f]*|[^\\])'` +
	`|(?P<kept>` + timeAdvice +
	`|(?:(?:at byte|offset|partition|schema id|with id|limit is|limit of|at most) |[\w.-]+\.go:)\d+\b|\d+ (?:bytes|rounds|places|digits)\b|round\(x, \d+|64-bit` +
	`|[\pL_](?:[\pL\d_]|[.-]+[\pL\d_])*)` +
	`|[-+]?\d(?:[.:+-]*\w)*`)

var keptGroup = literal.SubexpIndex("kept")

// Text returns message with its quoted text and numbers masked. Quoted text stays where isName, if not nil, says that it is
// a name from the topology.
func Text(message string, isName func(string) bool) string {
	return literal.ReplaceAllStringFunc(message, func(match string) string {
		switch {
		case match[0] == '"' && isName != nil && isName(strings.Trim(match, `"`)):
			return match
		case match[0] == '"':
			return `"` + mask + `"`
		case literal.FindStringSubmatch(match)[keptGroup] != "":
			return match
		}
		return mask
	})
}

// Quoted returns text with only its quoted text masked.
func Quoted(text string) string {
	return literal.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return `"` + mask + `"`
		}
		return match
	})
}

// Error returns err with a message that may be logged. It still wraps err. For isName, see Text.
func Error(err error, isName func(string) bool) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	inner, isForeign := errors.AsType[foreign](err)
	if isForeign {
		before, _, _ := strings.Cut(message, inner.Error())
		return redacted{message: Text(before, isName) + mask + " (" + inner.goType + ")", cause: err}
	}
	return redacted{message: Text(message, isName), cause: err}
}

type redacted struct {
	message string
	cause   error
}

func (r redacted) Error() string { return r.message }
func (r redacted) Unwrap() error { return r.cause }

// Foreign returns an error whose message is that of cause, an error or the value of a panic. Of that message, Error
// keeps nothing but the Go type of cause.
func Foreign(cause any) error {
	err, isError := cause.(error)
	if !isError {
		err = fmt.Errorf("%v", cause)
	}
	return foreign{error: err, goType: fmt.Sprintf("%T", cause)}
}

type foreign struct {
	error
	goType string
}

func (f foreign) Unwrap() error { return f.error }

var number = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// Key is the text of a record's key, as an argument of a warning.
type Key string

// LogValue describes the key without showing it, well enough to see why two keys never match.
func (k Key) LogValue() slog.Value {
	kind := "text"
	switch text := string(k); {
	case strings.HasPrefix(text, "["):
		kind = "list"
	case strings.HasPrefix(text, "{"):
		kind = "object"
	case number.MatchString(text):
		kind = "number"
	}
	return slog.StringValue(fmt.Sprintf("%s of length %d", kind, len(k)))
}
