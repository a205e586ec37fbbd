package processor

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"time"

	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/scale"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/topics"
)

// Every commit tells what its task has cost. The group's oldest instance reads the commits now and then, and writes
// what the group needs to the meta topic. All instances, that one too, answer only with what they read there. So two
// that both take themselves for the oldest cannot make the answers differ.

func (s *spending) effort() effort {
	return effort{s.since.UnixMilli(), s.spent.Microseconds(), runtime.GOMAXPROCS(0)}
}

// scaling is what the loop knows of the group's request.
type scaling struct {
	request topics.ScaleRequest
	// urgent says that this instance decides, and that its latest readings call for more shards.
	urgent bool
	// held is until when --auto-reshard rests after a failure.
	held time.Time
}

// scalePeriod is the time between two readings of the group. A busy task commits at least once in it.
func (c Config) scalePeriod() time.Duration {
	return max(min(c.ScaleCooldown/15, 10*time.Second), 2*c.batching().Max)
}

// decides reports whether this is the oldest instance of the group.
func (in *instance) decides() bool {
	return len(in.grant.Instances) > 0 && in.grant.Instances[0] == in.dir.Instance && in.tenured()
}

// scaler belongs to the errands of one chore, which never overlap.
type scaler struct {
	cluster    *cluster.Cluster
	log        *slog.Logger
	watch      topics.Watch
	request    topics.ScaleRequest
	controller *scale.Controller
}

// followScale returns the chore that reads the group's request, and on the instance that decides also revises it.
func (in *instance) followScale() func() errand {
	period, due := in.scalePeriod(), time.Time{}
	s := &scaler{cluster: in.cluster, log: in.Logger, watch: topics.Watch{Meta: in.layout.MetaTopic}, controller: scale.New(period, in.ScaleCooldown)}
	in.scaling.request, _ = in.layout.Meta.ScaleRequest(s.watch.Meta.Name, s.request) // the first errand tells of damage
	name, sharded := in.graph.Name, map[string]bool{}
	for _, segment := range topics.Shuffles(in.graph) {
		sharded[segment.Name] = true
	}
	return func() errand {
		decides, segments := in.decides() && in.grant.Staying > 0, in.grant.Segments
		reads := decides && !time.Now().Before(due)
		if reads {
			due = time.Now().Add(period * 9 / 10) // the chore itself comes a little late
		}
		reading := scale.Reading{Instances: in.grant.Staying, Resharding: in.setup.Sharding.Target != 0}
		for _, segment := range segments {
			reading.Segments = append(reading.Segments, scale.Segment{Sharded: sharded[segment.Name]})
		}
		return func(ctx context.Context) (func() error, error) {
			err := s.poll(ctx)
			if err == nil && reads {
				if err = readLoad(ctx, in.cluster, name, segments, &reading); err == nil {
					err = s.revise(ctx, reading)
				}
			}
			request, urgent := s.request, reads && s.controller.ShardsNeeded() > 0
			return func() error {
				in.scaling.request, in.scaling.urgent = request, urgent
				return nil
			}, err
		}
	}
}

func (s *scaler) poll(ctx context.Context) error {
	news, err := s.watch.News(ctx, s.cluster)
	if err == nil {
		s.request, err = news.ScaleRequest(s.watch.Meta.Name, s.request)
	}
	return err
}

// readLoad gives a reading its time, workers and tasks.
func readLoad(ctx context.Context, c *cluster.Cluster, name string, segments []group.Segment, r *scale.Reading) error {
	commits, err := readCommits(ctx, c, name, segments)
	if err != nil {
		return err
	}
	inputs := make([]string, len(segments))
	for i, segment := range segments {
		inputs[i] = segment.Topic
	}
	ends, err := c.Offsets(ctx, cluster.End, inputs...)
	if err != nil {
		return err
	}
	r.At = time.Now()
	for i, segment := range segments {
		for n, end := range ends[segment.Topic] {
			if n >= int(segment.Tasks) {
				break
			}
			last := commits[group.Partition{Topic: segment.Topic, Number: int32(n)}]
			e := last.Effort
			r.Segments[i].Tasks = append(r.Segments[i].Tasks, scale.Task{Since: e.Since, Busy: time.Duration(e.Micros) * time.Microsecond, Offset: last.offset, End: end})
			r.Workers = min(cmp.Or(r.Workers, e.Workers), e.Workers)
		}
	}
	return nil
}

func (s *scaler) revise(ctx context.Context, reading scale.Reading) error {
	standing := scale.Request{Instances: s.request.Instances, Shards: s.request.Shards}
	next := s.controller.Observe(reading, standing)
	if next.Shards = min(next.Shards, shuffle.MostShards); next == standing {
		return nil
	}
	record, err := topics.ScaleRequest{Instances: next.Instances, Shards: next.Shards, AtMS: reading.At.UnixMilli()}.Meta()
	if err == nil {
		err = record.Write(ctx, s.cluster, s.watch.Meta.Name)
	}
	if err != nil {
		return err
	}
	if next.Instances != cmp.Or(standing.Instances, reading.Instances) {
		s.log.Info("asking for another number of instances", "desired", next.Instances, "instances", reading.Instances)
	}
	if next.Shards > standing.Shards {
		s.log.Info("asking for more shards", "desired", next.Shards)
	}
	return s.poll(ctx)
}

// autoReshard is the chore that begins the reshard which the group asks for. No failure of it ends the instance.
func (in *instance) autoReshard() errand {
	sharding, g := in.setup.Sharding, in.graph
	target := int32(min(in.scaling.request.Shards, in.AutoReshard))
	if !in.scaling.urgent || target <= sharding.Shards || sharding.Target != 0 || time.Now().Before(in.scaling.held) {
		return nil
	}
	in.scaling.urgent = false
	return func(ctx context.Context) (func() error, error) {
		deployed, err := topics.FindDeployed(ctx, in.cluster, g)
		if err == nil && deployed.Manifest.Epoch == sharding.Epoch { // or else somebody has chosen a count since
			err = topics.BeginReshard(ctx, in.cluster, deployed, target)
		}
		return func() error {
			if err != nil {
				in.scaling.held = time.Now().Add(in.ScaleCooldown)
				in.Logger.Warn("--auto-reshard could not begin a reshard; going on with the shards that there are",
					"to", target, "again_in", in.ScaleCooldown.String(), "error", cmp.Or(cluster.Refusal(err), err))
			}
			return nil
		}, nil
	}
}

// showScale returns nil while the instance knows neither a request nor the group.
func (in *instance) showScale() *live.Scale {
	request, sharding := in.scaling.request, in.setup.Sharding
	if request.Instances == 0 && !in.admitted() {
		return nil
	}
	return &live.Scale{
		DesiredInstances: cmp.Or(request.Instances, in.grant.Staying, 1),
		DesiredShards:    max(request.Shards, int(cmp.Or(sharding.Target, sharding.Shards))),
		Instances:        in.grant.Staying, Shards: int(sharding.Shards), DecidedMS: request.AtMS,
	}
}
