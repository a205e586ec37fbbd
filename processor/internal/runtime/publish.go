package runtime

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/weirstream/weir/processor/internal/assignment"
	"github.com/weirstream/weir/processor/internal/topics"
)

// publisher writes the instance's records in the meta topic.
type publisher struct {
	*env
	membership *membership
	tasks      *taskSet
}

// publish is the periodic job that writes what has changed in the instance's report, and which tasks have had a first commit.
func (pb *publisher) publish() asyncCall {
	if !pb.membership.admitted() {
		return nil
	}
	news := pb.newlyStarted()
	report := topics.InstanceReport{Version: 1, Copies: map[string]topics.CopyReport{}}
	for id, local := range pb.tasks.local {
		if local.active != nil || pb.tasks.roles.Role(id) < assignment.Standby || len(local.segment.Stores) == 0 {
			continue
		}
		c := topics.CopyReport{Ready: true, Percent: 100}
		if status := local.replica.Status(); !status.Ready() {
			c = topics.CopyReport{Percent: 100 * status.Done / max(status.Total, 1), SecondsLeft: int64(status.Left.Round(time.Second).Seconds())}
		}
		report.Copies[id.String()] = c
	}
	key := topics.InstanceKey(pb.dir.Instance)
	encoded, err := json.Marshal(report)
	if len(report.Copies) == 0 {
		encoded = nil
	}
	if err == nil && !bytes.Equal(encoded, pb.layout.Meta[key]) {
		news[key] = encoded
	}
	if len(news) == 0 {
		return nil
	}
	return func(ctx context.Context) (func() error, error) {
		return func() error {
			maps.Copy(pb.layout.Meta, news)
			return nil
		}, news.Write(ctx, pb.cluster, pb.graph.MetaTopic())
	}
}

// newlyStarted returns the records for the tasks that have committed, where the meta topic has none or says that they
// are stopped.
func (pb *publisher) newlyStarted() topics.Meta {
	news := topics.Meta{}
	started := topics.Started{}.Encode()
	for _, r := range pb.tasks.running {
		if key := topics.StartedKey(r.input, r.id.Partition); !r.fresh && !bytes.Equal(pb.layout.Meta[key], started) {
			news[key] = started
		}
	}
	return news
}

// signOff writes what publish has yet to, notes where the sources' tasks have stopped, and withdraws the instance's report.
func (pb *publisher) signOff(ctx context.Context) {
	news := pb.newlyStarted()
	for _, r := range pb.tasks.running {
		if r.segment.Source != nil && !r.fresh && !r.uncommitted() {
			news[topics.StartedKey(r.input, r.id.Partition)] = topics.Started{StoppedAt: pb.edge.Now().UnixMilli(), Offset: r.committed}.Encode()
		}
	}
	if key := topics.InstanceKey(pb.dir.Instance); pb.membership.admitted() && pb.layout.Meta[key] != nil {
		news[key] = nil
	}
	if len(news) > 0 {
		_ = news.Write(ctx, pb.cluster, pb.graph.MetaTopic()) // whoever runs the tasks next writes it otherwise
	}
}
