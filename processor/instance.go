package processor

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/cores"
	"github.com/weirstream/weir/processor/internal/interval"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/replica"
	"github.com/weirstream/weir/processor/internal/statedir"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/rebalance"
	"github.com/weirstream/weir/statestore"
)

// farewellTimeout bounds each thing that a stopping instance does only to spare the others a wait.
const farewellTimeout = 2 * time.Second

// instance is one process's part in the group.
//
// One goroutine, the loop, owns all of it. Whatever may wait on the network for long runs in the background, and sends
// the loop a function to call with its result. Workers run tasks only while the loop waits for them.
type instance struct {
	Config
	graph        *graph.Graph
	board        *live.Board
	dir          *statedir.Dir
	cluster      *cluster.Cluster
	layout       *topics.Layout
	db           *statestore.DB
	site         *replica.Site
	input        *fetch.Fetcher
	setup        *task.Setup
	outputs      []transaction.Topic // by task.Topic.Index
	outputLimits map[string]*topicLimits

	registry   *registry.Client // nil where nothing is framed Avro
	sampleGate *sampleGate
	originals  originals

	background context.Context
	quit       context.CancelFunc
	jobs       sync.WaitGroup
	results    chan func() error
	wake       chan struct{} // there is input, or a replica has caught up

	member  *group.Member
	claim   *claim
	grant   group.Change
	tasks   map[string]int32         // by segment, as granted
	present atomic.Pointer[[]string] // the grant's instances, for background jobs

	holdings map[rebalance.Task]*holding
	running  []*running
	producer *transaction.Producer // nil before the first grant, and after a failure
	pool     pool
	batch    batch
	room     outputRoom
	redo     redoDelay
	pace     *interval.Controller
	chores   []*chore

	loading map[*graph.Source]*loadingTable
	globals map[string]*globalReader // by topic
	staging staging
	scaling scaling
	skews   []*skewWatch
	desk    *desk

	observed observed

	left     time.Time // when it began to leave
	draining bool      // it is leaving, and empties the shuffles if nobody stays
	finished bool      // the run has reached its end everywhere
}

func (in *instance) open(ctx context.Context) (err error) {
	in.background, in.quit = context.WithCancel(context.Background())
	in.results, in.wake, in.holdings = make(chan func() error), make(chan struct{}, 1), map[rebalance.Task]*holding{}
	in.openDesk()
	if in.registry, err = in.openRegistry(in.graph); err != nil {
		return err
	}
	if in.sampleGate, err = checkSample(ctx, sampler{cluster: in.cluster, graph: in.graph, registry: in.registry, log: in.Logger}); err != nil {
		return err
	}
	if in.layout, err = topics.Prepare(ctx, in.cluster, in.graph, in.ReplicationFactor, in.SkipMissingInput); err != nil {
		return err
	}
	in.graph = in.layout.Graph
	in.setUpTasks()
	in.originals = originals{cluster: in.cluster, layout: in.layout}
	if err := in.sampleGate.open(ctx); err != nil {
		return err
	}
	if err := in.bindSchemas(ctx); err != nil {
		return err
	}
	in.pace = interval.New(in.batching())
	if in.db, err = statestore.Open(in.dir.Database(), in.stateMemory(), in.Logger); err != nil {
		return err
	}
	if in.input, err = fetch.New(in.cluster, in.inputMemory()); err != nil {
		return err
	}
	restores, err := fetch.New(in.cluster, in.restoreMemory())
	if err != nil {
		return err
	}
	restores.EagerPolls = true // a copy of state is judged by how lately it has heard
	in.site = replica.NewSite(replica.Site{DB: in.db, Cluster: in.cluster, Fetcher: restores, Log: in.Logger, Ready: in.nudge})
	in.claim = newClaim(in.dir.Instance, in.graph, in.layout)
	in.claim.Address = in.board.Advertise
	if err := in.findCopies(ctx); err != nil {
		return err
	}
	if in.UntilEnd {
		ends, err := in.cluster.Offsets(ctx, cluster.End, slices.Collect(maps.Keys(in.layout.Sources))...)
		if err != nil {
			return err
		}
		in.claim.Run = &group.Run{ID: rand.Uint64() | 1, Close: in.CloseWindows, Ends: ends}
	}
	if err := in.findTableEnds(ctx); err != nil {
		return err
	}
	if err := in.loadGlobals(ctx); err != nil {
		return err
	}
	in.staging.trials = map[*graph.Segment]*cores.Trial{}
	in.chores, in.skews = in.listChores(), watchSkew(in.graph)
	in.Logger.Info("starting", "topology", in.graph.Name, "instance", in.dir.Instance, "shards", in.layout.Manifest.Shards)
	in.member, err = group.Join(in.cluster, group.Options{
		Group: in.graph.Name, Timeout: in.GroupTimeout, Standbys: in.Standbys,
		Claim: in.claim.current, Former: in.dir.Member(), Joined: in.dir.SetMember,
	})
	return err
}

func (in *instance) setUpTasks() {
	in.setup = &task.Setup{
		Graph: in.graph, Sharding: in.layout.Manifest.Sharding, Topics: map[string]task.Topic{},
		Lives: map[string]map[string]int{}, Optimize: !in.NoOptimize, Notices: task.NewNotices(in.graph, in.Logger),
	}
	in.setup.Recreated = in.layout.RecreatedSources()
	in.setup.Meter = task.NewMeter(in.graph)
	for id, store := range in.layout.Manifest.Stores {
		in.setup.Lives[id] = store.Parts
	}
	in.setup.OutputFull = func() bool { return in.room.full(0) }
	in.outputLimits = map[string]*topicLimits{}
	for name, t := range in.layout.Written {
		in.outputLimits[name] = &topicLimits{settings: t}
		in.setup.Topics[name] = in.outputLimits[name].forTasks(len(in.outputs))
		in.outputs = append(in.outputs, transaction.Topic{Topic: t.Topic, MaxBytes: t.MaxBytes})
	}
	in.widenToSharding()
}

// transactionalID has a part that no other program's is likely to, since instances fence whatever has their prefix.
func (in *instance) transactionalID(instance string) string {
	return in.graph.Name + ".weir." + instance
}

func (in *instance) nudge() {
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

// post hands the loop a result, unless ctx ends first.
func (in *instance) post(ctx context.Context, result func() error) {
	select {
	case in.results <- result:
	case <-ctx.Done():
	}
}

// withFarewellTimeout gives one request a deadline of its own, so that a broker which is down does not use up the time
// for the requests to others.
func withFarewellTimeout(request func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	request(ctx)
}

// close undoes as much of open as was done. The group comes first, since others may be waiting for these tasks.
func (in *instance) close() (err error) {
	if in.cluster == nil {
		return nil
	}
	defer in.cluster.Close()
	uncommitted := in.batch.open()
	if in.producer != nil {
		in.producer.Close()
		if uncommitted {
			withFarewellTimeout(func(ctx context.Context) {
				_ = transaction.Fence(ctx, in.cluster, in.transactionalID(in.dir.Instance)) // or it times out
			})
		}
	}
	if in.member != nil {
		withFarewellTimeout(in.member.Leave)
		in.dir.SetMember("")
	}
	in.quit()
	in.jobs.Wait()
	in.originals.close()
	if in.registry != nil {
		in.registry.Close()
	}
	if in.member != nil {
		withFarewellTimeout(in.signOff)
		in.setup.Notices.Summarise()
		in.Logger.Debug("work of the pipelines", "chunks", in.setup.Chunks.Load())
	}
	for _, h := range in.holdings {
		if uncommitted && h.running != nil || err != nil {
			h.replica.Close()
		} else {
			err = h.replica.Shelve()
		}
	}
	for _, g := range in.globals {
		g.table.Close()
	}
	if in.site != nil {
		in.site.Fetcher.Close()
	}
	if in.input != nil {
		in.input.Close()
	}
	if in.db != nil {
		if closeErr := in.db.Close(); err == nil {
			err = closeErr
		}
	}
	return err
}
