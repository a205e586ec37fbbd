package runtime

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/scale"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/topics"
)

// autoscaler follows how many instances and shards the group asks for.
//
// Every commit tells what its task has cost. The group's oldest instance reads the commits now and then, and writes
// what the group needs to the meta topic. All instances, that one too, answer only with what they read there. So two
// that both take themselves for the oldest cannot make the answers differ.
type autoscaler struct {
	*env
	membership *membership

	request topics.ScaleRequest
	// urgent says that this instance decides, and that its latest readings call for more shards.
	urgent bool
	// held is until when --auto-reshard rests after a failure.
	held time.Time
}

func (s *taskStats) cpuTime(workers int) groupview.CPUTime {
	return groupview.CPUTime{Since: s.since.UnixMilli(), Micros: s.spent.Microseconds(), Workers: workers}
}

// scaler belongs to the async calls of one job, which never overlap.
type scaler struct {
	cluster    *cluster.Cluster
	log        *slog.Logger
	watch      topics.Watch
	request    topics.ScaleRequest
	controller *scale.Controller
}

// followScale returns the periodic job that reads the group's request, and on the instance that decides also revises it.
func (as *autoscaler) followScale() func() asyncCall {
	period := as.scalePeriod()
	due := time.Time{}
	s := &scaler{cluster: as.cluster, log: as.Logger, watch: topics.Watch{Meta: as.layout.MetaTopic}, controller: scale.New(period, as.ScaleCooldown)}
	as.request, _ = as.layout.Meta.ScaleRequest(s.watch.Meta.Name, s.request) // the first call tells of damage
	sharded := map[string]bool{}
	for _, segment := range topics.Shuffles(as.graph) {
		sharded[segment.Name] = true
	}
	return func() asyncCall {
		decides := as.membership.isOldest() && as.membership.assigned.Staying > 0
		segments := as.membership.assigned.Segments
		reads := decides && !as.edge.Now().Before(due)
		if reads {
			due = as.edge.Now().Add(period * 9 / 10) // the job itself comes a little late
		}
		reading := scale.Reading{Instances: as.membership.assigned.Staying, Resharding: as.setup.Sharding.Target != 0}
		for _, segment := range segments {
			reading.Segments = append(reading.Segments, scale.Segment{Sharded: sharded[segment.Name]})
		}
		return func(ctx context.Context) (func() error, error) {
			err := s.poll(ctx)
			if err == nil && reads {
				err = as.readLoad(ctx, segments, &reading)
				if err == nil {
					err = s.revise(ctx, reading)
				}
			}
			request := s.request
			urgent := reads && s.controller.ShardsNeeded() > 0
			return func() error {
				as.request = request
				as.urgent = urgent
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
func (as *autoscaler) readLoad(ctx context.Context, segments []group.Segment, r *scale.Reading) error {
	view, err := as.offsets().Read(ctx, segments...)
	if err != nil {
		return err
	}
	inputs := make([]string, len(segments))
	for i, segment := range segments {
		inputs[i] = segment.Topic
	}
	ends, err := as.cluster.Offsets(ctx, cluster.End, inputs...)
	if err != nil {
		return err
	}
	r.At = as.edge.Now()
	view.AddLoad(r, segments, ends)
	return nil
}

func (s *scaler) revise(ctx context.Context, reading scale.Reading) error {
	standing := scale.Request{Instances: s.request.Instances, Shards: s.request.Shards}
	next := s.controller.Observe(reading, standing)
	next.Shards = min(next.Shards, shuffle.MostShards)
	if next == standing {
		return nil
	}
	request, err := topics.ScaleRequest{Instances: next.Instances, Shards: next.Shards, AtMS: reading.At.UnixMilli()}.Meta()
	if err == nil {
		err = request.Write(ctx, s.cluster, s.watch.Meta.Name)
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

// showScale returns nil while the instance knows neither a request nor the group.
func (as *autoscaler) showScale() *live.Scale {
	request := as.request
	sharding := as.setup.Sharding
	if request.Instances == 0 && !as.membership.admitted() {
		return nil
	}
	return &live.Scale{
		DesiredInstances: cmp.Or(request.Instances, as.membership.assigned.Staying, 1),
		DesiredShards:    max(request.Shards, int(cmp.Or(sharding.Target, sharding.Shards))),
		Instances:        as.membership.assigned.Staying, Shards: int(sharding.Shards), DecidedMS: request.AtMS,
	}
}
