package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/live"
)

func board(tasks int) *live.Board {
	s := live.Blank()
	s.Topology = "shop"
	s.AtMS = 100_000
	s.BatchIntervalMS = 50
	s.Scale = &live.Scale{DesiredInstances: 3, DesiredShards: 8, Shards: 4}
	s.Shards = 4
	s.Store.CacheMisses = 9
	s.ReshardingTo = 6
	s.Totals.Commits.Observe(20 * time.Millisecond)
	s.Graph.Segments = []live.Segment{{Name: "orders", Stages: [][]string{{}}}}
	s.Graph.Nodes = []live.Node{{ID: "orders", Kind: live.Source, In: 7, Out: 5, Dead: map[string]int64{"decode": 2}}}
	for n := range tasks {
		s.Tasks = append(s.Tasks, live.Task{
			Task: fmt.Sprint("orders/", n), Segment: "orders", Role: live.RoleRunning, Lag: 3, WatermarkMS: new(int64(90_000 + n)),
		})
	}
	b := &live.Board{Release: "v1.2.3"}
	b.Show(s)
	return b
}

func get(handler http.Handler) string {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, &http.Request{Method: http.MethodGet})
	return response.Body.String()
}

func TestScrape(t *testing.T) {
	text := get(Handler(board(2)))
	for _, want := range []string{
		`weir_records_in_total{kind="source",step="orders",topology="shop"} 7`,
		`weir_records_dead_total{kind="source",reason="decode",step="orders",topology="shop"} 2`,
		`weir_lag_offsets{segment="orders",topology="shop"} 6`,
		`weir_watermark_delay_seconds{segment="orders",topology="shop"} 10`,
		`weir_batch_interval_seconds{topology="shop"} 0.05`,
		`weir_commit_duration_seconds_bucket{topology="shop",le="0.025"} 1`,
		`weir_state_cache_reads_total{result="miss",topology="shop"} 9`,
		`weir_shards{topology="shop"} 4`,
		`weir_resharding_to{topology="shop"} 6`,
		`weir_tasks{role="standby",topology="shop"} 0`,
		`weir_desired_instances{topology="shop"} 3`,
		`weir_desired_shards{topology="shop"} 8`,
		`version="v1.2.3"} 1`,
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("no line has %s", want)
		}
	}
}

func TestSeriesDoNotGrowWithTasks(t *testing.T) {
	if few, many := strings.Count(get(Handler(board(1))), "\nweir_"), strings.Count(get(Handler(board(500))), "\nweir_"); few != many {
		t.Errorf("%d series for one task, and %d for 500", few, many)
	}
}

func BenchmarkScrape(b *testing.B) {
	handler := Handler(board(64))
	for b.Loop() {
		get(handler)
	}
}
