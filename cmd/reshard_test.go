package cmd

import (
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/processor"
)

func TestAReshardIsToldInLinesOrAsABar(t *testing.T) {
	at := func(stalled bool, first, second processor.SegmentMove) processor.Resharding {
		first.Steps = []string{"a", "b"}
		second.Steps = []string{"c"}
		return processor.Resharding{From: 2, To: 4, Slots: 8000, Stalled: stalled, Moves: []processor.SegmentMove{first, second}}
	}
	moved := processor.SegmentMove{Done: true, Sent: 2048}
	const events = "no instance is running; the reshard goes on when one starts\na, b: moved, 2.0 KiB sent\n"
	const note = "c: 25% of slots, 10 B sent, rows waiting: 1,500"
	for terminal, want := range map[bool]string{true: events, false: events + note + "\n"} {
		var out, lines strings.Builder
		var now time.Time
		reporter := &reshardReporter{out: &out, progress: &lines, name: "shop", now: func() time.Time { return now }}
		if terminal && reporter.bars() != nil {
			t.Error("a bar would be drawn over the cost")
		}
		for _, r := range []processor.Resharding{
			at(false, processor.SegmentMove{Bytes: 1024}, processor.SegmentMove{Bytes: 1}),
			at(true, processor.SegmentMove{}, processor.SegmentMove{}),
			at(true, processor.SegmentMove{}, processor.SegmentMove{}),
			at(false, moved, processor.SegmentMove{SlotsSent: 2000, Sent: 10, Waiting: 1500}),
		} {
			now = now.Add(reshardReport)
			reporter.report(r)
		}
		if lines.String() != want || !strings.Contains(out.String(), "about 1025 bytes") {
			t.Errorf("on a terminal: %v; got the cost %q and the lines %q, want %q", terminal, &out, &lines, want)
		}
		if bar := reporter.bars()[0]; bar.Done != 10_000 || bar.Total != 16_000 || bar.Note != note {
			t.Errorf("the bar is %+v", bar)
		}
	}
}
