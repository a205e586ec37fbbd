//go:build integration

package integration

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/harness"
)

// electedTopic is the source in copy-values.yaml. It has one partition, on nodes 1 and 2.
const electedTopic = "elected"

// election is a cluster of three nodes, on which a test causes an unclean leader election.
type election struct {
	*job
	*harness.Cluster
}

// Node 2 misses 50 records and then becomes the leader, which gives their offsets to new ones. One job runs through that,
// and one is stopped until the log is longer than it was.
func TestUncleanElectionSkipsNothing(t *testing.T) {
	e := startElection(t)
	e.write(0, 20)
	running := e.start(e.weir("running"))
	e.awaitSuccess(e.start(e.weir("stopped"), "--until-end")) // its topics are made while all nodes are up
	e.awaitCommit("running")

	e.must(e.KillNode(2))
	e.write(20, 70)
	e.awaitSuccess(e.start(e.weir("stopped"), "--until-end"))
	e.awaitCommit("running")

	e.must(e.KillNode(1))
	e.must(e.StartNode(2))
	e.must(harness.Until(e.ctx, "node 2 to lead", func() (bool, error) {
		_, _ = e.Admin.ElectLeaders(e.ctx, kadm.ElectLiveReplica, kadm.TopicsSet{electedTopic: {0: {}}}) // the leader tells
		topics, err := e.Admin.ListTopics(e.ctx, electedTopic)
		return err == nil && topics[electedTopic].Partitions[0].Leader == 2, nil
	}))
	e.write(70, 150)

	for name, p := range map[string]*harness.Process{"running": running, "stopped": e.start(e.weir("stopped"), "--until-end")} {
		status, err := p.Wait(e.ctx)
		e.must(err)
		if log := p.Tail(); status != 1 || !strings.Contains(log, "truncated to offset 20") || !strings.Contains(log, "--skip-missing-input") {
			t.Fatalf("the %s job exits with %d", name, status)
		}
		e.awaitSuccess(e.start(e.weir(name), "--until-end", "--skip-missing-input"))
		var got []string
		e.must(e.ReadAll(e.ctx, name+".out", func(r *kgo.Record) { got = append(got, string(r.Value)) }))
		if !slices.Equal(got, numbered(0, 150)) {
			t.Errorf("the %s job wrote %v, want 0 to 149", name, got)
		}
	}
}

func startElection(t *testing.T) election {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	t.Cleanup(cancel)
	e := election{job: &job{t: t, ctx: ctx, dir: t.TempDir()}}
	t.Setenv("KAFKA_JAVA_OPTS", "-Xms256m -Xmx512m -XX:TieredStopAtLevel=1") // the nodes do little but start
	var err error
	e.Cluster, err = harness.StartCluster(ctx, filepath.Join(e.dir, "kafka"), 3)
	e.must(err)
	t.Cleanup(func() { e.must(e.Close()) })
	client, err := e.Client()
	e.must(err)
	defer client.Close()
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: electedTopic, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1, 2}}},
		Configs:           []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("1")}},
	}}
	response, err := request.RequestWith(ctx, client)
	e.must(err)
	e.must(kerr.ErrorForCode(response.Topics[0].ErrorCode))
	return e
}

func (e election) weir(name string) harness.Weir {
	return harness.Weir{
		Binary: binary, Topology: filepath.Join("testdata", "copy-values.yaml"), Brokers: e.Brokers, Run: name,
		Dir: filepath.Join(e.dir, name), Flags: []string{"--replication-factor", "3"},
	}
}

func numbered(from, to int) (values []string) {
	for n := from; n < to; n++ {
		values = append(values, strconv.Itoa(n))
	}
	return values
}

func (e election) write(from, to int) {
	client, err := e.Client(kgo.DefaultProduceTopic(electedTopic), kgo.UnknownTopicRetries(-1))
	e.must(err)
	defer client.Close()
	var records []*kgo.Record
	for _, value := range numbered(from, to) {
		records = append(records, kgo.StringRecord(value))
	}
	if err := client.ProduceSync(e.ctx, records...).FirstErr(); err != nil {
		e.must(fmt.Errorf("writing from %d: %w", from, err))
	}
}

func (e election) awaitCommit(name string) {
	ends, err := e.Ends(e.ctx, electedTopic)
	e.must(err)
	e.must(e.AwaitCommitted(e.ctx, name, ends))
}
