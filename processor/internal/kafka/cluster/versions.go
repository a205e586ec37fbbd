package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

const versionAdvice = "weir needs Apache Kafka 3.1 or later, so upgrade the brokers, and their inter.broker.protocol.version if it is set"

// versionsTimeout is how long the start waits for a broker other than the first to list its API versions.
const versionsTimeout = time.Second

// requiredVersions has the oldest version of each request that does what weir relies on. A client that falls back to an
// older one leaves out the fields that it lacks, without an error.
var requiredVersions = []struct {
	key     kmsg.Key
	version int16
}{
	{kmsg.Metadata, 10},            // topic ids
	{kmsg.Fetch, 13},               // by topic id, so that a recreated topic is not read from the old one's offset
	{kmsg.ListOffsets, 7},          // MaxTimestamp
	{kmsg.OffsetForLeaderEpoch, 3}, // by a consumer
	{kmsg.OffsetFetch, 8},          // stable offsets, listed by group
	{kmsg.FindCoordinator, 1},      // of a transactional id
	{kmsg.JoinGroup, 1},            // a rebalance timeout
	{kmsg.SyncGroup, 0},
	{kmsg.Heartbeat, 0},
	{kmsg.LeaveGroup, 0},
	{kmsg.DescribeGroups, 0},
	{kmsg.Produce, 3}, // transactions
	{kmsg.InitProducerID, 0},
	{kmsg.AddPartitionsToTxn, 0},
	{kmsg.AddOffsetsToTxn, 0},
	{kmsg.TxnOffsetCommit, 3}, // fenced by the group's generation
	{kmsg.EndTxn, 0},
	{kmsg.CreateTopics, 4}, // the brokers' default replication
	{kmsg.DescribeConfigs, 0},
	{kmsg.DeleteRecords, 0},
}

// checkBrokers refuses a cluster in which any broker is too old, given the answer of the first that was reached. One that
// does not answer is skipped, since weir must be able to start while a broker is down.
func checkBrokers(ctx context.Context, client *kgo.Client, first *kmsg.ApiVersionsResponse) error {
	if err := checkVersions(first); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, versionsTimeout)
	defer cancel()
	ask := kmsg.NewPtrMetadataRequest()
	ask.Topics = []kmsg.MetadataRequestTopic{}
	var asking errgroup.Group
	if metadata, err := ask.RequestWith(ctx, client); err == nil && len(metadata.Brokers) > 1 {
		for _, broker := range metadata.Brokers {
			asking.Go(func() error { return checkBroker(ctx, client, broker.NodeID) })
		}
	}
	return asking.Wait()
}

func checkBroker(ctx context.Context, client *kgo.Client, id int32) error {
	versions, err := versionsRequest().RequestWith(ctx, client.Broker(int(id)))
	if err == nil && versions.ErrorCode == 0 {
		if err := checkVersions(versions); err != nil {
			return fmt.Errorf("broker %d: %w", id, err)
		}
	}
	return nil
}

func versionsRequest() *kmsg.ApiVersionsRequest {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName = "weir"
	request.ClientSoftwareVersion = "1"
	return request
}

func checkVersions(offered *kmsg.ApiVersionsResponse) error {
	var missing []string
	for _, required := range requiredVersions {
		found := slices.ContainsFunc(offered.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool {
			return api.ApiKey == required.key.Int16() && api.MaxVersion >= required.version
		})
		if !found {
			missing = append(missing, fmt.Sprintf("%s v%d", required.key.Name(), required.version))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("a broker does not offer the API versions %s; %s", strings.Join(missing, ", "), versionAdvice)
}
