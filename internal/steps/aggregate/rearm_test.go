package aggregate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
)

func TestANewTTLReachesEveryKeyInBoundedCalls(t *testing.T) {
	const keys, steps = 4000, "{id: s, aggregate: {by: k, %sfields: {d: count_distinct(v)}}}"
	r := steptest.New(t, fmt.Sprintf(steps, ""))
	for i := range 2 * keys {
		r.Add(int64(i%2), fmt.Sprintf(`{"k":%d,"v":%d}`, i/2, i))
	}
	r.EndBatch(0)
	plan, err := topology.Parse("job.yaml", steptest.File(fmt.Sprintf(steps, "ttl: 10ms, ")))
	if err != nil {
		t.Fatal(err)
	}
	r.Restart(plan)
	var first []byte
	r.Scan(nil, nil, func(key, _ []byte) bool {
		first = slices.Clone(key)
		return false
	})
	if err := r.Receiver.(step.Rearmer).Rearm(first); err != nil {
		t.Fatal(err)
	}
	r.MostWork = 0
	r.Fire()
	r.Restart(nil)
	r.Want(10, "")
	if r.MostWork > keys/2 {
		t.Errorf("one call did %d units of work", r.MostWork)
	}
	if gone := strings.Count(r.EndBatch(11), "gone"); gone != keys {
		t.Errorf("%d keys of %d got a tombstone", gone, keys)
	}
	r.WantNothingKept()
}
