package race

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/bench/internal/suite"
)

func twoEngines() []result {
	took := func(seconds ...time.Duration) (samples []sample) {
		for _, s := range seconds {
			samples = append(samples, sample{records: 1_200_000, cpu: s * time.Second, wall: 2 * s * time.Second, peakRSS: int64(s) * 50e6})
		}
		return samples
	}
	return []result{{"q1", []entry{
		{engine: suite.Weir, samples: took(4, 1, 2)},
		{engine: suite.Streams, setup: "commit 1s", samples: took(12, 6)},
	}}}
}

func TestTableHasMediansSpreadsAndRatios(t *testing.T) {
	var out strings.Builder
	if err := writeTable(&out, twoEngines()); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"q1 weir 600 (300 to 1200) 300 (150 to 600) 100 (50 to 200)",
		"q1 kafka_streams, commit 1s 150 (100 to 200) 75 (50 to 100) 450 (300 to 600)",
		"q1 weir / kafka_streams 4.00x 4.00x 0.22x",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no row %q in\n%s", want, &out)
		}
	}
}

func TestJSONHasMediansAndSpreads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	if err := writeJSON(path, twoEngines()); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var got []map[string]any
	if err := json.Unmarshal(text, &got); err != nil {
		t.Fatal(err)
	}
	want := []map[string]any{{
		"query":         "q1",
		"weir":          map[string]any{"records_per_cpu_second": 600e3, "records_per_second": 300e3, "peak_rss_bytes": 100e6},
		"kafka_streams": map[string]any{"records_per_cpu_second": 150e3, "records_per_second": 75e3, "peak_rss_bytes": 450e6},
		"spreads": map[string]any{
			"weir":          map[string]any{"records_per_cpu_second": []any{300e3, 1200e3}, "records_per_second": []any{150e3, 600e3}, "peak_rss_bytes": []any{50e6, 200e6}},
			"kafka_streams": map[string]any{"records_per_cpu_second": []any{100e3, 200e3}, "records_per_second": []any{50e3, 100e3}, "peak_rss_bytes": []any{300e6, 600e6}},
		},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// winAndLoss has weir 16 times as fast as Kafka Streams on q0, and half as fast on q2.
func winAndLoss() []result {
	took := func(engine string, seconds time.Duration) entry {
		return entry{engine: engine, samples: []sample{{records: 1e6, cpu: seconds * time.Second, wall: time.Second, peakRSS: 1}}}
	}
	return []result{
		{"q0", []entry{took(suite.Weir, 5), took(suite.Streams, 80), took(floor, 4)}},
		{"q2", []entry{took(suite.Weir, 2), took(suite.Streams, 1)}},
		{"count", []entry{took(suite.Weir, 1), took(suite.Streams, 100)}},
	}
}

func TestSummaryIsOfNexmarkAlone(t *testing.T) {
	var out strings.Builder
	if err := writeSummary(&out, winAndLoss()); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(out.String()), " ")
	if strings.Contains(got, flink) {
		t.Errorf("Flink did not run, and is in\n%s", &out)
	}
	for _, want := range []string{
		"weir / kafka_streams k records/CPU-s 2.83x 0.50x 16.00x 2",
		"weir / floor k records/CPU-s 0.80x 0.80x 0.80x 1",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

func TestChartShowsLosses(t *testing.T) {
	var svg struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal(drawChart(winAndLoss()), &svg); err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(svg.Texts, "|"), "q2|500|1000 (weir: 0.50 times)"; !strings.Contains(got, want) {
		t.Errorf("no %q in %q", want, got)
	}
}
