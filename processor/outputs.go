package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/topics"
)

// watchLimits is the job that follows the settings of the sinks and the dead-letter topic. A limit that is raised causes
// no refusal, and would otherwise go on making dead letters.
func (in *instance) watchLimits() errand {
	watched := map[string]cluster.Topic{}
	for name, limits := range in.outputLimits {
		if isSink(in.graph, name) || name == in.graph.DeadLetterTopic() {
			watched[name] = limits.settings.Topic
		}
	}
	return func(ctx context.Context) (func() error, error) {
		found, err := topics.ReadSettings(ctx, in.cluster, watched)
		return func() error {
			for name, settings := range found {
				in.outputLimits[name].update(settings, time.Now())
				in.applyLimits(name)
			}
			return in.layout.CheckSettings(found)
		}, err
	}
}

// adaptTo prepares for a transaction that a broker has refused to be done again, or says why that cannot succeed.
func (in *instance) adaptTo(refusal *transaction.RefusedError) error {
	ctx, cancel := context.WithTimeout(in.background, producerTimeout)
	defer cancel()
	name := refusal.Topic
	limits := in.outputLimits[name]
	found, err := topics.ReadSettings(ctx, in.cluster, map[string]cluster.Topic{name: limits.settings.Topic})
	if err != nil {
		return cluster.Refusal(err) // otherwise the next attempt is refused too, and asks again
	}
	if err := in.layout.CheckSettings(found); err != nil {
		return err
	}
	if !limits.update(found[name], time.Now()) {
		err = limits.learn(refusal)
	}
	in.applyLimits(name)
	return err
}

// applyLimits passes a topic's limits on to the tasks, and to the producer.
func (in *instance) applyLimits(topic string) {
	limits := in.outputLimits[topic]
	index := in.setup.Topics[topic].Index
	in.setup.Topics[topic] = limits.forTasks(index)
	in.outputs[index].MaxBytes = limits.maxBatchBytes()
	if in.producer != nil {
		in.producer.SetMaxBytes(index, limits.maxBatchBytes())
	}
}

func isSink(g *graph.Graph, topic string) bool {
	return slices.ContainsFunc(g.Sinks, func(sink *graph.Sink) bool { return sink.Topic == topic })
}

// explainDeleted adds what is lost and what to do, if err says that a topic was deleted.
func explainDeleted(g *graph.Graph, err error) error {
	deleted, ok := errors.AsType[*transaction.DeletedError](err)
	if !ok {
		return err
	}
	var advice string
	switch topic := deleted.Topic; {
	case isSink(g, topic):
		advice = "the results in that sink are gone. Start weir again, which creates the topic if need be and carries on from the last commit; " +
			"to write the earlier results again too, run `weir reset` first"
	case topic == g.DeadLetterTopic():
		advice = "the dead letters in it are gone. Start weir again, which creates the topic if need be and carries on from the last commit"
	case topic == g.MetaTopic():
		advice = "it described the stored state. Run `weir reset`, and start weir again to process all input anew"
	case slices.ContainsFunc(g.Sources, func(source *graph.Source) bool { return source.Topic == topic }):
		advice = "any input that was still unread is gone. Create the topic if need be and start weir again, which says how to go on"
	default:
		advice = "the state in it is lost. Raise the `state_version` of its step to start that step empty, or read all input again after `weir reset`"
	}
	return fmt.Errorf("%w; %s", deleted, advice)
}

// redoDelay spaces out the attempts at a transaction that keeps failing.
type redoDelay struct {
	failures int // since the last commit
	until    time.Time
}

func (d *redoDelay) failed(now time.Time) {
	const first, longest = 25 * time.Millisecond, time.Second
	if d.failures > 0 {
		d.until = now.Add(min(first<<min(d.failures-1, 6), longest))
	}
	d.failures++
}
