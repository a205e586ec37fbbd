package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The kinds of coordinator, as the protocol numbers them.
const (
	OfGroup       = 0
	OfTransaction = 1
)

// Coordinator sends requests to the broker that coordinates a group or a transactional id. It is safe for concurrent
// use.
//
// The client can route these itself, but it resends them unseen, and it looks for another coordinator only when a
// connection is refused, which behind a port forwarder it never is.
type Coordinator struct {
	// Lost is set when a request gets no answer, and so may yet arrive.
	Lost atomic.Bool

	cluster *Cluster
	client  *kgo.Client
	kind    int8
	key     string
	broker  atomic.Int32
}

// Coordinator returns the coordinator of key, to be reached through client.
func (c *Cluster) Coordinator(client *kgo.Client, kind int8, key string) *Coordinator {
	co := &Coordinator{cluster: c, client: client, kind: kind, key: key}
	co.broker.Store(NoBroker)
	return co
}

// Observe has the next request ask who the coordinator is, if err says that it has moved. It returns err, naming
// the ACL that a member or a producer lacks if that is the cause.
func (co *Coordinator) Observe(err error) error {
	if errors.Is(err, kerr.NotCoordinator) || errors.Is(err, kerr.CoordinatorNotAvailable) {
		co.broker.Store(NoBroker)
	}
	if co.kind == OfGroup {
		return OnGroup(err, "Read", co.key)
	}
	return OnTransaction(err, co.key)
}

// Doubt has the next request ask who the coordinator is, after an unexpected error in work that last succeeded at since.
func (co *Coordinator) Doubt(since time.Time, doing string, err error) {
	co.broker.Store(NoBroker)
	co.cluster.Waiting(since, doing, err)
}

// Request sends a request once.
func (co *Coordinator) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	broker := co.broker.Load()
	if broker == NoBroker {
		ask := kmsg.NewPtrFindCoordinatorRequest()
		ask.CoordinatorKey = co.key
		ask.CoordinatorType = co.kind
		found, err := ask.RequestWith(ctx, co.client)
		if err == nil {
			err = kerr.ErrorForCode(found.ErrorCode)
		}
		if err != nil {
			return nil, err
		}
		broker = found.NodeID
		co.broker.Store(broker)
	}
	response, err := co.client.Broker(int(broker)).Request(ctx, request)
	if err != nil {
		co.Lost.Store(true)
		co.broker.Store(NoBroker)
		co.client.ForceMetadataRefresh() // it may be back at another address
	}
	return response, err
}

// Retry is Cluster.Retry for a try that sends requests here.
func (co *Coordinator) Retry(ctx context.Context, doing string, try func() error) error {
	return co.cluster.Retry(ctx, doing, func() error { return co.Observe(try()) })
}
