package transaction

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

const maxRequestBytes = 16 << 20

// parcel is the first queued batch of a partition, on its way.
type parcel struct {
	*partition
	batch queuedBatch
	done  bool
}

func (p *Producer) enqueue(part *partition, batch queuedBatch) {
	if p.err == nil {
		part.queue = append(part.queue, batch)
		batch.in.queued += len(batch.Sealed)
	}
}

// dispatch starts a request to each idle broker that has batches of the current transaction waiting. The lock is held.
func (p *Producer) dispatch() {
	if p.err != nil {
		return
	}
	loads := map[int32][]parcel{}
	bytes := map[int32]int{}
	for _, part := range p.current.touched {
		if len(part.queue) == 0 || part.queue[0].in != p.current || part.sending {
			continue
		}
		broker := p.cluster.Leader(part.topic.Name, part.number).Broker
		if !p.busy[broker] && bytes[broker] < maxRequestBytes {
			part.sending = true
			loads[broker] = append(loads[broker], parcel{partition: part, batch: part.queue[0]})
			bytes[broker] += len(part.queue[0].Sealed)
		}
	}
	for broker, load := range loads {
		p.busy[broker] = true
		p.senders.Go(func() { p.settle(broker, load, p.send(broker, load)) })
	}
}

// settle takes what was written off the queues, and sends what is next. That includes what a retriable failure left.
func (p *Producer) settle(broker int32, load []parcel, err error) {
	if err != nil && cluster.Retriable(err) {
		var topics []string
		for _, item := range load {
			topics = append(topics, item.topic.Name)
		}
		p.cluster.Waiting(p.began, "writing "+topics[0], err)
		cluster.Pause(p.ctx, 2+int(time.Since(p.began)/(200*time.Millisecond)))
		p.cluster.Relearn(p.ctx, p.client, topics)
		err = nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for _, item := range load {
		item.sending = false
		if item.done {
			item.queue = slices.Delete(item.queue, 0, 1)
			item.batch.in.queued -= len(item.batch.Sealed)
			p.unsent.Add(-int64(item.batch.bytes))
			p.drain.acknowledged(item.batch.bytes, now)
		}
	}
	p.allowance.Store(p.drain.allowance(now))
	p.busy[broker] = false
	if err != nil {
		p.fail(err)
	}
	p.dispatch()
	p.changed.Broadcast()
}

// send returns the most severe error among the partitions.
func (p *Producer) send(broker int32, load []parcel) error {
	if broker == cluster.NoBroker {
		return kerr.LeaderNotAvailable
	}
	if err := p.addPartitions(load); err != nil {
		return err
	}
	request := kmsg.NewPtrProduceRequest()
	request.TransactionID = &p.id
	request.Acks = -1
	request.TimeoutMillis = int32(Timeout.Milliseconds() / 2)
	size := 0
	for _, item := range load {
		size += len(item.batch.Sealed) + 512
		item.batch.SetProducer(p.number, p.epoch, item.sequence)
		at := slices.IndexFunc(request.Topics, func(t kmsg.ProduceRequestTopic) bool { return t.Topic == item.topic.Name })
		if at < 0 {
			at = len(request.Topics)
			request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: item.topic.Name, TopicID: item.topic.ID})
		}
		t := &request.Topics[at]
		t.Partitions = append(t.Partitions, kmsg.ProduceRequestTopicPartition{Partition: item.number, Records: item.batch.Sealed})
	}
	answer, err := p.client.Broker(int(broker)).Request(p.ctx, sizedRequest{request, size})
	if err != nil {
		return err
	}
	response := answer.(*kmsg.ProduceResponse)
	if response.ThrottleMillis > 0 {
		p.mu.Lock()
		p.drain.throttled(time.Duration(response.ThrottleMillis)*time.Millisecond, time.Now())
		p.mu.Unlock()
	}
	var failure error
	for i := range load {
		item := &load[i]
		err := p.acknowledge(item, answerFor(response, item.partition))
		if err == nil {
			continue
		}
		failure = worse(failure, fmt.Errorf("writing %s, partition %d: %w", item.topic.Name, item.number, err))
		if (&Failure{failure}).Fatal() {
			break
		}
	}
	return failure
}

// acknowledge marks a batch as written, or returns why it is not.
//
// Java's producer takes DUPLICATE_SEQUENCE_NUMBER for success. That answer has no offset, which a changelog's commit
// needs, so here the transaction is done again.
func (p *Producer) acknowledge(item *parcel, answer kmsg.ProduceResponseTopicPartition) error {
	if answer.ErrorCode == 0 {
		count := item.batch.Count()
		item.done = true
		item.end.Store(answer.BaseOffset + int64(count))
		item.sequence = (item.sequence + count) & math.MaxInt32
		return nil
	}
	if refusal := refusalOf(item.topic.Name, item.batch, answer); refusal != nil {
		return refusal
	}
	return p.topicError(answer.ErrorCode, "Write", item.topic.Topic)
}

// sizedRequest is encoded into a buffer that is allocated once, rather than grown and copied for each batch.
type sizedRequest struct {
	*kmsg.ProduceRequest
	size int
}

func (r sizedRequest) AppendTo(dst []byte) []byte {
	return r.ProduceRequest.AppendTo(slices.Grow(dst, r.size))
}

func answerFor(response *kmsg.ProduceResponse, part *partition) kmsg.ProduceResponseTopicPartition {
	for _, t := range response.Topics {
		if t.Topic != part.topic.Name && (t.Topic != "" || t.TopicID != part.topic.ID) {
			continue
		}
		for _, answer := range t.Partitions {
			if answer.Partition == part.number {
				return answer
			}
		}
	}
	return kmsg.ProduceResponseTopicPartition{ErrorCode: kerr.UnknownTopicOrPartition.Code}
}

// addPartitions tells the coordinator of partitions before their first write, as the older protocol needs.
func (p *Producer) addPartitions(load []parcel) error {
	if p.cluster.ImplicitAdds {
		return nil
	}
	numbers := map[string][]int32{}
	for _, item := range load {
		if !item.added {
			numbers[item.topic.Name] = append(numbers[item.topic.Name], item.number)
		}
	}
	if len(numbers) == 0 {
		return nil
	}
	p.adding.Lock()
	defer p.adding.Unlock()
	err := p.coordinator.Retry(p.ctx, "adding partitions to the transaction", func() error {
		request := kmsg.NewPtrAddPartitionsToTxnRequest()
		request.TransactionalID = p.id
		request.ProducerID = p.number
		request.ProducerEpoch = p.epoch
		for name, partitions := range numbers {
			request.Topics = append(request.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: name, Partitions: partitions})
		}
		response, err := request.RequestWith(p.ctx, p.coordinator)
		if err != nil {
			return err
		}
		return p.additionError(response)
	})
	for _, item := range load {
		item.added = item.added || err == nil
	}
	return err
}

// additionError returns nil only if every partition was added. Where one is refused, the others are not attempted.
func (p *Producer) additionError(response *kmsg.AddPartitionsToTxnResponse) (err error) {
	skipped := false
	for _, t := range response.Topics {
		var codes []int16
		for _, answer := range t.Partitions {
			codes = append(codes, answer.ErrorCode)
		}
		for _, code := range distinct(codes) {
			if code == kerr.OperationNotAttempted.Code {
				skipped = true
			} else if code != 0 {
				err = worse(err, fmt.Errorf("topic %s: %w", t.Topic, p.topicError(code, "Write", cluster.Topic{Name: t.Topic})))
			}
		}
	}
	if err == nil && skipped {
		return errors.New("the coordinator has not added every partition") // retriable
	}
	return err
}
