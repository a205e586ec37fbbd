package spec

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/weirstream/weir/internal/diag"
)

// Every reader of a scalar returns false where the node is absent or wrong.

// ReadScalar returns a scalar as it was spelled. want says what to write in place of anything else.
func ReadScalar(n Node, want string) (string, bool) {
	if !n.readable() {
		return "", false
	}
	if !n.is(yaml.ScalarNode) || n.isNull() {
		n.mismatch(want)
		return "", false
	}
	return n.yaml.Value, true
}

// ReadText returns a scalar as it was spelled.
func ReadText(n Node) (string, bool) { return ReadScalar(n, "text") }

// ReadBool reads true or false.
func ReadBool(n Node) (value, ok bool) {
	s, ok := ReadEnum(n, "true", "false")
	return s == "true", ok
}

// ReadInt reads a whole number from least to most.
func ReadInt(n Node, least, most int) (int, bool) {
	want := fmt.Sprintf("a whole number from %d to %d", least, most)
	s, ok := ReadScalar(n, want)
	if !ok {
		return 0, false
	}
	i, err := strconv.Atoi(s)
	if err != nil || i < least || i > most {
		n.mismatch(want)
		return 0, false
	}
	return i, true
}

// ReadEnum reads one of values in any letter case, and returns it as values spells it.
func ReadEnum(n Node, values ...string) (string, bool) {
	want := diag.Join(values, "or")
	s, ok := ReadScalar(n, want)
	if !ok {
		return "", false
	}
	for _, v := range values {
		if strings.EqualFold(s, v) {
			return v, true
		}
	}
	n.mismatch(want)
	return "", false
}

var identifier = regexp.MustCompile(`^[\pL\pM\pN_-]+$`)

// IsID reports whether s can name a source, a step or a branch.
func IsID(s string) bool { return identifier.MatchString(s) }

// ReadID reads the name of a source, a step or a branch. A misspelt one is still returned, so that what refers to it
// gets no error of its own.
func ReadID(n Node) (string, bool) {
	const want = "a name of letters, digits, - and _"
	s, ok := ReadScalar(n, want)
	if ok && !IsID(s) {
		n.mismatch(want)
		return s, false
	}
	return s, ok
}

const (
	day = 24 * time.Hour
	// MaxDuration is a hundred years, which leaves room to add durations to each other.
	MaxDuration = 36500 * day
)

var (
	units = map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day,
	}
	durationPart  = regexp.MustCompile(`(\d+(?:\.\d+)?)(ms|s|m|h|d)`)
	wholeDuration = regexp.MustCompile(`^(?:` + durationPart.String() + `)+$`)
	bareNumber    = regexp.MustCompile(`^\d+(\.\d+)?$`)
)

// ReadDuration reads a duration of zero or more whole milliseconds, such as 10s, 1.5h or 1h30m.
func ReadDuration(n Node) (time.Duration, bool) {
	const want = "a duration in ms, s, m, h or d, such as 10s or 1h30m"
	s, ok := ReadScalar(n, want)
	switch {
	case !ok:
		return 0, false
	case s == "0":
		return 0, true
	case bareNumber.MatchString(s):
		n.Errorf("%s has no unit; write %[2]ss for seconds, or use ms, m, h or d", n.name, brief(s))
		return 0, false
	case !wholeDuration.MatchString(s):
		n.mismatch(want)
		return 0, false
	}
	var ms float64 // exact far beyond MaxDuration
	for _, part := range durationPart.FindAllStringSubmatch(s, -1) {
		count, _ := strconv.ParseFloat(part[1], 64) // too many digits give infinity, which is refused below
		ms += count * float64(units[part[2]].Milliseconds())
	}
	switch {
	case ms > float64(MaxDuration.Milliseconds()):
		n.mismatch(fmt.Sprintf("at most %dd", MaxDuration/day))
	case math.Abs(ms-math.Round(ms)) > ms*1e-14:
		n.mismatch("a whole number of milliseconds")
	default:
		return time.Duration(math.Round(ms)) * time.Millisecond, true
	}
	return 0, false
}

// ReadPositiveDuration reads a duration of at least a millisecond.
func ReadPositiveDuration(n Node) (time.Duration, bool) {
	d, ok := ReadDuration(n)
	if ok && d == 0 {
		n.mismatch("a duration of at least 1ms")
		return 0, false
	}
	return d, ok
}
