package replica

import (
	"log/slog"
	"testing"

	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/statestore"
)

func TestAFlushOfWhatNoCommitCoversIsAViolation(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	db, err := statestore.Open("", 4<<20, log)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	r := NewManager(Manager{DB: db, Log: log}).New("counts/0", 0, []Changelog{{Step: "counts"}})
	r.stores[0].shard, err = db.Shard(r.id(r.stores[0]))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	shard := r.Shards()[0]
	shard.Put([]byte("a"), []byte("1"))
	shard.Changes(func(_, _ []byte) {})
	defer func() {
		violation, _ := recover().(invariant.Violation)
		if (violation.Rule == invariant.DiskHoldsOneCommit) != invariant.Enabled {
			t.Errorf("the flush gave %v, and invariant.Enabled is %v", violation, invariant.Enabled)
		}
	}()
	if err := r.Flush(); err != nil {
		t.Fatal(err)
	}
}
