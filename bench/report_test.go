package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/bench/internal/arena"
)

func twoEngines() []result {
	took := func(seconds ...time.Duration) (samples []sample) {
		for _, s := range seconds {
			samples = append(samples, sample{records: 1_200_000, cpu: s * time.Second, wall: 2 * s * time.Second, peakRSS: int64(s) * 50e6})
		}
		return samples
	}
	return []result{{"q1", []entry{{arena.Weir, "", took(4, 1, 2)}, {arena.Streams, "commit 1s", took(12, 6)}}}}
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

func TestJSONHasMedians(t *testing.T) {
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
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
