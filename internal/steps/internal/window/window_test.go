package window

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/spec"
)

func read(text string) (Windows, string) {
	file := spec.Read([]byte("{" + text + "}"))
	w, _ := Parse(file.Root().Mapping(Options))
	var faults []string
	for _, d := range file.Report.Errors() {
		faults = append(faults, d.Message)
	}
	return New(w), strings.Join(faults, "\n")
}

func mustRead(t *testing.T, text string) Windows {
	t.Helper()
	w, faults := read(text)
	if faults != "" {
		t.Fatal(faults)
	}
	return w
}

func instant(t *testing.T, text string) int64 {
	t.Helper()
	at, err := time.Parse("2006-01-02T15:04Z07:00", text)
	if err != nil {
		t.Fatal(err)
	}
	return at.UnixMilli()
}

func TestFileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"hopping: 1h":                          "needs `every`",
		"hopping: 1h, evry: 1m":                "evry",
		"hopping: 1h, every: 2h":               "longer than the window",
		"hopping: 10001ms, every: 1ms":         "in 10001 windows, and the limit is 10000",
		"tumbling: 1h, every: 1m":              "is for hopping windows",
		"tumbling: 1h, hopping: 1h, every: 1m": "of one kind",
		"zone: UTC":                            "is for tumbling and hopping windows",
		"tumbling: 1d, zone: Local":            "unknown time zone",
	} {
		if _, got := read(text); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%s: got %q, want one error with %q", text, got, want)
		}
	}
}

func TestDefinition(t *testing.T) {
	for text, want := range map[string]string{
		"tumbling: 1s":                       "tumbling windows of 1000 ms",
		"hopping: 1s, every: 1s":             "tumbling windows of 1000 ms",
		"hopping: 10s, every: 1ms":           "hopping windows of 10000 ms every 1 ms",
		"tumbling: 1s, zone: Asia/Kathmandu": "tumbling windows of 1000 ms in Asia/Kathmandu",
	} {
		if got := mustRead(t, text).String(); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestLocalBounds(t *testing.T) {
	for _, c := range [][5]string{
		{"1d", "Europe/Paris", "2023-03-26T12:00+02:00", "2023-03-26T00:00+01:00", "2023-03-27T00:00+02:00"},
		{"1d", "Europe/Paris", "2023-10-29T23:59+01:00", "2023-10-29T00:00+02:00", "2023-10-30T00:00+01:00"},
		{"6h", "Europe/Paris", "2023-10-29T02:30+01:00", "2023-10-29T00:00+02:00", "2023-10-29T06:00+01:00"},
		{"2h", "Europe/Paris", "2023-10-29T02:30+01:00", "2023-10-29T02:00+02:00", "2023-10-29T04:00+01:00"},
		{"1h", "Europe/Paris", "2023-10-29T02:30+02:00", "2023-10-29T02:00+02:00", "2023-10-29T02:00+01:00"},
		{"1h", "Europe/Paris", "2023-10-29T02:30+01:00", "2023-10-29T02:00+01:00", "2023-10-29T03:00+01:00"},
		{"1h", "Europe/Paris", "2023-03-26T01:30+01:00", "2023-03-26T01:00+01:00", "2023-03-26T03:00+02:00"},
		{"1h", "Asia/Kolkata", "2023-01-01T10:15+05:30", "2023-01-01T10:00+05:30", "2023-01-01T11:00+05:30"},
		{"1d", "-03:30", "1969-12-31T10:00-03:30", "1969-12-31T00:00-03:30", "1970-01-01T00:00-03:30"},
		{"1d", "America/Sao_Paulo", "2017-10-15T12:00-02:00", "2017-10-15T01:00-02:00", "2017-10-16T00:00-02:00"}, // no midnight
		{"1d", "America/Havana", "2023-11-05T00:30-05:00", "2023-11-05T00:00-04:00", "2023-11-06T00:00-05:00"},    // two
		{"1d", "Pacific/Apia", "2011-12-29T12:00-10:00", "2011-12-29T00:00-10:00", "2011-12-31T00:00+14:00"},      // no 30th
		{"1d", "Europe/Paris", "2096-12-31T12:00+01:00", "2096-12-31T00:00+01:00", "2097-01-01T00:00+01:00"},
	} {
		w := mustRead(t, "tumbling: "+c[0]+", zone: '"+c[1]+"'")
		if p := w.Pane(instant(t, c[2])); p.Start != instant(t, c[3]) || p.End != instant(t, c[4]) {
			t.Errorf("%v: got %v to %v", c, time.UnixMilli(p.Start).UTC(), time.UnixMilli(p.End).UTC())
		}
	}
}

func TestWindowsAndPanesTileTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for zone, change := range map[string]string{
		"": "1970-01-01T00:00Z", "Europe/Paris": "2023-10-29T01:00Z", "America/Sao_Paulo": "2017-10-15T03:00Z", "America/Havana": "2023-11-05T05:00Z",
		"Australia/Lord_Howe": "2023-04-01T15:00Z", "Pacific/Apia": "2011-12-30T10:00Z", "Antarctica/Troll": "2023-03-26T01:00Z",
		"America/Juneau": "1867-10-19T00:31Z", "Europe/London": "2096-12-31T00:00Z",
	} {
		for _, shape := range []string{
			"tumbling: 7m", "tumbling: 1h", "tumbling: 90m", "tumbling: 2h", "tumbling: 1d", "tumbling: 7d",
			"hopping: 1h, every: 25m", "hopping: 1d, every: 1h", "hopping: 7h, every: 3h", "hopping: 3d, every: 1d",
		} {
			if zone != "" {
				shape += ", zone: " + zone
			}
			w := mustRead(t, shape)
			p := w.Pane(instant(t, change) - 2*w.length)
			for p.Start < instant(t, change)+2*w.length {
				for _, at := range []int64{p.Start, p.Start + random.Int64N(p.End-p.Start), p.End - 1} {
					if w.Pane(at) != p || at < w.End(p.First-1) || at >= w.End(p.First) || at < w.Start(p.Last) || at >= w.Start(p.Last+1) {
						t.Fatalf("%s: %d is not held by just the windows of %+v", shape, at, p)
					}
				}
				start := w.Start(p.Last)
				end := w.End(p.Last)
				if start >= w.Start(p.Last+1) || end >= w.End(p.Last+1) || end-start > w.Span() || w.Ending(end) != p.Last {
					t.Fatalf("%s: window %d is %d to %d", shape, p.Last, start, end)
				}
				next := w.Pane(p.End)
				if next.Start != p.End {
					t.Fatalf("%s: %+v is followed by %+v", shape, p, next)
				}
				p = next
			}
		}
	}
}

func TestExtremeWatermarksAndNoAllocation(t *testing.T) {
	for _, text := range []string{"hopping: 36500d, every: 7d", "tumbling: 1ms", "hopping: 3d, every: 1d, zone: Europe/Paris"} {
		w := mustRead(t, text)
		if w.FirstOpen(math.MinInt64) >= w.FirstOpen(-1e14) || w.FirstOpen(math.MaxInt64) <= w.FirstOpen(3e14) {
			t.Errorf("%s: an extreme watermark wraps round", text)
		}
		if n := testing.AllocsPerRun(10, func() { w.End(w.Pane(4e12).Last) }); n > 0 {
			t.Errorf("%s: %v allocations", text, n)
		}
	}
}
