package settings

import (
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

// listType is the type of the values that may be given more than once, and as a list in the file.
const listType = "list"

type value struct {
	text, kind string
	set        func(string) error
}

func (v *value) String() string { return v.text }
func (v *value) Type() string   { return v.kind }

func (v *value) Set(text string) error {
	if err := v.set(text); err != nil {
		return err
	}
	v.text = text
	return nil
}

// Parsed returns a value that stores what parse makes of its text. The help gives shown as the default.
func Parsed[T any](target *T, shown string, parse func(string) (T, error)) pflag.Value {
	return &value{text: shown, kind: "value", set: func(text string) error {
		parsed, err := parse(text)
		if err == nil {
			*target = parsed
		}
		return err
	}}
}

// Repeated returns a value that calls add each time it is given.
func Repeated(add func(string) error) pflag.Value { return &value{kind: listType, set: add} }

// OneOf returns a value that is one of two or more choices.
func OneOf(target *string, choices ...string) pflag.Value {
	return Parsed(target, *target, func(text string) (string, error) {
		if last := len(choices) - 1; !slices.Contains(choices, text) {
			return "", fmt.Errorf("use %s or %s", strings.Join(choices[:last], ", "), choices[last])
		}
		return text, nil
	})
}

// Float returns a value that is a number from least to most.
func Float(target *float64, least, most float64) pflag.Value {
	return Parsed(target, fmt.Sprint(*target), func(text string) (float64, error) {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || !(n >= least && n <= most) {
			return 0, fmt.Errorf("use a number from %v to %v", least, most)
		}
		return n, nil
	})
}

// Int returns a value that is a whole number from least to most.
func Int(target *int, least, most int) pflag.Value {
	return Parsed(target, strconv.Itoa(*target), func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("use a whole number from %d to %d", least, most)
		}
		return n, nil
	})
}

// Duration returns a value that is a duration of least or more.
func Duration(target *time.Duration, least time.Duration) pflag.Value {
	return Parsed(target, target.String(), func(text string) (time.Duration, error) { return parseDuration(text, least) })
}

// AutoOr returns a value that is a duration of least or more, or auto, which is the default and is stored as zero.
func AutoOr(target *time.Duration, least time.Duration) pflag.Value {
	return Parsed(target, "auto", func(text string) (time.Duration, error) {
		if strings.EqualFold(text, "auto") {
			return 0, nil
		}
		d, err := parseDuration(text, least)
		if err != nil {
			err = fmt.Errorf("%w, or auto", err)
		}
		return d, err
	})
}

func parseDuration(text string, least time.Duration) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil {
		return 0, errors.New("use a duration with a unit, such as 250ms, 10s or 2m")
	}
	if d < least {
		return 0, fmt.Errorf("use %s or more", least)
	}
	return d, nil
}

// Size returns a value that is a number of bytes, least or more.
func Size(target *int64, least int64) pflag.Value {
	format := func(n int64) string { return strings.ReplaceAll(humanize.IBytes(uint64(n)), " ", "") }
	return Parsed(target, format(*target), func(text string) (int64, error) {
		n, err := humanize.ParseBytes(text)
		if err != nil || n > math.MaxInt64 {
			return 0, errors.New("use a size such as 512MiB or 2GiB")
		}
		if int64(n) < least {
			return 0, fmt.Errorf("use %s or more", format(least))
		}
		return int64(n), nil
	})
}

// Addresses returns a value that is a list of host:port, repeated or with commas between. It replaces the default.
func Addresses(target *[]string) pflag.Value {
	var given []string
	return &value{text: strings.Join(*target, ","), kind: listType, set: func(text string) error {
		for address := range strings.SplitSeq(text, ",") {
			address = strings.TrimSpace(address)
			if !isAddress(address) {
				return errors.New("use HOST:PORT, such as localhost:9092, with commas between several")
			}
			given = append(given, address)
		}
		*target = given
		return nil
	}}
}

func isAddress(text string) bool {
	host, port, err := net.SplitHostPort(text)
	if err != nil || host == "" || strings.ContainsAny(host, "/ @") {
		return false
	}
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}
