package processor_test

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor"
)

// onSourceFetch gives answer each fetch that asks for the source alone. It returns nil to let the broker answer.
func (j *job) onSourceFetch(fake *kfake.Cluster, answer func(*kmsg.FetchRequest) kmsg.Response) {
	id := fake.TopicInfo(j.topic("in")).TopicID
	fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fetch := request.(*kmsg.FetchRequest)
		if len(fetch.Topics) != 1 || fetch.Topics[0].TopicID != id {
			return nil, nil, false
		}
		response := answer(fetch)
		if response != nil {
			fake.KeepControl()
		}
		return response, nil, response != nil
	})
}

func TestCheckNeedsNoRightToReadTheSource(t *testing.T) {
	j, fake := newFakeJob(t, 1, counting("", ""))
	j.send(0, `{"k":"a","t":1}`)
	j.onSourceFetch(fake, func(fetch *kmsg.FetchRequest) kmsg.Response {
		response := fetch.ResponseKind().(*kmsg.FetchResponse)
		denied := kmsg.FetchResponseTopicPartition{ErrorCode: kerr.TopicAuthorizationFailed.Code}
		response.Topics = []kmsg.FetchResponseTopic{{TopicID: fetch.Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{denied}}}
		return response
	})
	lines, err := processor.CheckDeployment(t.Context(), j.plan, j.config)
	j.must(err)
	if !slices.Contains(lines, "the deployment is the first on this cluster") {
		t.Errorf("check says %q", lines)
	}
	j.wantLogged("not checked against a sample", 1)
}

func TestSourceThatIsSlowerThanASampleIsStillProcessed(t *testing.T) {
	j, fake := newFakeJob(t, 1, counting("", ""))
	in := j.start()
	j.awaitCommit()
	j.onSourceFetch(fake, func(fetch *kmsg.FetchRequest) kmsg.Response {
		const sampleMaxBytes = 512 << 10 // a task asks for more
		if fetch.Topics[0].Partitions[0].PartitionMaxBytes == sampleMaxBytes {
			fake.SleepControl(func() {
				select {
				case <-time.After(3500 * time.Millisecond): // longer than the first attempt at a sample
				case <-j.Context().Done():
				}
			})
		}
		return nil
	})
	j.send(0, `{"k":"a","t":1}`)
	j.awaitResult("a=1")
	in.stop()
	j.wantLoggedAtAll("nothing could be read in time")
}

func TestRecordInAPartitionThatASampleLeavesOutIsProcessed(t *testing.T) {
	const partitions = 33
	j := newJob(t, partitions, counting("", ""))
	aborting := j.newClient(kgo.TransactionalID(j.name + "-aborting"))
	defer aborting.Close()
	j.must(aborting.BeginTransaction())
	var records []*kgo.Record
	for n := range int32(partitions - 1) {
		records = append(records, &kgo.Record{Topic: j.topic("in"), Partition: n, Value: []byte(`{"k":"b","t":1}`)})
	}
	j.produce(aborting, records...)
	j.must(aborting.EndTransaction(j.Context(), kgo.TryAbort))
	j.send(partitions-1, `{"k":"a","t":1}`)
	j.drain()
	j.wantResults("a=1")
}
