package expr

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

func TestTimeArguments(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{`format_time(1e30 + n)`, `! outside the years`},
		{`map([1600000001, 1600000001000, 1600000001000000, 1600000001000000000, "1600000001"], format_time(#, "%F %T"))`, `["2020-09-13 12:26:41","2020-09-13 12:26:41","2020-09-13 12:26:41","2020-09-13 12:26:41","2020-09-13 12:26:41"]`},
		{`[date_trunc("second", 1600000001.5), time_bucket("10s", 1600000001), date_diff("second", 1600000000, at), parse_time("1600000001")]`, `[1600000001000,1600000000000,110003900,1600000001000]`},
		{`[year(parse_time("1971-06-01")), year(make_time(1971, 6, 1) + duration("1d")), year(make_time(9999, 12, 31)), year(86400000)]`, `[1971,1971,9999,1970]`},
		{`let born = {at: parse_time("1971-06-01")}; map([born.at], year(#))`, `[1971]`},
		{`year(20240108 + n)`, `! date_add("second", x, 0)`},
		{`parse_time(string(20240108 + n))`, `! one billion`},
		{`[year(date_add("second", 631152000 + n, 0)), year(date_add("millisecond", 31536000000 + n, 0))]`, `[1990,1971]`},
		{`map(["5", "500000", "5000001", "500000999"], parse_time("2020-09-13 14:26:41." + # + "+0200", "%F %T.%f%z"))`, `[1600000001500,1600000001500,1600000001500,1600000001500]`},
		{`map(["123", "1234567", "123456789"], parse_time("20200913122641" + #, "%Y%m%d%H%M%S%f"))`, `[1600000001123,1600000001123,1600000001123]`},
		{`parse_time("2020-09-13 12:26:41.123456789" + string(n), "%F %T.%f")`, `! cannot read`},
	} {
		e, r := compiled(t, c.source, sample)
		got := show(e.Eval(r))
		part, fails := strings.CutPrefix(c.want, "! ")
		if got != c.want && (!fails || got[0] != '!' || !strings.Contains(got, part)) {
			t.Errorf("%s: got %s, want %s", c.source, got, c.want)
		}
	}
}

func TestZoneAppliesWhereACallNamesNone(t *testing.T) {
	oslo, err := record.Zone("Europe/Oslo")
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{
		`parse_time(local)`,
		`parse_time(local, "%F %T")`,
		`parse_time("2020-09-13 12:00:00", "%F %T", "UTC")`,
		`make_time(2020, 9, 13, 14)`,
		`date_trunc("hour", local)`,
		`let x = local; date_add("hour", 0, x)`,
	} {
		e, r := compiled(t, source, `{"local":"2020-09-13 14:00:00"}`)
		if err := e.UseAsEventTime(oslo); err != nil {
			t.Fatal(err)
		}
		if got := show(e.Eval(r)); got != "1599998400000" {
			t.Errorf("%s: got %s, want noon in UTC", source, got)
		}
	}
}
