package simulation

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/interval"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/runtime"
	"github.com/weirstream/weir/processor/internal/statedir"
)

const groupTimeout = 600 * time.Millisecond

// instance is one life of a weir process.
type instance struct {
	*host
	world *world
	// disk is its state directory, whose content includes the instance's id.
	disk    string
	board   *live.Board
	stop    context.CancelFunc
	stopped chan struct{}
	// slowRestores delays the fetch responses that hold changelog records.
	slowRestores bool
	// slowCalls delays some async calls, as a slow disk does a flush.
	slowCalls bool
	// denyCommit turns the answer to the next commit into an error, although the broker has committed.
	denyCommit bool
	// worked wakes whoever is waiting when the loop has next given turns.
	worked chan struct{}
	// overlapped says that it has done so during the commit that a fault is about to hit.
	overlapped bool
	// onIngest is nil, or is called in the middle of each ingest.
	onIngest func()
}

// start runs an instance on a disk, or on an empty one for "". With untilEnd it ends the job.
func (w *world) start(ctx context.Context, disk string, untilEnd bool) *instance {
	in := &instance{host: w.network.newHost(fmt.Sprint("p", len(w.instances))), world: w, disk: disk, board: &live.Board{}, stopped: make(chan struct{})}
	if disk == "" {
		in.disk = in.name
	}
	in.onResponse = in.inspect
	in.slowRestores = w.dice.IntN(4) == 0
	in.slowCalls = w.dice.IntN(4) == 0
	in.worked = make(chan struct{})
	w.instances = append(w.instances, in)
	w.log.Info("START", "process", in.name, "disk", in.disk, "slow_restores", in.slowRestores, "slow_calls", in.slowCalls, "until_end", untilEnd)
	ctx, in.stop = context.WithCancel(live.With(ctx, in.board))
	config := in.config(untilEnd)
	go func() {
		defer close(in.stopped)
		err := in.run(ctx, config)
		if err != nil && !in.dead {
			w.finish(fmt.Errorf("%s has failed: %w", in.name, err))
		}
	}()
	return in
}

func (in *instance) run(ctx context.Context, config runtime.Config) error {
	g := in.world.openGraph()
	dir, err := statedir.Open(in.disk, g.Name, "")
	if err != nil {
		return err
	}
	defer dir.Close()
	return runtime.Run(ctx, g, config, dir, edge{Edge: runtime.SystemEdge(), in: in})
}

func (in *instance) config(untilEnd bool) runtime.Config {
	w := in.world
	batching := interval.Defaults()
	batching.Min = between(w.dice, 30*time.Millisecond, 300*time.Millisecond)
	fixed := w.dice.IntN(2) == 0
	if fixed {
		batching.Max = batching.Min
	}
	return runtime.Config{
		Access:          cluster.Access{Brokers: w.kafka.ListenAddrs(), Dial: in.dial},
		OpenRegistry:    func(*graph.Graph) (*registry.Client, error) { return nil, nil },
		Batching:        batching,
		FixedInterval:   fixed,
		Stages:          fuse.Limits{Ratio: fuse.DefaultRatio, Most: 1},
		Logger:          slog.New(ingestWatcher{w.log.With(slog.String("process", in.name)).Handler(), in}),
		Memory:          4 << 20,
		BusyPercent:     50,
		Standbys:        w.standbys,
		GroupTimeout:    groupTimeout,
		ShutdownTimeout: 3 * time.Second,
		ScaleCooldown:   5 * time.Minute,
		UntilEnd:        untilEnd,
		CloseWindows:    untilEnd,
	}
}

// copyDisk returns what a crash at this instant leaves of the disk. The dead instance's Pebble keeps the original.
func (in *instance) copyDisk() (disk string) {
	disk = in.name + "-crashed"
	if err := os.CopyFS(disk, os.DirFS(in.disk)); err != nil {
		in.world.finish(err)
	}
	return disk
}

// inspect notes the responses which show that a fault has had its effect, and delays those of a slow restore.
func (in *instance) inspect(asked request, data []byte) (delay time.Duration) {
	w := in.world
	switch asked.key {
	case kmsg.SyncGroup:
		select {
		case w.assigned <- struct{}{}:
		default:
		}
	case kmsg.Heartbeat:
		response := kmsg.HeartbeatResponse{Version: asked.version}
		if response.ReadFrom(bodyOf(data)) == nil && response.ErrorCode == kerr.UnknownMemberID.Code {
			w.seen[sawExpelled]++
		}
	case kmsg.TxnOffsetCommit:
		response := kmsg.TxnOffsetCommitResponse{Version: asked.version}
		if response.ReadFrom(bodyOf(data)) != nil || len(response.Topics) == 0 {
			break
		}
		switch response.Topics[0].Partitions[0].ErrorCode {
		case kerr.UnknownMemberID.Code:
			w.seen[sawFencedByGroup]++
		case kerr.InvalidProducerEpoch.Code, kerr.ProducerFenced.Code:
			w.seen[sawFencedByEpoch]++
		}
	case kmsg.EndTxn:
		if in.denyCommit {
			in.denyCommit = false
			binary.BigEndian.PutUint16(bodyOf(data)[4:], uint16(kerr.UnknownServerError.Code)) // behind the throttle time
		}
	case kmsg.Fetch:
		if in.slowRestores && w.holdsChangelogRecords(asked.version, data) {
			w.seen[sawSlowRestore]++
			return between(w.dice, 100*time.Millisecond, 900*time.Millisecond)
		}
	}
	return 0
}

// bodyOf skips the length, the correlation id and the empty tags of a response.
func bodyOf(response []byte) []byte { return response[9:] }

func (w *world) holdsChangelogRecords(version int16, data []byte) bool {
	response := kmsg.FetchResponse{Version: version}
	if response.ReadFrom(bodyOf(data)) != nil {
		return false
	}
	for _, topic := range response.Topics {
		hasRecords := slices.ContainsFunc(topic.Partitions, func(p kmsg.FetchResponseTopicPartition) bool { return len(p.RecordBatches) > 0 })
		for _, name := range w.changelogs {
			info := w.kafka.TopicInfo(name)
			if hasRecords && info != nil && (topic.Topic == name || topic.TopicID == info.TopicID) {
				return true
			}
		}
	}
	return false
}

// edge stops the loop of a frozen or dead host when it next reads the clock.
type edge struct {
	runtime.Edge
	in *instance
}

func (e edge) Now() time.Time {
	e.in.stall(&e.in.frozenUntil)
	return time.Now()
}

func (e edge) Since(t time.Time) time.Duration { return e.Now().Sub(t) }

// Timer makes each pass of a busy loop take time. The virtual clock would otherwise stand still until the loop was idle.
func (e edge) Timer(d time.Duration) (<-chan time.Time, func(time.Duration)) {
	const pass = 500 * time.Microsecond
	fired, reset := e.Edge.Timer(d)
	return fired, func(d time.Duration) {
		if d == 0 { // how the loop comes back at once after it has given turns
			select {
			case e.in.worked <- struct{}{}:
			default:
			}
		}
		reset(max(d, pass))
	}
}

func (e edge) Go(call func()) {
	var delay time.Duration
	if dice := e.in.world.dice; e.in.slowCalls && dice.IntN(8) == 0 {
		delay = between(dice, 0, 200*time.Millisecond)
	}
	e.Edge.Go(func() {
		time.Sleep(delay)
		call()
	})
}
