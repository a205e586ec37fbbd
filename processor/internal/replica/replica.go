// Package replica keeps the local copy of a task's state in step with its changelogs: as a standby, as the target of
// a handoff, and for the last stretch before the task runs. It imports statestore, topics, fetch, cluster, compaction and wire.
package replica

import (
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/weirstream/weir/processor/internal/compaction"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/statestore"
)

// These bound the tail that is replayed after a crash. The second is for state that is larger than its cache.
const (
	flushInterval      = time.Second
	largeFlushInterval = 10 * time.Second
)

// Manager is what the replicas of an instance share.
type Manager struct {
	DB      *statestore.DB
	Cluster *cluster.Cluster
	Fetcher *fetch.Fetcher
	Log     *slog.Logger
	// Ready is called when a replica that follows has caught up.
	Ready func()
	// Busy returns the share of the cores that running tasks have lately used.
	Busy func() float64

	// A replica applies records only while it holds a reader. Those that merely follow share few, which leaves cores
	// to the running tasks, and never keeps a task that is about to run waiting.
	following, loading chan *wire.Reader
}

// NewManager completes a Manager.
func NewManager(s Manager) *Manager {
	readers := func(n int) chan *wire.Reader {
		pool := make(chan *wire.Reader, n)
		for range n {
			pool <- wire.NewReader()
		}
		return pool
	}
	cores := runtime.GOMAXPROCS(0)
	s.following = readers(max(cores/2, 1))
	s.loading = readers(2 * cores) // since each waits for the disk about half of the time
	return &s
}

// Changelog is that of one keyed step.
type Changelog struct {
	// Step is the step's stored name, and ID its id in the file.
	Step  string
	ID    string
	Topic topics.Topic
	// Moves is that of graph.Stored.
	Moves int
}

// key names the changelog among committed offsets. A step that has left a task and come back has another, since other
// tasks have written past the offset that this one last committed.
func (c Changelog) key() string {
	if c.Moves == 0 {
		return c.Step
	}
	return c.Step + "/" + strconv.Itoa(c.Moves)
}

// Replica is for one goroutine at a time, but for Status.
type Replica struct {
	manager   *Manager
	name      string
	partition int32
	stores    []*store
	wake      chan struct{}
	saved     time.Time

	mu     sync.Mutex
	status Status
}

type store struct {
	Changelog
	// A store has a shard while its task runs, a restore while it replays the changelog, and neither while it is closed.
	shard    *statestore.Shard
	restore  *statestore.Restore
	restored time.Time // when the restore last flushed
	stream   *fetch.Stream
	at       statestore.Checkpoint // of what the shard holds, saved or not
	end      int64                 // of the changelog, as last heard
	pass     compaction.Pass
	last     *Record // that was committed, or nil where it is not known
}

// New returns the closed replica of a task.
func (s *Manager) New(name string, partition int32, logs []Changelog) *Replica {
	r := &Replica{manager: s, name: name, partition: partition, wake: make(chan struct{}, 1)}
	for _, log := range logs {
		r.stores = append(r.stores, &store{Changelog: log})
	}
	return r
}

// open prepares the stores for replaying. They go on from what they hold or what is saved, unless that cannot be brought
// up to date. One whose task has been running must have nothing uncommitted, and gives up its cache.
func (r *Replica) open() (err error) {
	for _, s := range r.stores {
		if s.restore != nil {
			continue
		}
		if s.shard != nil {
			if err := r.flushShard(s, (*statestore.Shard).Flush); err != nil {
				return err
			}
			s.shard.Close()
			s.shard = nil
		}
		s.restore, err = r.manager.DB.Restore(r.id(s))
		if err != nil {
			return err
		}
		s.restored = time.Now()
		switch s.at = s.restore.Flushed(); {
		case s.at == statestore.Checkpoint{}:
			s.begin()
		case s.at.Log != s.Topic.ID:
			err = r.wipe(s, "its changelog has been made anew")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *store) begin() { s.at = statestore.Checkpoint{Log: s.Topic.ID} }

func (r *Replica) wipe(s *store, why string) (err error) {
	r.manager.Log.Info("discarding the local copy of state", "task", r.name, "step", s.Step, "why", why)
	s.close()
	if err := r.manager.DB.Drop(r.id(s)); err != nil {
		return err
	}
	s.begin()
	s.restore, err = r.manager.DB.Restore(r.id(s))
	return err
}

func (r *Replica) id(s *store) statestore.ID { return statestore.ID{Step: s.Step, Shard: r.partition} }

// Shards returns the open shards, for the task to work on.
func (r *Replica) Shards() (shards []*statestore.Shard) {
	for _, s := range r.stores {
		shards = append(shards, s.shard)
	}
	return shards
}

// PrepareCommit returns what the task is to commit about its changelogs. written gives the offset after the last
// record that the task has flushed to a changelog. If those records took offsets that earlier ones had, the changelog
// has been truncated, and the error wraps topics.ErrStateLost.
func (r *Replica) PrepareCommit(written func(topic string) int64) (Commit, error) {
	commit := Commit{Offsets: map[string]int64{}, Last: map[string]Record{}}
	for _, s := range r.stores {
		if logged := s.shard.TakeLogged(); logged.Records > 0 {
			end := written(s.Topic.Name)
			if end-logged.Records < s.at.Offset {
				return Commit{}, s.lostTail(r.partition, s.at.Offset)
			}
			s.at.Offset = end
			s.last = &Record{Offset: end - 1, Checksum: logged.LastChecksum, Tombstone: logged.LastDeleted}
		}
		commit.Offsets[s.key()] = s.at.Offset
		if s.last != nil {
			commit.Last[s.key()] = *s.last
		}
	}
	return commit, nil
}

// FlushDue reports whether it is time to Flush.
func (r *Replica) FlushDue(now time.Time) bool {
	interval := flushInterval
	if slices.ContainsFunc(r.stores, func(s *store) bool { return s.shard.BeyondCache() }) {
		interval = largeFlushInterval
	}
	for _, s := range r.stores {
		if now.Sub(r.saved) >= interval && s.at.Offset != s.shard.Flushed().Offset || s.shard.ShouldFlush() {
			return true
		}
	}
	return false
}

// Flush starts writing the shards of a running task to disk. It must have nothing uncommitted.
func (r *Replica) Flush() error {
	r.saved = time.Now()
	for _, s := range r.stores {
		if err := r.flushShard(s, (*statestore.Shard).StartFlush); err != nil {
			return err
		}
	}
	r.Measure()
	return nil
}

func (r *Replica) flushShard(s *store, how func(*statestore.Shard, statestore.Checkpoint) error) error {
	if invariant.Enabled {
		s.checkFlush(r.name)
	}
	return how(s.shard, s.at)
}

// Measure returns the size of an open replica, and notes it in the status.
func (r *Replica) Measure() (size int64) {
	for _, s := range r.stores {
		if s.shard != nil {
			size += s.shard.Size()
		} else {
			size += s.restore.Size()
		}
	}
	r.update(func(status *Status) { status.Bytes = size })
	return size
}

// FlushAndClose flushes a replica that has nothing uncommitted, and closes it. It does not flush a restore that has
// more than fits in memory, which could hold up a stop for long.
func (r *Replica) FlushAndClose() error {
	defer r.Close()
	if !slices.ContainsFunc(r.stores, func(s *store) bool { return s.shard != nil || s.restore != nil }) {
		return nil
	}
	if err := r.open(); err != nil {
		return err
	}
	if slices.ContainsFunc(r.stores, func(s *store) bool { return s.restore.OverBudget() }) {
		r.Close()
		return r.Inspect(nil) // the status must tell of what is left
	}
	for _, s := range r.stores {
		if s.at == s.restore.Flushed() {
			continue
		}
		if err := s.restore.Flush(s.at, func() error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// Close forgets all that is not saved.
func (r *Replica) Close() {
	for _, s := range r.stores {
		s.close()
	}
	r.update(func(status *Status) { *status = Status{Bytes: status.Bytes, Lacks: status.Lacks} })
}

func (s *store) close() {
	s.closeStream()
	if s.shard != nil {
		s.shard.Close()
		s.shard = nil
	}
	if s.restore != nil {
		s.restore.Close()
		s.restore = nil
	}
	s.pass = compaction.Pass{}
}

func (r *Replica) closeStreams() {
	for _, s := range r.stores {
		s.closeStream()
	}
}

func (s *store) closeStream() {
	if s.stream != nil {
		s.stream.Close()
		s.stream = nil
	}
}

// Drop closes the replica and deletes it from disk.
func (r *Replica) Drop() (err error) {
	r.Close()
	for _, s := range r.stores {
		err = errors.Join(err, r.manager.DB.Drop(r.id(s)))
	}
	r.update(func(status *Status) { *status = Status{} })
	return err
}
