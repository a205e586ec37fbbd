package progress

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/live"
)

func TestBars(t *testing.T) {
	s := live.Blank()
	if got := bars(s); got != nil {
		t.Errorf("an idle instance has the bars %v", got)
	}
	s.Tables = []live.Table{{Source: "users", OffsetsLeft: 1200}}
	s.Tasks = []live.Task{
		{Role: live.RoleRestoring, Restore: &live.Restore{Done: 10, Total: 100, SecondsLeft: 90}},
		{Role: live.RoleWarming, Restore: &live.Restore{Done: 40, Total: 100, SecondsLeft: 5}},
		{Role: live.RoleStandby, Restore: &live.Restore{Total: 5000, SecondsLeft: 900}},
		{Role: live.RoleRunning},
	}
	s.Run = &live.Run{Done: 1000, Total: 5000}
	s.Load.InputPerSecond = 500
	want := []Bar{
		{"loading the table users", "1,200 offsets left", 0, 0},
		{"restoring state", "25% of 200, 1m30s left", 50, 200},
		{"processing input", "20% of 5,000, 8s left", 1000, 5000},
	}
	if got := bars(s); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	s.Tables = nil
	s.Run.Done = 5000
	s.Graph.Nodes = []live.Node{{ID: "in", Kind: live.Source}}
	s.Tasks = []live.Task{{Segment: "in", Lag: 100}, {Segment: "counts", Lag: 7}}
	if got := bars(s); !slices.Equal(got, []Bar{{Name: "finishing", Note: "7 blocks left in the shuffles"}}) {
		t.Errorf("at the end of the input, the bars are %v", got)
	}
}

func TestOnlyLinesReachWhatIsNoTerminal(t *testing.T) {
	var out strings.Builder
	d := New(&out)
	err := d.While(nil, func() error {
		_, err := fmt.Fprintln(d, "a line")
		return errors.Join(err, io.EOF)
	})
	if !errors.Is(err, io.EOF) || out.String() != "a line\n" {
		t.Errorf("returned %v, and wrote %q", err, out.String())
	}
}
