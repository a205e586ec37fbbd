package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/rebalance"
)

// inspection is what Kafka knows of a topology.
type inspection struct {
	graph        *graph.Graph
	meta         topics.Meta
	manifest     topics.Manifest
	roster       group.Roster
	segments     []group.Segment
	commits      groupview.View
	starts, ends map[string][]int64
}

// readMeta also gives the graph its stored names.
func (s *inspection) readMeta(ctx context.Context, c *cluster.Cluster) error {
	g := s.graph
	found, err := c.Find(ctx, g.MetaTopic())
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fmt.Errorf("the topology %s has never run on this cluster, which has no topic %s; check `name` and --brokers", g.Name, g.MetaTopic())
	}
	s.meta, err = topics.ReadMeta(ctx, c, found[g.MetaTopic()])
	if err != nil {
		return err
	}
	s.manifest, err = s.meta.Manifest()
	s.graph = s.manifest.Resolve(g)
	return err
}

func (s *inspection) gather(ctx context.Context, c *cluster.Cluster) error {
	if err := s.readMeta(ctx, c); err != nil {
		return err
	}
	g := s.graph
	var inputs []string
	for _, segment := range g.Segments {
		inputs = append(inputs, g.InputTopic(segment))
	}
	found, err := c.Find(ctx, inputs...)
	if err != nil {
		return err
	}
	for i, segment := range g.Segments {
		if _, ok := found[inputs[i]]; !ok {
			return fmt.Errorf("the topic %s does not exist, so this file is not the one that has run as %s", inputs[i], g.Name)
		}
		tasks := found[inputs[i]].Partitions
		if segment.Head != nil {
			tasks = min(tasks, s.manifest.Width(inputs[i]))
		}
		s.segments = append(s.segments, group.Segment{Name: segment.Name, Topic: inputs[i], Tasks: tasks})
	}
	var errs [4]error
	s.roster, errs[0] = group.ReadRoster(ctx, c, g.Name)
	s.commits, errs[1] = groupview.Reader{Cluster: c, Group: g.Name}.Read(ctx, s.segments...)
	s.starts, errs[2] = c.Offsets(ctx, cluster.Start, inputs...)
	s.ends, errs[3] = c.Offsets(ctx, cluster.End, inputs...)
	return errors.Join(errs[:]...)
}

func (s *inspection) status() *Status {
	status := &Status{
		Topology: s.graph.Name, State: s.roster.State, Shards: int(s.manifest.Shards), ReshardingTo: int(s.manifest.Target), Instances: []InstanceStatus{},
	}
	places := map[rebalance.Task]int{}
	for _, segment := range s.segments {
		for n := range segment.Tasks {
			id := rebalance.Task{Segment: segment.Name, Partition: n}
			places[id] = len(status.Tasks)
			status.Tasks = append(status.Tasks, s.task(id, segment.Topic))
		}
	}
	slices.SortFunc(s.roster.Entries, func(a, b group.RosterEntry) int { return cmp.Compare(a.Member.Instance, b.Member.Instance) })
	for _, entry := range s.roster.Entries {
		instance := entry.Member.Instance
		assigned := entry.Tasks
		if entry.File.Digest != s.roster.Entries[0].File.Digest {
			status.FilesDiffer = true
		}
		if entry.Stalled {
			status.State = "stalled"
		}
		last := s.lastBatching(assigned.Run)
		status.Instances = append(status.Instances, InstanceStatus{
			BatchIntervalMS: last.IntervalMS, BatchPhase: last.Phase, BatchReason: last.Reason,
			ID: instance, Host: entry.Host, Leaving: entry.Member.Leaving, File: entry.File.Digest,
			Running: len(assigned.Run), Standby: len(assigned.Standby), Warming: len(assigned.Warm),
		})
		var report topics.InstanceReport
		_ = json.Unmarshal(s.meta[topics.InstanceKey(instance)], &report) // there is none while all its tasks run
		for role, ids := range map[string][]rebalance.Task{"restoring": assigned.Run, "standby": assigned.Standby, "warming": assigned.Warm} {
			for _, id := range ids {
				if at, ok := places[id]; ok {
					status.Tasks[at].add(instance, role, report)
				}
			}
		}
	}
	return status
}

func (s *inspection) lastBatching(tasks []rebalance.Task) (last groupview.Batching) {
	for _, segment := range s.segments {
		for _, id := range tasks {
			if p := s.commits[group.Partition{Topic: segment.Topic, Number: id.Partition}].Batching; id.Segment == segment.Name && p.At > last.At {
				last = p
			}
		}
	}
	return last
}

func (t *TaskStatus) add(instance, role string, report topics.InstanceReport) {
	c, reported := report.Copies[t.Task]
	if role == "restoring" {
		t.Owner = instance
		if !reported || c.Ready {
			return
		}
	}
	t.Copies = append(t.Copies, CopyStatus{Instance: instance, Role: role, Ready: c.Ready, Percent: c.Percent, SecondsLeft: c.SecondsLeft})
}

func (s *inspection) task(id rebalance.Task, topic string) TaskStatus {
	t := TaskStatus{Task: id.String(), Topic: topic, Partition: id.Partition, Copies: []CopyStatus{}}
	c, committed := s.commits[group.Partition{Topic: topic, Number: id.Partition}]
	if committed {
		t.Offset = &c.Offset
		t.StateBytes = c.Bytes
		if c.Watermark != record.NoTime {
			t.WatermarkMS = &c.Watermark
		}
	}
	if n := int(id.Partition); n < len(s.ends[topic]) && n < len(s.starts[topic]) {
		t.Lag = max(s.ends[topic][n]-max(c.Offset, s.starts[topic][n]), 0)
	}
	return t
}
