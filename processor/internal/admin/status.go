// Package admin carries out the commands that act on a deployment from outside: status, check and reset.
package admin

import (
	"context"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// Status is how a topology stands on a cluster. The types of the same names in package processor document the fields.
type Status struct {
	Topology     string
	State        string
	Shards       int
	FilesDiffer  bool
	ReshardingTo int
	Instances    []InstanceStatus
	Tasks        []TaskStatus
}

// InstanceStatus is one instance, and how many tasks it has in each role.
type InstanceStatus struct {
	ID              string
	Host            string
	Leaving         bool
	Running         int
	Standby         int
	Warming         int
	File            string
	BatchIntervalMS float64
	BatchPhase      string
	BatchReason     string
}

// TaskStatus is one task as of its last commit.
type TaskStatus struct {
	Task        string
	Topic       string
	Partition   int32
	Owner       string
	Offset      *int64
	Lag         int64
	WatermarkMS *int64
	StateBytes  int64
	Copies      []CopyStatus
}

// CopyStatus is a copy of a task's state that is not being worked on.
type CopyStatus struct {
	Instance    string
	Role        string
	Ready       bool
	Percent     int64
	SecondsLeft int64
}

// Inspect reads a topology's status, and changes nothing.
func Inspect(ctx context.Context, c *cluster.Cluster, g *graph.Graph) (*Status, error) {
	s := inspection{graph: g}
	if err := s.gather(ctx, c); err != nil {
		return nil, err
	}
	return s.status(), nil
}

// Fill copies the status into what the status page shows.
func (s *Status) Fill(shown *live.Group) {
	shown.State = s.State
	shown.Shards = int32(s.Shards)
	shown.FilesDiffer = s.FilesDiffer
	for _, i := range s.Instances {
		shown.Instances = append(shown.Instances, live.Member{
			ID: i.ID, Host: i.Host, Leaving: i.Leaving, Running: i.Running, Standby: i.Standby, Warming: i.Warming, BatchIntervalMS: i.BatchIntervalMS,
			File: i.File,
		})
	}
	for _, t := range s.Tasks {
		copies := make([]live.Copy, len(t.Copies))
		for i, c := range t.Copies {
			copies[i] = live.Copy(c)
		}
		shown.Tasks = append(shown.Tasks, live.GroupTask{
			Task: t.Task, Topic: t.Topic, Partition: t.Partition, Owner: t.Owner, Lag: t.Lag, WatermarkMS: t.WatermarkMS, StateBytes: t.StateBytes, Copies: copies,
		})
	}
}
