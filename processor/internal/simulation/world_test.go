package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/topology"
)

// patience is virtual time. It turns a job that makes no progress into a failure.
const patience = 5 * time.Minute

// world is all that one seed plays with.
type world struct {
	dice     *rand.Rand
	log      *slog.Logger
	network  *network
	kafka    *kfake.Cluster
	user     *host // of the input's producer, the results' reader and the reshard command
	seen     map[string]int
	finished chan error
	// assigned wakes whoever is waiting when a broker next sends an assignment.
	assigned chan struct{}

	plan       *topology.Plan
	job        job
	changelogs []string
	standbys   int
	target     int32 // of the last reshard that has begun, or zero

	instances  []*instance // all that have been started
	staying    []*instance // those that are neither dead nor leaving
	spareDisks []string
}

func newWorld(seed uint64) *world {
	dice := rand.New(rand.NewPCG(seed, 0))
	w := &world{dice: dice, network: newNetwork(dice), seen: map[string]int{}, finished: make(chan error, 1)}
	w.log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: w.noteLogged}))
	w.user = w.network.newHost("user")
	w.assigned = make(chan struct{})
	w.standbys = dice.IntN(2)
	return w
}

// noteLogged sees each attribute that is logged, for the effects that show nowhere else.
func (w *world) noteLogged(_ []string, attr slog.Attr) slog.Attr {
	if attr.Equal(slog.Bool("from_disk", true)) {
		w.seen[sawGlobalKept]++
	}
	return attr
}

// finish ends the seed. Only the first call counts.
func (w *world) finish(err error) {
	select {
	case w.finished <- err:
	default:
	}
}

func (w *world) openGraph() *graph.Graph { return graph.Sealed(*w.plan).Open() }

// play injects faults while input flows, runs the job to its end, and checks the sinks.
func (w *world) play(ctx context.Context) error {
	if err := w.setUp(); err != nil {
		return err
	}
	producer, err := w.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer producer.Close()
	if err := producer.ProduceSync(ctx, w.job.tables...).FirstErr(); err != nil {
		return fmt.Errorf("writing the tables: %w", err)
	}
	enough := make(chan struct{})
	fed := make(chan error)
	go func() { fed <- w.feed(ctx, producer, enough) }()
	w.join(ctx)
	w.join(ctx)
	for n := range *faultsPerSeed {
		time.Sleep(between(w.dice, 50*time.Millisecond, 700*time.Millisecond))
		fault := pick(w, faults...)
		if w.job.updating && n%4 == 1 && w.dice.IntN(2) == 0 { // these jobs have many segments to move, so they start early
			fault = reshardFault
		}
		if w.job.large && n%4 == 3 { // by when it has enough state
			fault = ingestFault
		}
		if fault.inject(w, ctx) {
			w.seen[fault.name]++
		}
	}
	time.Sleep(between(w.dice, 0, 2*groupTimeout))
	close(enough)
	if err := <-fed; err != nil {
		return err
	}
	if w.job.updating {
		if err := w.awaitResults(ctx); err != nil {
			return err
		}
	}
	if w.target != 0 && w.dice.IntN(3) == 0 { // the others end in the middle of it, which is also cheaper
		w.awaitReshard()
	}
	last := w.start(ctx, w.takeSpareDisk(), true)
	<-last.stopped
	w.noteEffects(last)
	return w.check(ctx)
}

// awaitResults requires the results to come right while no input flows. Every task must then close the last epochs
// unasked, whichever instance has it.
//
// It waits longer than a client does for a round of the group, because kfake never answers the SyncGroup of a member
// that it removes meanwhile.
func (w *world) awaitResults(ctx context.Context) error {
	const longest = 2 * time.Minute
	began := time.Now()
	for {
		time.Sleep(max(time.Second/2, time.Since(began)/4))
		w.noteUninformed()
		err := w.checkOutputs(ctx)
		if err == nil {
			return nil
		}
		if time.Since(began) > longest {
			w.logCommits(ctx)
			return fmt.Errorf("%v after the input has stopped: %w", longest, err)
		}
	}
}

// awaitReshard requires the last reshard to end, with no more input or faults to move it on.
func (w *world) awaitReshard() {
	w.log.Info("AWAIT RESHARD", "to", w.target)
	for !slices.ContainsFunc(w.staying, func(in *instance) bool { return in.board.Snapshot().Shards == w.target }) {
		time.Sleep(100 * time.Millisecond)
	}
}

// logCommits shows how far each task has come, in its input, in epochs and in a reshard.
func (w *world) logCommits(ctx context.Context) {
	client, err := w.connect()
	if err != nil {
		return
	}
	defer client.Close()
	offsets, _ := kadm.NewClient(client).FetchOffsets(ctx, w.openGraph().Name) // the seed has failed already
	for _, o := range offsets.Sorted() {
		w.log.Info("COMMITTED", "topic", o.Topic, "partition", o.Partition, "offset", o.At, "metadata", strings.ReplaceAll(o.Metadata, `"`, ""))
	}
}

// noteUninformed looks for an instance that starts epochs and waits for none. Only the group's offsets tell it to close them.
func (w *world) noteUninformed() {
	for _, in := range w.staying {
		var starts, waits bool
		for _, segment := range w.openGraph().Segments {
			if slices.ContainsFunc(in.board.Snapshot().Tasks, func(t live.Task) bool { return t.Segment == segment.Name && t.Role == live.RoleRunning }) {
				starts = starts || segment.Awaited
				waits = waits || segment.Waits()
			}
		}
		if starts && !waits {
			w.seen[sawUninformed]++
		}
	}
}

func (w *world) setUp() (err error) {
	choice := pick(w, slices.DeleteFunc(slices.Clone(jobs), func(j jobMaker) bool { return !strings.Contains(j.name, *onlyJobs) })...)
	w.seen[choice.name]++
	w.job, err = choice.make(w)
	if err != nil {
		return err
	}
	_, _ = os.Stderr.Write(w.job.file)
	w.plan, err = topology.Parse("sim.yaml", w.job.file, w.job.operators...)
	if err != nil {
		return err
	}
	g := w.openGraph()
	for _, segment := range g.Segments {
		for _, node := range segment.Stores {
			w.changelogs = append(w.changelogs, g.ChangelogTopic(node))
		}
	}
	options := []kfake.Opt{kfake.NumBrokers(pick(w, 1, 1, 2)), kfake.ListenFn(w.network.listen), kfake.GroupMinSessionTimeout(groupTimeout)}
	protocol := pick(w, sawOldProtocol, sawNewProtocol)
	w.seen[protocol]++
	if protocol == sawOldProtocol {
		options = append(options, kfake.MaxVersions(kversion.V3_9_0()))
	}
	w.log.Info("SET UP", "job", choice.name, "standbys", w.standbys, "brokers", protocol)
	w.kafka, err = fake.NewCluster(options...)
	if err != nil {
		return err
	}
	shortenRounds(w.kafka)
	for _, topic := range slices.Sorted(maps.Keys(w.job.partitions)) {
		err = errors.Join(err, w.kafka.CreateTopic(topic, w.job.partitions[topic], map[string]string{"retention.ms": "-1"}))
	}
	for _, topic := range w.job.outputs {
		err = errors.Join(err, w.kafka.CreateTopic(topic, 1, nil))
	}
	return err
}

// shortenRounds works around kfake, which miscounts the members that have joined once it has removed one that waited for
// its assignment. The round then ends only by its timeout. With weir's minute, each member's retry puts that off for ever.
func shortenRounds(kafka *kfake.Cluster) {
	kafka.ControlKey(kmsg.JoinGroup.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		request.(*kmsg.JoinGroupRequest).RebalanceTimeoutMillis = 3000
		return nil, nil, false
	})
}

func (w *world) connect(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(w.kafka.ListenAddrs()...), kgo.Dialer(w.user.dial), kgo.DisableClientMetrics())...)
}

// feed writes a few events at a time, until there are enough.
func (w *world) feed(ctx context.Context, producer *kgo.Client, enough <-chan struct{}) error {
	for last := false; !last; {
		select {
		case <-enough:
			last = true
		case <-time.After(between(w.dice, 10*time.Millisecond, 200*time.Millisecond)):
		}
		if err := producer.ProduceSync(ctx, w.job.next(last)...).FirstErr(); err != nil {
			return fmt.Errorf("writing input: %w", err)
		}
	}
	return nil
}

// noteEffects reads the instances' last snapshots.
func (w *world) noteEffects(last *instance) {
	note := func(name string, happened bool) {
		if happened {
			w.seen[name]++
		}
	}
	for _, in := range w.instances {
		totals := in.board.Snapshot().Totals
		note(sawRestore, totals.Restores > 0)
		note(sawHandoff, totals.TasksReleased > 0)
		note(sawRollback, totals.FailedTransactions > 0)
	}
	before := w.openGraph().Shards
	after := int(last.board.Snapshot().Shards)
	note(sawMoreShards, after > before)
	note(sawUpdatingReshard, w.job.updating && after > 0 && after != before)
	note(sawFewerShards, after > 0 && after < before)
}

// check lets every instance that is still cut off come back and do its worst, and then checks the outputs.
func (w *world) check(ctx context.Context) error {
	for _, in := range w.instances {
		time.Sleep(time.Until(in.cutUntil.Add(groupTimeout)))
	}
	return w.checkOutputs(ctx)
}

func (w *world) checkOutputs(ctx context.Context) error {
	var committed []*kgo.Record
	for _, topic := range w.job.outputs {
		records, err := w.readCommitted(ctx, topic)
		if err != nil {
			return err
		}
		committed = append(committed, records...)
	}
	return w.job.check(committed)
}

// readCommitted reads a sink to its present end, and so waits for any transaction that is open there.
func (w *world) readCommitted(ctx context.Context, sink string) (records []*kgo.Record, err error) {
	client, err := w.connect(kgo.ConsumeTopics(sink), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords()) // the partition ends in a marker
	if err != nil {
		return nil, err
	}
	defer client.Close()
	end := w.kafka.PartitionInfos(sink)[0].HighWatermark
	for next := int64(0); next < end; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("reading %s: %w", sink, err)
		}
		for r := range fetches.RecordsAll() {
			if r.Offset > next {
				w.seen[sawAborted]++
			}
			next = r.Offset + 1
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
		}
	}
	return records, nil
}
