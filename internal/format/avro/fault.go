package avro

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// fault is an error in one part of a value. Its path is gathered as the walk unwinds, so a sound value pays nothing.
type fault struct {
	cause error
	path  []string // innermost first
}

func faultf(format string, args ...any) *fault { return &fault{cause: fmt.Errorf(format, args...)} }

func (f *fault) inField(name string) *fault { return f.in("." + excerpt(name)) }
func (f *fault) inItem(i int) *fault        { return f.in("[" + strconv.Itoa(i) + "]") }
func (f *fault) inEntry(key string) *fault  { return f.in("[" + strconv.Quote(excerpt(key)) + "]") }

var plainName = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

// inMember is inField for a name from a record. One that no field would have is likely data, and is quoted as data is.
func (f *fault) inMember(name string) *fault {
	if plainName.MatchString(name) {
		return f.inField(name)
	}
	return f.inEntry(name)
}

func (f *fault) in(part string) *fault {
	f.path = append(f.path, part)
	return f
}

func (f *fault) Unwrap() error { return f.cause }

func (f *fault) Error() string {
	if len(f.path) == 0 {
		return f.cause.Error()
	}
	const ends = 6
	path := slices.Clone(f.path)
	slices.Reverse(path)
	if len(path) > 2*ends {
		path = slices.Replace(path, ends, len(path)-ends, " ... ")
	}
	return "field " + strings.TrimPrefix(strings.Join(path, ""), ".") + ": " + f.cause.Error()
}

func excerpt(s string) string {
	const most = 64
	if len(s) > most {
		return strings.ToValidUTF8(s[:most], "") + "..."
	}
	return s
}

// shown describes text or a number for a message.
func shown(v record.Value) string {
	if v.Kind() == record.Text {
		return strconv.Quote(excerpt(v.Text()))
	}
	return excerpt(string(v.AppendJSON(nil)))
}
