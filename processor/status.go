package processor

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/admin"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/topology"
)

// Status is how a topology stands on a cluster.
type Status struct {
	Topology string `json:"topology"`
	// State is "running", "stopped", "rebalancing" where the group is taking long to agree, or "stalled" where the
	// instances' files have no source in common. Only a running or stalled topology has instances.
	State  string `json:"state"`
	Shards int    `json:"shards"`
	// FilesDiffer says that the instances do not all run the same file. That should last only as long as a rolling deploy.
	FilesDiffer bool `json:"files_differ"`
	// ReshardingTo is the count that a reshard is under way to, or zero.
	ReshardingTo int              `json:"resharding_to,omitempty"`
	Instances    []InstanceStatus `json:"instances"`
	Tasks        []TaskStatus     `json:"tasks"`
}

// InstanceStatus is one instance, and how many tasks it has in each role.
type InstanceStatus struct {
	ID      string `json:"id"`
	Host    string `json:"host"`
	Leaving bool   `json:"leaving"`
	Running int    `json:"running"`
	Standby int    `json:"standby"`
	Warming int    `json:"warming"`
	// File is a digest of the topology file that it runs.
	File string `json:"file,omitempty"`
	// These tell of its last transaction, and are empty before its first. BatchPhase is "fixed", "warm-up", "steady" or "backlog".
	BatchIntervalMS float64 `json:"batch_interval_ms,omitempty"`
	BatchPhase      string  `json:"batch_phase,omitempty"`
	BatchReason     string  `json:"batch_reason,omitempty"`
}

// TaskStatus is one task as of its last commit.
type TaskStatus struct {
	// Task is its segment and partition, as in "views/3", and Topic what it reads: a source, or a shuffle.
	Task      string `json:"task"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Owner is the ID of the instance that has it, or empty.
	Owner string `json:"owner,omitempty"`
	// Offset is the next that it reads, and nil before the first commit. Lag counts the offsets from there to the end.
	Offset *int64 `json:"offset,omitempty"`
	Lag    int64  `json:"lag"`
	// WatermarkMS is in epoch milliseconds, and nil until event time has begun.
	WatermarkMS *int64       `json:"watermark_ms,omitempty"`
	StateBytes  int64        `json:"state_bytes"`
	Copies      []CopyStatus `json:"copies"`
}

// CopyStatus is a copy of a task's state that is not being worked on.
type CopyStatus struct {
	Instance string `json:"instance"`
	// Role is "standby", "warming" where the group waits for it, or "restoring" on the task's owner.
	Role string `json:"role"`
	// Ready says that it has caught up with its changelogs. Until then, the other two tell how far it has come.
	Ready       bool  `json:"ready"`
	Percent     int64 `json:"percent"`
	SecondsLeft int64 `json:"seconds_left"`
}

// inspectTimeout is longer than a transaction can hold up the meta topic.
const inspectTimeout = 30 * time.Second

// Inspect reads a topology's status from the cluster that config names, and changes nothing.
func Inspect(ctx context.Context, plan *topology.Plan, config Config) (*Status, error) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	var found *admin.Status
	err := config.visit(ctx, func(c *cluster.Cluster) (err error) {
		found, err = admin.Inspect(ctx, c, graph.Sealed(*plan).Open())
		return err
	})
	if err != nil {
		return nil, err
	}
	return statusOf(found), nil
}

func statusOf(s *admin.Status) *Status {
	status := &Status{
		Topology: s.Topology, State: s.State, Shards: s.Shards, FilesDiffer: s.FilesDiffer, ReshardingTo: s.ReshardingTo,
		Instances: []InstanceStatus{},
	}
	for _, instance := range s.Instances {
		status.Instances = append(status.Instances, InstanceStatus(instance))
	}
	for _, t := range s.Tasks {
		copies := make([]CopyStatus, len(t.Copies))
		for i, c := range t.Copies {
			copies[i] = CopyStatus(c)
		}
		status.Tasks = append(status.Tasks, TaskStatus{
			Task: t.Task, Topic: t.Topic, Partition: t.Partition, Owner: t.Owner, Offset: t.Offset, Lag: t.Lag,
			WatermarkMS: t.WatermarkMS, StateBytes: t.StateBytes, Copies: copies,
		})
	}
	return status
}
