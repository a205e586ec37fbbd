package topics

import (
	"testing"

	"github.com/weirstream/weir/internal/graph"
)

func TestOnlyStatelessJobsRollToANewManifestVersion(t *testing.T) {
	stateless := edited(t, "{id: counts, aggregate: {by: k, fields: {n: count()}}}", "filter: k > 0")
	for g, wantStop := range map[*graph.Graph]bool{edited(t): true, stateless: false} {
		first, err := extend(Manifest{}, g, source(6))
		if err != nil {
			t.Fatal(err)
		}
		released := first.next
		released.Version = 1
		upgrade, err := extend(released, g, source(6))
		if err != nil || upgrade.next.Version != manifestVersion || upgrade.mustStop() != wantStop {
			t.Errorf("got version %d, mustStop %v and %v; want mustStop %v", upgrade.next.Version, upgrade.mustStop(), err, wantStop)
		}
		// Version 1 put the plain digest in its claims.
		if refused := GroupDigest(g) != Digest(g); refused != wantStop {
			t.Errorf("that the group refuses to mix releases is %v, want %v", refused, wantStop)
		}
	}
}

func TestAnUnfinishedReshardDoesNotBlockAnUpgrade(t *testing.T) {
	first, err := extend(Manifest{}, edited(t), source(6))
	if err != nil {
		t.Fatal(err)
	}
	released := first.next
	released.Version = 1
	released.Sharding = released.Begin(8, []string{"job.counts.shuffle"})
	upgrade, err := extend(released, edited(t), source(6))
	if err != nil || upgrade.next.Target != 8 {
		t.Errorf("got the target %d and %v", upgrade.next.Target, err)
	}
}
