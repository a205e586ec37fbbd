package simulation

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"

	"github.com/weirstream/weir/processor/internal/kafka/transaction"
)

const mostInstances = 3

// The effects of faults, as the brokers' responses, the sinks and the instances' snapshots show them.
const (
	sawExpelled        = "a live member was expelled"
	sawFencedByGroup   = "a commit was fenced by the group"
	sawFencedByEpoch   = "a commit was fenced by the producer epoch"
	sawSlowRestore     = "a restore was slow"
	sawRestore         = "a changelog was replayed"
	sawGlobalKept      = "a global table was resumed from the disk"
	sawHandoff         = "a task was released"
	sawRollback        = "a transaction was rolled back"
	sawAborted         = "a sink has aborted records"
	sawMoreShards      = "a reshard to more shards ended"
	sawFewerShards     = "a reshard to fewer shards ended"
	sawUpdatingReshard = "a reshard of changing tables ended"
	sawUninformed      = "an instance started epochs, and had no shard that waits for them"
	sawCrashInOverlap  = "an instance crashed in a commit while the next batch was open"
	sawFenceInOverlap  = "a commit was fenced while the next batch was open"
	sawDenialInOverlap = "a commit succeeded, and was answered with an error while the next batch was open"
	sawOldProtocol     = "transaction protocol 1"
	sawNewProtocol     = "transaction protocol 2"
)

type fault struct {
	name string
	// inject reports whether it did.
	inject func(*world, context.Context) bool
}

var reshardFault = fault{"reshard", (*world).reshard}

var faults = []fault{
	{"join", (*world).join},
	{"leave", (*world).leave},
	{"crash with the disk", func(w *world, ctx context.Context) bool { return w.crash(ctx, true) }},
	{"crash without the disk", func(w *world, ctx context.Context) bool { return w.crash(ctx, false) }},
	{"freeze", func(w *world, _ context.Context) bool { return w.isolate(true) }},
	{"network cut", func(w *world, _ context.Context) bool { return w.isolate(false) }},
	{"late commit", (*world).lateCommit},
	{"failed commit", (*world).failCommit},
	reshardFault,
	{"crash in a reshard", (*world).crashInReshard},
}

// required lists what the seeds together must have exercised, or agreement with the model would prove little.
func required() []string {
	names := []string{
		sawExpelled, sawFencedByGroup, sawFencedByEpoch, sawSlowRestore, sawRestore, sawHandoff, sawRollback, sawAborted,
		sawMoreShards, sawFewerShards, sawUpdatingReshard, sawUninformed, sawGlobalKept, sawOldProtocol, sawNewProtocol,
		sawCrashInOverlap, sawFenceInOverlap, sawDenialInOverlap, ingestFault.name,
	}
	for _, phase := range reshardPhases {
		names = append(names, sawCrashIn(phase))
	}
	for _, fault := range faults {
		names = append(names, fault.name)
	}
	for _, job := range jobs {
		names = append(names, job.name)
	}
	return names
}

func pick[T any](w *world, choices ...T) T { return choices[w.dice.IntN(len(choices))] }

// join starts an instance, on the disk of one that has stopped if there is any. That disk's state is out of date.
func (w *world) join(ctx context.Context) bool {
	if len(w.staying) == mostInstances {
		return false
	}
	w.staying = append(w.staying, w.start(ctx, w.takeSpareDisk(), false))
	return true
}

func (w *world) takeSpareDisk() (disk string) {
	if len(w.spareDisks) > 0 {
		disk = w.spareDisks[0]
		w.spareDisks = w.spareDisks[1:]
	}
	return disk
}

func (w *world) leave(context.Context) bool {
	if len(w.staying) < 2 {
		return false
	}
	in := pick(w, w.staying...)
	w.log.Info("LEAVE", "process", in.name)
	w.remove(in)
	in.stop()
	go func() {
		<-in.stopped
		w.spareDisks = append(w.spareDisks, in.disk)
	}()
	return true
}

func (w *world) remove(in *instance) {
	w.staying = slices.DeleteFunc(w.staying, func(other *instance) bool { return other == in })
}

// crash kills an instance, and starts another at once or after the group has gone on without it.
func (w *world) crash(ctx context.Context, keepDisk bool) bool {
	var disk string
	w.strike(func(in *instance) { disk = w.kill(in, keepDisk) })
	w.replace(ctx, disk)
	return true
}

// kill returns the disk that the instance leaves, if it is to be kept.
func (w *world) kill(in *instance, keepDisk bool) (disk string) {
	w.log.Info("CRASH", "process", in.name, "keep_disk", keepDisk)
	in.noteOverlap(sawCrashInOverlap)
	w.remove(in)
	in.kill()
	if keepDisk {
		return in.copyDisk()
	}
	return ""
}

func (w *world) replace(ctx context.Context, disk string) {
	time.Sleep(pick(w, 0, 0, 3*groupTimeout/2))
	w.staying = append(w.staying, w.start(ctx, disk, false))
}

// isolate cuts an instance off, mostly for longer than the group waits for it. Unless it is frozen, its loop goes on.
func (w *world) isolate(freeze bool) bool {
	w.strike(func(in *instance) {
		span := between(w.dice, groupTimeout/2, 3*groupTimeout)
		w.log.Info("ISOLATE", "process", in.name, "frozen", freeze, "for", span)
		in.cutUntil = time.Now().Add(span)
		if freeze {
			in.frozenUntil = in.cutUntil
		}
	})
	return true
}

// lateCommit holds an instance's commit back until the group has gone on without it, so that the commit races with the
// new owners as they read the offsets and abort its transaction.
func (w *world) lateCommit(context.Context) bool {
	const longest = 3 * groupTimeout
	if len(w.staying) < 2 {
		return false
	}
	in := pick(w, w.staying...)
	w.strikeAt(in, kmsg.EndTxn, true, func(*instance) {
		w.log.Info("LATE COMMIT", "process", in.name)
		in.cutUntil = time.Now().Add(longest)
	})
	select {
	case <-w.assigned:
		time.Sleep(between(w.dice, 0, 8*time.Millisecond))
		in.reconnect()
		return true
	case <-time.After(longest):
		return false
	}
}

// failCommit makes a commit fail in an instance that lives on: it is fenced, or it succeeds and the answer says otherwise.
func (w *world) failCommit(ctx context.Context) bool {
	c, err := w.connectCluster(ctx)
	if err != nil {
		w.finish(err)
		return false
	}
	in := pick(w, w.staying...)
	fence := w.dice.IntN(2) == 0
	w.strikeAt(in, pick(w, kmsg.TxnOffsetCommit, kmsg.EndTxn), true, func(*instance) {
		defer c.Close()
		w.log.Info("FAIL COMMIT", "process", in.name, "fence", fence)
		if !fence {
			in.noteOverlap(sawDenialInOverlap)
			in.denyCommit = true
			return
		}
		in.noteOverlap(sawFenceInOverlap)
		if err := transaction.Fence(ctx, c, w.openGraph().Name+".weir."+in.board.Snapshot().Instance); err != nil {
			w.finish(err)
		}
	})
	return true
}

func (w *world) connectCluster(ctx context.Context) (*cluster.Cluster, error) {
	return cluster.Connect(ctx, cluster.Access{Brokers: w.kafka.ListenAddrs(), Dial: w.user.dial}, w.log)
}

// awaitOverlap holds a request of a commit back, for a while, until the instance has given turns for the next batch.
func (in *instance) awaitOverlap() {
	select {
	case <-in.worked:
		in.overlapped = true
	case <-time.After(250 * time.Millisecond):
	}
}

func (in *instance) noteOverlap(effect string) {
	if in.overlapped {
		in.world.seen[effect]++
	}
}

// strike hits a random instance at a random kind of request.
func (w *world) strike(hit func(*instance)) {
	in := pick(w, w.staying...)
	key := pick(w, kmsg.Produce, kmsg.Produce, kmsg.TxnOffsetCommit, kmsg.TxnOffsetCommit, kmsg.EndTxn, kmsg.EndTxn, kmsg.JoinGroup, kmsg.SyncGroup)
	w.strikeAt(in, key, w.dice.IntN(3) > 0, hit)
}

// strikeAt hits an instance as it sends a kind of request: just before that leaves, or just after. If the instance sends
// none for a while, it is hit wherever it is. Most commits that are hit first wait for the next batch to open.
func (w *world) strikeAt(in *instance, key kmsg.Key, before bool, hit func(*instance)) {
	hitOnce := sync.OnceFunc(func() {
		in.onRequest = func(kmsg.Key) {}
		hit(in)
		in.overlapped = false
	})
	seen := make(chan struct{})
	sending := make(chan struct{})
	in.onRequest = func(next kmsg.Key) {
		if next != key {
			return
		}
		in.onRequest = func(kmsg.Key) {}
		close(seen)
		if (key == kmsg.TxnOffsetCommit || key == kmsg.EndTxn) && w.dice.IntN(4) > 0 {
			in.awaitOverlap()
		}
		w.log.Info("STRIKE", "request", key.Name(), "before", before, "next_batch_open", in.overlapped)
		if before {
			hitOnce()
		}
		close(sending)
	}
	select {
	case <-seen:
		<-sending
	case <-time.After(300 * time.Millisecond):
	}
	hitOnce()
}
