package runtime

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/assignment"
	"github.com/weirstream/weir/processor/internal/cores"
	"github.com/weirstream/weir/processor/internal/interval"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/query"
	"github.com/weirstream/weir/processor/internal/replica"
	"github.com/weirstream/weir/processor/internal/sampling"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/rebalance"
	"github.com/weirstream/weir/statestore"
)

// closeTimeout bounds each thing that a stopping instance does only to spare the others a wait.
const closeTimeout = 2 * time.Second

// instance is one process's part in the group: the loop, and the parts that it drives. Each part's struct begins with
// the other parts that it uses.
type instance struct {
	*env
	membership   *membership
	tasks        *taskSet
	loader       *loader
	outputs      *outputs
	batcher      *batcher
	committer    *committer
	scheduler    *scheduler
	aligner      *aligner
	floors       *floorFinder
	tables       *shardedTables
	globals      *globalTables
	stager       *stager
	resharding   *resharding
	autoscaler   *autoscaler
	topicWatcher *topicWatcher
	publisher    *publisher
	monitor      *monitor
	queries      *queryHost

	jobs     []*periodicJob
	finished bool // the run has reached its end everywhere
}

// newInstance connects the parts. It does no I/O.
func newInstance(e *env) *instance {
	e.stats.origin = map[rebalance.Task]int64{}
	in := &instance{env: e}
	in.membership = &membership{env: e}
	in.tasks = &taskSet{env: e, membership: in.membership}
	in.outputs = &outputs{env: e}
	in.batcher = &batcher{env: e, tasks: in.tasks}
	in.aligner = &aligner{env: e, membership: in.membership, outputs: in.outputs, tasks: in.tasks}
	in.floors = &floorFinder{env: e, membership: in.membership, outputs: in.outputs, tasks: in.tasks}
	in.tables = &shardedTables{env: e, membership: in.membership, tasks: in.tasks}
	in.scheduler = &scheduler{
		env: e, aligner: in.aligner, batcher: in.batcher, membership: in.membership,
		outputs: in.outputs, tables: in.tables, tasks: in.tasks,
	}
	in.stager = &stager{env: e, tasks: in.tasks}
	in.autoscaler = &autoscaler{env: e, membership: in.membership}
	in.publisher = &publisher{env: e, membership: in.membership, tasks: in.tasks}
	in.monitor = &monitor{
		env: e, autoscaler: in.autoscaler, batcher: in.batcher, membership: in.membership,
		tables: in.tables, tasks: in.tasks,
	}
	in.globals = &globalTables{env: e, monitor: in.monitor}
	in.committer = &committer{
		env: e, batcher: in.batcher, floors: in.floors, globals: in.globals,
		membership: in.membership, outputs: in.outputs, tasks: in.tasks,
	}
	in.topicWatcher = &topicWatcher{
		env: e, globals: in.globals, membership: in.membership, outputs: in.outputs,
		tasks: in.tasks,
	}
	in.queries = &queryHost{env: e, batcher: in.batcher, membership: in.membership, tasks: in.tasks}
	in.resharding = &resharding{
		env: e, autoscaler: in.autoscaler, membership: in.membership, outputs: in.outputs,
		queries: in.queries, tasks: in.tasks,
	}
	in.loader = &loader{env: e, membership: in.membership, resharding: in.resharding, tasks: in.tasks}
	in.tasks.loader = in.loader
	return in
}

// open prepares all that the loop needs, and last of all joins the group.
func (in *instance) open(ctx context.Context) (err error) {
	in.calls = newAsyncCalls(in.edge)
	router := query.NewRouter(in.graph, in.dir.Instance, in.edge.Now, in.calls.wakeLoop, in.calls.background.Done())
	in.queries.queue = query.Queue{Router: router, Host: in.queries}
	in.board.State.Offer(router)
	in.registry, err = in.OpenRegistry(in.graph)
	if err != nil {
		return err
	}
	in.scheduler.sampleGate, err = sampling.Check(ctx, in.cluster, in.graph, in.registry, in.Logger)
	if err != nil {
		return err
	}
	in.layout, err = topics.Prepare(ctx, in.cluster, in.graph.WithUnkeyed(in.scheduler.sampleGate.Unkeyed()), in.ReplicationFactor, in.SkipMissingInput)
	if err != nil {
		return err
	}
	in.graph = in.layout.Graph
	in.setUpTasks()
	in.committer.originals = originals{cluster: in.cluster, layout: in.layout}
	if err := in.scheduler.sampleGate.Open(ctx); err != nil {
		return err
	}
	if err := in.bindSchemas(ctx); err != nil {
		return err
	}
	in.batcher.controller = interval.New(in.Batching)
	if err := in.openState(); err != nil {
		return err
	}
	in.membership.subscription = newSubscription(in.dir.Instance, in.graph, in.layout, in.edge.Now())
	in.membership.subscription.Address = in.board.Advertise
	if err := in.tasks.findCopies(ctx); err != nil {
		return err
	}
	if in.UntilEnd {
		ends, err := in.cluster.Offsets(ctx, cluster.End, slices.Collect(maps.Keys(in.layout.Sources))...)
		if err != nil {
			return err
		}
		in.membership.subscription.Run = &group.Run{ID: rand.Uint64() | 1, Close: in.CloseWindows, Ends: ends}
	}
	if err := in.tables.findTableEnds(ctx); err != nil {
		return err
	}
	if err := in.globals.loadGlobals(ctx); err != nil {
		return err
	}
	in.stager.trials = map[*graph.Segment]*cores.Trial{}
	in.jobs = in.listJobs()
	in.aligner.skews = watchSkew(in.graph)
	in.Logger.Info("starting", "topology", in.graph.Name, "instance", in.dir.Instance, "shards", in.layout.Manifest.Shards)
	in.membership.member, err = group.Join(in.cluster, group.Options{
		Group: in.graph.Name, Timeout: in.GroupTimeout, Standbys: in.Standbys,
		Subscription: in.membership.subscription.current, Former: in.dir.Member(), Joined: in.dir.SetMember,
	})
	return err
}

// openState opens the database, and the fetchers of input and of changelogs.
func (in *instance) openState() (err error) {
	in.db, err = statestore.Open(in.dir.Database(), in.budget().State, in.Logger)
	if err != nil {
		return err
	}
	fitCache(in.calls.background, in.db)
	in.input, err = fetch.New(in.cluster, int(in.budget().Input))
	if err != nil {
		return err
	}
	restores, err := fetch.New(in.cluster, int(in.budget().Changelogs))
	if err != nil {
		return err
	}
	restores.EagerPolls = true // a copy of state is judged by how lately it has heard
	in.tasks.restores = replica.NewManager(replica.Manager{
		DB: in.db, Cluster: in.cluster, Fetcher: restores, Log: in.Logger, Ready: in.calls.wakeLoop,
		Busy: func() float64 { return in.board.Snapshot().Load.Turns },
	})
	in.tasks.local = map[rebalance.Task]*localTask{}
	in.tasks.roles = assignment.New(func(segment string) bool { return len(segmentNamed(in.graph, segment).Stores) > 0 })
	return nil
}

// setUpTasks makes what all tasks share, and numbers the topics that they write.
func (in *instance) setUpTasks() {
	in.setup = &task.Setup{
		Graph: in.graph, Sharding: in.layout.Manifest.Sharding, Topics: map[string]task.Topic{},
		FieldGenerations: map[string]map[string]int{}, Optimize: !in.NoOptimize, Warnings: task.NewWarnings(in.graph, in.Logger),
	}
	in.setup.Recreated = in.layout.RecreatedSources()
	in.setup.Meter = task.NewMeter(in.graph)
	for id, store := range in.layout.Manifest.Stores {
		in.setup.FieldGenerations[id] = store.Parts
	}
	in.setup.OutputFull = func() bool { return in.outputs.room.full(0) }
	in.outputs.limits = map[string]*topicLimits{}
	for name, t := range in.layout.Written {
		in.outputs.limits[name] = &topicLimits{settings: t}
		in.setup.Topics[name] = in.outputs.limits[name].forTasks(len(in.outputs.topics))
		in.outputs.topics = append(in.outputs.topics, transaction.Topic{Topic: t.Topic, MaxBytes: t.MaxBytes})
	}
	in.outputs.widenToSharding()
}

// bindSchemas settles the schemas of the sinks. That comes before the instance joins its group, so that one which is
// refused, or has to wait, disturbs no other.
func (in *instance) bindSchemas(ctx context.Context) error {
	if in.registry == nil {
		return in.setup.BindSchemas(nil)
	}
	return in.setup.BindSchemas(in.registry.Subjects(ctx))
}

// withCloseTimeout gives one request a deadline of its own, so that a broker which is down does not use up the time
// for the requests to others.
func withCloseTimeout(request func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	request(ctx)
}

// close undoes as much of open as was done. The group comes first, since others may be waiting for these tasks.
func (in *instance) close() error {
	if in.cluster == nil {
		return nil
	}
	defer in.cluster.Close()
	uncommitted := in.batcher.uncommitted()
	if in.outputs.producer != nil {
		in.outputs.producer.Close()
		if uncommitted {
			withCloseTimeout(func(ctx context.Context) {
				_ = transaction.Fence(ctx, in.cluster, in.transactionalID(in.dir.Instance)) // or it times out
			})
		}
	}
	if in.membership.member != nil {
		withCloseTimeout(in.membership.member.Leave)
		in.dir.SetMember("")
	}
	in.calls.close()
	in.committer.originals.close()
	if in.registry != nil {
		in.registry.Close()
	}
	if in.membership.member != nil {
		withCloseTimeout(in.publisher.signOff)
		in.setup.Warnings.Summarise()
		in.Logger.Debug("work of the pipelines", "chunks", in.setup.Chunks.Load())
	}
	return in.closeState(uncommitted)
}

// closeState flushes each copy of state that holds nothing uncommitted, and closes what openState opened.
func (in *instance) closeState(uncommitted bool) (err error) {
	for _, local := range in.tasks.local {
		if uncommitted && local.active != nil || err != nil {
			local.replica.Close()
		} else {
			err = local.replica.FlushAndClose()
		}
	}
	for _, g := range in.globals.readers {
		err = cmp.Or(err, g.close())
	}
	if in.tasks.restores != nil {
		in.tasks.restores.Fetcher.Close()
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
