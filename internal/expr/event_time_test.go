package expr

import (
	"testing"
	"time"

	"github.com/weirstream/weir/internal/record"
)

func TestAnEventTimeKeepsTheFineDigitsThatParseTimeReads(t *testing.T) {
	const value = `{"iso":"1970-01-01T00:00:01.002034Z","local":"01.01.1970 00:00:01.002034","old":"1969-12-31T23:59:59.99975Z"}`
	const local = `parse_time(local, "%d.%m.%Y %T.%f")`
	fine := record.Instant{Millis: 1002, Nanos: 34_000}
	for _, c := range []struct {
		source string
		zone   *time.Location
		want   record.Instant
	}{
		{"parse_time(iso)", nil, fine},
		{"parse_time(iso)", time.UTC, fine},
		{local, nil, fine},
		{local, time.UTC, fine},
		{"try(parse_time(local)) ?? " + local, nil, fine},
		{"let text = iso; text == null ? 0 : coalesce(missing, parse_time(text))", nil, fine},
		{"parse_time(old)", nil, record.Instant{Millis: -1, Nanos: 750_000}},
		{"parse_time(iso) + 1", nil, record.Instant{Millis: 1003}},
	} {
		fields := new(record.Fields)
		e, err := Compile(c.source, fields)
		if err != nil {
			t.Fatal(err)
		}
		if err := e.UseAsEventTime(c.zone); err != nil {
			t.Fatal(err)
		}
		v, err := e.Eval(recordFor(t, e, fields, value))
		if err != nil {
			t.Fatal(err)
		}
		got, err := new(record.TimeReader).Read(v)
		if err != nil || got != c.want {
			t.Errorf("%s: got %v and %v, want %v", c.source, got, err, c.want)
		}
	}
}
