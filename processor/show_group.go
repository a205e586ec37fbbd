package processor

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/live"
)

const (
	// surveyInterval is the least time between two readings of the group, however many ask.
	surveyInterval = 2 * time.Second
	// surveyKept is how long a reading is shown once nobody asks.
	surveyKept = time.Minute
)

// surveyGroup is the chore that reads the whole group's status while somebody asks for it. A failure is shown to them,
// and is no concern of the instance's.
func (in *instance) surveyGroup() errand {
	if last := in.observed.group; last != nil {
		age := time.Since(time.UnixMilli(last.AtMS))
		if age > surveyKept {
			in.observed.group = nil
		} else if age >= 0 && age < surveyInterval {
			return nil
		}
	}
	if !in.board.Asked() {
		return nil
	}
	return func(ctx context.Context) (func() error, error) {
		s := survey{graph: in.graph}
		err := s.gather(ctx, in.cluster)
		group := &live.Group{AtMS: time.Now().UnixMilli(), Instances: []live.Member{}, Tasks: []live.GroupTask{}}
		if err != nil {
			group.Error = err.Error()
		} else {
			s.status().fill(group)
		}
		return func() error {
			in.observed.group = group
			in.show()
			return nil
		}, nil
	}
}

func (s *Status) fill(group *live.Group) {
	group.State, group.Shards = s.State, int32(s.Shards)
	group.FilesDiffer = s.FilesDiffer
	for _, i := range s.Instances {
		group.Instances = append(group.Instances, live.Member{
			ID: i.ID, Host: i.Host, Leaving: i.Leaving, Running: i.Running, Standby: i.Standby, Warming: i.Warming, BatchIntervalMS: i.BatchIntervalMS,
			File: i.File,
		})
	}
	for _, t := range s.Tasks {
		copies := make([]live.Copy, len(t.Copies))
		for i, c := range t.Copies {
			copies[i] = live.Copy(c)
		}
		group.Tasks = append(group.Tasks, live.GroupTask{
			Task: t.Task, Topic: t.Topic, Partition: t.Partition, Owner: t.Owner, Lag: t.Lag, WatermarkMS: t.WatermarkMS, StateBytes: t.StateBytes, Copies: copies,
		})
	}
}
