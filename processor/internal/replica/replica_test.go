package replica

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/statestore"
)

const topic = "changelog"

// harness is one changelog of one partition, on a broker in memory that keeps no tombstone when it compacts.
type harness struct {
	*testing.T
	ctx      context.Context
	broker   *kfake.Cluster
	cluster  *cluster.Cluster
	producer *kgo.Client
	log      Changelog
}

func newHarness(t *testing.T) *harness {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	h := &harness{T: t, ctx: ctx}
	var err error
	h.broker, err = fake.NewCluster(kfake.NumBrokers(1))
	h.must(err)
	t.Cleanup(h.broker.Close)
	h.must(h.broker.CreateTopic(topic, 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "0"}))
	h.cluster, err = cluster.Connect(ctx, cluster.Access{Brokers: h.broker.ListenAddrs()}, slog.New(slog.DiscardHandler))
	h.must(err)
	t.Cleanup(h.cluster.Close)
	found, err := h.cluster.Find(ctx, topic)
	h.must(err)
	h.log = Changelog{Step: "counts", ID: "counts", Topic: topics.Topic{Topic: found[topic]}}
	h.producer, err = kgo.NewClient(kgo.SeedBrokers(h.broker.ListenAddrs()...), kgo.TransactionalID("owner"))
	h.must(err)
	t.Cleanup(h.producer.Close)
	return h
}

func (h *harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// newReplica returns a replica on a disk of its own.
func (h *harness) newReplica() *Replica {
	log := slog.New(slog.DiscardHandler)
	db, err := statestore.Open("", 4<<20, log)
	h.must(err)
	fetcher, err := fetch.New(h.cluster, 1<<20)
	h.must(err)
	manager := NewManager(Manager{DB: db, Cluster: h.cluster, Fetcher: fetcher, Log: log, Ready: func() {}, Busy: func() float64 { return 1 }})
	r := manager.New("counts/0", 0, []Changelog{h.log})
	h.Cleanup(func() {
		r.Close()
		fetcher.Close()
		h.must(db.Close())
	})
	return r
}

func (h *harness) load(r *Replica, committed Commit) *Replica {
	h.Helper()
	h.must(r.Load(h.ctx, committed))
	return r
}

// write applies changes such as "a=1", or "a=" for a deletion, and logs them in a transaction.
func (h *harness) write(r *Replica, end kgo.TransactionEndTry, changes ...string) (Commit, error) {
	shard := r.Shards()[0]
	for _, change := range changes {
		if key, value, _ := strings.Cut(change, "="); value == "" {
			shard.Delete([]byte(key))
		} else {
			shard.Put([]byte(key), []byte(value))
		}
	}
	var records []*kgo.Record
	shard.Changes(func(key, value []byte) { records = append(records, &kgo.Record{Topic: topic, Key: key, Value: value}) })
	h.must(h.producer.BeginTransaction())
	h.must(h.producer.ProduceSync(h.ctx, records...).FirstErr())
	h.must(h.producer.EndTransaction(h.ctx, end))
	return r.PrepareCommit(func(string) int64 { return records[len(records)-1].Offset + 1 })
}

func (h *harness) commit(r *Replica, changes ...string) Commit {
	h.Helper()
	committed, err := h.write(r, kgo.TryCommit, changes...)
	h.must(err)
	return committed
}

func (h *harness) wantState(r *Replica, want map[string]string) {
	h.Helper()
	got := map[string]string{}
	r.Shards()[0].Scan(nil, nil, func(key, value []byte) bool {
		got[string(key)] = string(value)
		return true
	})
	if !maps.Equal(got, want) {
		h.Errorf("the state is %v, want %v", got, want)
	}
}

func (h *harness) wantLost(err error, phrase string) {
	h.Helper()
	if !errors.Is(err, topics.ErrStateLost) || !strings.Contains(err.Error(), phrase) {
		h.Errorf("got %v, want lost state with %q", err, phrase)
	}
}

func TestASavedCopyReplaysOnlyWhatItLacks(t *testing.T) {
	h := newHarness(t)
	first := h.load(h.newReplica(), Commit{})
	committed := h.commit(first, "a=1", "b=1", "c=1")
	h.must(first.FlushAndClose())
	second := h.load(h.newReplica(), committed)
	committed = h.commit(second, "a=", "b=2")
	_, err := h.write(second, kgo.TryAbort, "c=aborted")
	h.must(err)

	h.wantState(h.load(first, committed), map[string]string{"b": "2", "c": "1"})
	if replayed := first.Status().Replayed; replayed != 2 {
		t.Errorf("%d entries were replayed, want 2", replayed)
	}
}

func TestAStandbyCatchesUpAndThenLoads(t *testing.T) {
	h := newHarness(t)
	committed := h.commit(h.load(h.newReplica(), Commit{}), "a=1")
	standby := h.newReplica()
	ctx, cancel := context.WithCancel(h.ctx)
	defer cancel()
	standby.manager.Ready = cancel
	if err := standby.Follow(ctx); !errors.Is(err, context.Canceled) || !standby.Status().Ready() {
		t.Fatalf("Follow returned %v, with the status %+v", err, standby.Status())
	}
	h.wantState(h.load(standby, committed), map[string]string{"a": "1"})
	if replayed := standby.Status().Replayed; replayed != 0 {
		t.Errorf("%d entries were replayed, want none", replayed)
	}
}

func TestACopyThatCompactionHasPassedIsRebuilt(t *testing.T) {
	for name, pause := range map[string]func(*Replica) error{
		"stopped": (*Replica).FlushAndClose,
		"frozen":  func(*Replica) error { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			owner := h.load(h.newReplica(), Commit{})
			old := h.load(h.newReplica(), h.commit(owner, "kept=1", "a=1"))
			h.must(old.Flush())
			h.must(pause(old))
			h.commit(owner, "a=", "b=1")
			committed := h.commit(owner, "c=1")
			h.broker.Compact()
			h.wantState(h.load(old, committed), map[string]string{"kept": "1", "b": "1", "c": "1"})
		})
	}
}

func TestALastTombstoneMayExpire(t *testing.T) {
	h := newHarness(t)
	owner := h.load(h.newReplica(), Commit{})
	h.commit(owner, "kept=1", "a=1")
	committed := h.commit(owner, "a=")
	h.broker.Compact()
	h.wantState(h.load(h.newReplica(), committed), map[string]string{"kept": "1"})
}

func TestALostHeadStopsOwnersAndStandbys(t *testing.T) {
	h := newHarness(t)
	owner := h.load(h.newReplica(), Commit{})
	committed := h.commit(owner, "a=1", "b=1")
	h.must(owner.FlushAndClose())
	h.must(h.broker.DeleteRecords(topic, 0, 1))
	h.wantLost(owner.Load(h.ctx, committed), "before offset 1")
	h.wantLost(h.newReplica().Load(h.ctx, committed), "before offset 1")
	h.wantLost(h.newReplica().Follow(h.ctx), "before offset 1")
}

// The commit names a record b=1 that the log has lost. The cases differ in what has taken its offset since.
func TestALostTailIsNoticedAtLoad(t *testing.T) {
	for name, refill := range map[string]func(*harness, *Replica){
		"as it is":      func(*harness, *Replica) {},
		"other records": func(h *harness, r *Replica) { h.commit(r, "b=other") },
		"aborted records": func(h *harness, r *Replica) {
			_, err := h.write(r, kgo.TryAbort, "b=1")
			h.must(err)
		},
		"aborted records, since compacted": func(h *harness, r *Replica) {
			_, err := h.write(r, kgo.TryAbort, "b=1")
			h.must(err)
			h.broker.Compact()
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			owner := h.load(h.newReplica(), Commit{})
			committed := h.commit(owner, "a=1")
			lost := committed.Offsets["counts"] + 1 // behind the marker
			committed.Offsets["counts"] = lost + 1
			committed.Last["counts"] = Record{Offset: lost, Checksum: statestore.Checksum([]byte("\x11b"), []byte("1"))}
			refill(h, owner)
			h.wantLost(h.newReplica().Load(h.ctx, committed), "has lost committed records")
		})
	}
}

func TestAnOwnerNoticesThatItsRecordsTakeOldOffsets(t *testing.T) {
	h := newHarness(t)
	owner := h.load(h.newReplica(), Commit{})
	end := h.commit(owner, "a=1", "b=1").Offsets["counts"]
	shard := owner.Shards()[0]
	shard.Put([]byte("c"), []byte("1"))
	shard.Put([]byte("d"), []byte("1"))
	shard.Changes(func(_, _ []byte) {})
	_, err := owner.PrepareCommit(func(string) int64 { return end + 1 })
	h.wantLost(err, "has lost committed records")
}
