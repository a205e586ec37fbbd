package stored

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/processor"
)

// The fixture was written by the release of version 1, with little state allowed on its way, and is never written again.
// That release deleted state as it sent it. Some is with the new shard, some in the shuffle and some yet to be sent,
// and rows wait for it.
func TestAReshardOfVersion1Finishes(t *testing.T) {
	t.Parallel()
	const folder = "testdata/reshard-v1"
	f := readFixture(t, folder)
	plan := f.plan(t)
	b := load(t, f)
	_, _, stop := b.serve(plan)
	underWay := false
	check(t, processor.Reshard(b.ctx, plan, b.config, processor.ReshardOptions{
		Shards: 3, Report: func(r processor.Resharding) { underWay = underWay || r.UnderWay },
	}))
	stop()
	if !underWay {
		t.Error("no reshard was under way")
	}
	b.send(f.Rest)
	check(t, b.finish(plan))
	got, want := b.results(), uninterrupted(t, folder)
	if len(want) < 50 || !slices.Equal(got, want) {
		t.Errorf("%d results, and an uninterrupted run has %d\nonly here:\n%s\nonly there:\n%s", len(got), len(want), without(got, want), without(want, got))
	}
}
