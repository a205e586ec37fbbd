package processor

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/weirstream/weir/processor/internal/topics"
)

// copyReport is what an instance says in the meta topic of a task that it holds but does not run yet.
type copyReport struct {
	Ready       bool  `json:"ready"`
	Percent     int64 `json:"percent"`
	SecondsLeft int64 `json:"seconds_left"`
}

// instanceReport is the record under topics.InstanceKey. It changes only while something is being restored.
type instanceReport struct {
	Version int                   `json:"version"`
	Copies  map[string]copyReport `json:"copies"` // by task
}

// publish is the chore that writes what has changed in the instance's report, and which tasks have had a first commit.
func (in *instance) publish() errand {
	if !in.admitted() {
		return nil
	}
	news := in.newlyStarted()
	report := instanceReport{Version: 1, Copies: map[string]copyReport{}}
	for id, h := range in.holdings {
		if h.running != nil || h.role < follower || len(h.segment.Stores) == 0 {
			continue
		}
		c := copyReport{Ready: true, Percent: 100}
		if status := h.replica.Status(); !status.Ready() {
			c = copyReport{Percent: 100 * status.Done / max(status.Total, 1), SecondsLeft: int64(status.Left.Round(time.Second).Seconds())}
		}
		report.Copies[id.String()] = c
	}
	key := topics.InstanceKey(in.dir.Instance)
	encoded, err := json.Marshal(report)
	if len(report.Copies) == 0 {
		encoded = nil
	}
	if err == nil && !bytes.Equal(encoded, in.layout.Meta[key]) {
		news[key] = encoded
	}
	if len(news) == 0 {
		return nil
	}
	return func(ctx context.Context) (func() error, error) {
		return func() error {
			maps.Copy(in.layout.Meta, news)
			return nil
		}, news.Write(ctx, in.cluster, in.graph.MetaTopic())
	}
}

// newlyStarted returns the records for the tasks that have committed, where the meta topic has none or says that they
// are stopped.
func (in *instance) newlyStarted() topics.Meta {
	news := topics.Meta{}
	started := topics.Started{}.Encode()
	for _, r := range in.running {
		if key := topics.StartedKey(r.input, r.id.Partition); !r.fresh && !bytes.Equal(in.layout.Meta[key], started) {
			news[key] = started
		}
	}
	return news
}

// signOff writes what publish has yet to, notes where the sources' tasks have stopped, and withdraws the instance's report.
func (in *instance) signOff(ctx context.Context) {
	news := in.newlyStarted()
	for _, r := range in.running {
		if r.segment.Source != nil && !r.fresh && !r.dirty {
			news[topics.StartedKey(r.input, r.id.Partition)] = topics.Started{StoppedAt: time.Now().UnixMilli(), Offset: r.committed}.Encode()
		}
	}
	if key := topics.InstanceKey(in.dir.Instance); in.admitted() && in.layout.Meta[key] != nil {
		news[key] = nil
	}
	if len(news) > 0 {
		_ = news.Write(ctx, in.cluster, in.graph.MetaTopic()) // whoever runs the tasks next writes it otherwise
	}
}
