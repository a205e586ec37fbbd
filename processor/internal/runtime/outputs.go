package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/topics"
)

// outputs is the producer, and what is known of the topics that it writes.
type outputs struct {
	*env

	producer *transaction.Producer // nil before the first assignment, and after a failure
	topics   []transaction.Topic   // by task.Topic.Index
	limits   map[string]*topicLimits
	room     outputRoom
	pool     pool // whose workers hold the producer's writers
}

func (ou *outputs) newProducer() (err error) {
	ctx, cancel := context.WithTimeout(ou.calls.background, producerTimeout)
	defer cancel()
	ou.producer, err = transaction.NewProducer(ctx, ou.cluster, ou.transactionalID(ou.dir.Instance), ou.topics, int(ou.budget().Output))
	if err == nil {
		ou.producer.ExpectInterval(ou.Batching.Max)
		ou.room = outputRoom{room: ou.producer.Room}
		ou.pool.use(ou.producer, ou.edge.Workers())
		ou.calls.wakeLoop()
	} else if ctx.Err() != nil {
		return nil
	}
	return err
}

// widen takes note that a topic which is written has at least so many partitions.
func (ou *outputs) widen(topic string, partitions int32) {
	index := ou.setup.Topics[topic].Index
	if t := &ou.topics[index]; partitions > t.Partitions {
		t.Partitions = partitions
		if ou.producer != nil {
			ou.producer.Grow(index, partitions)
		}
	}
}

// widenToSharding goes by the manifest, since a broker may have yet to hear of partitions that a reshard has added.
func (ou *outputs) widenToSharding() {
	for _, segment := range topics.Shuffles(ou.graph) {
		shuffle := ou.graph.InputTopic(segment)
		ou.widen(shuffle, ou.setup.Sharding.Width(shuffle))
		for _, node := range segment.Stores {
			ou.widen(ou.graph.ChangelogTopic(node), ou.setup.Sharding.Width(shuffle))
		}
	}
}

// watchLimits is the job that follows the settings of the sinks and the dead-letter topic. A limit that is raised causes
// no refusal, and would otherwise go on making dead letters.
func (ou *outputs) watchLimits() asyncCall {
	watched := map[string]cluster.Topic{}
	for name, limits := range ou.limits {
		if isSink(ou.graph, name) || name == ou.graph.DeadLetterTopic() {
			watched[name] = limits.settings.Topic
		}
	}
	return func(ctx context.Context) (func() error, error) {
		found, err := topics.ReadSettings(ctx, ou.cluster, watched)
		return func() error {
			for name, settings := range found {
				ou.limits[name].update(settings, ou.edge.Now())
				ou.applyLimits(name)
			}
			return ou.layout.CheckSettings(found)
		}, err
	}
}

// adaptTo prepares for a transaction that a broker has refused to be done again, or says why that cannot succeed.
func (ou *outputs) adaptTo(refusal *transaction.RefusedError) error {
	ctx, cancel := context.WithTimeout(ou.calls.background, producerTimeout)
	defer cancel()
	name := refusal.Topic
	limits := ou.limits[name]
	found, err := topics.ReadSettings(ctx, ou.cluster, map[string]cluster.Topic{name: limits.settings.Topic})
	if err != nil {
		return cluster.AuthorizationError(err) // otherwise the next attempt is refused too, and asks again
	}
	if err := ou.layout.CheckSettings(found); err != nil {
		return err
	}
	if !limits.update(found[name], ou.edge.Now()) {
		err = limits.learn(refusal)
	}
	ou.applyLimits(name)
	return err
}

// applyLimits passes a topic's limits on to the tasks, and to the producer.
func (ou *outputs) applyLimits(topic string) {
	limits := ou.limits[topic]
	index := ou.setup.Topics[topic].Index
	ou.setup.Topics[topic] = limits.forTasks(index)
	ou.topics[index].MaxBytes = limits.maxBatchBytes()
	if ou.producer != nil {
		ou.producer.SetMaxBytes(index, limits.maxBatchBytes())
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
