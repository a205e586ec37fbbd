// Package cluster reaches a Kafka cluster: its clients and their login, what it says of topics, who leads each
// partition, and why it refuses. It imports no other package of weir.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Cluster is safe for concurrent use.
type Cluster struct {
	// Client is for requests that are answered at once. Those that wait take a NewClient.
	Client *kgo.Client
	Admin  *kadm.Client
	Log    *slog.Logger
	// ImplicitAdds says that the cluster speaks version 2 of the transaction protocol, in which a write joins its
	// partition to the transaction, and every transaction has an epoch of its own.
	ImplicitAdds bool

	options   []kgo.Opt
	throttles throttleMeter

	refreshing sync.Mutex
	mu         sync.RWMutex
	topics     map[string]topicState
	warned     time.Time
}

// Connect reaches the cluster, or says within seconds why it cannot.
func Connect(ctx context.Context, access Access, log *slog.Logger) (*Cluster, error) {
	if err := access.Login.Check(); err != nil {
		return nil, err
	}
	c := &Cluster{options: slices.Clip(access.options()), Log: log, topics: map[string]topicState{}}
	c.throttles.log = log
	versions, err := (&probe{Access: access}).run(ctx)
	if err != nil {
		return nil, err
	}
	for _, feature := range versions.FinalizedFeatures {
		c.ImplicitAdds = c.ImplicitAdds || feature.Name == "transaction.version" && feature.MaxVersionLevel >= 2
	}
	c.Client, err = c.NewClient()
	if err != nil {
		return nil, err
	}
	if err := checkBrokers(ctx, c.Client, versions); err != nil {
		c.Close()
		return nil, err
	}
	c.Admin = kadm.NewClient(c.Client)
	return c, nil
}

// NewClient returns a client with connections of its own.
func (c *Cluster) NewClient() (*kgo.Client, error) {
	versions := kversion.Stable()
	// Offsets go by topic name, and the version of a write says which transaction protocol it follows.
	limits := map[kmsg.Key]int16{kmsg.ListOffsets: 10, kmsg.OffsetFetch: 9, kmsg.TxnOffsetCommit: 5, kmsg.AddPartitionsToTxn: 3}
	if !c.ImplicitAdds {
		limits[kmsg.Produce] = 11
		limits[kmsg.TxnOffsetCommit] = 4
		limits[kmsg.EndTxn] = 4
	}
	for key, version := range limits {
		versions.SetMaxKeyVersion(int16(key), version)
	}
	return kgo.NewClient(append(c.options,
		kgo.MaxVersions(versions),
		kgo.WithHooks(&c.throttles),
		kgo.MetadataMinAge(20*time.Millisecond),
		kgo.RetryBackoffFn(backoff),
		kgo.RetryTimeout(3*time.Second), // callers retry, and say meanwhile what they wait for
		kgo.DialTimeout(3*time.Second),
		kgo.ProducerLinger(0),
		kgo.DisableIdempotentWrite(), // it writes only notes that may be repeated, and must be able to give up on one
	)...)
}

// Close closes Client.
func (c *Cluster) Close() { c.Client.Close() }

func backoff(tries int) time.Duration {
	return min(2*time.Millisecond<<min(tries, 8), 250*time.Millisecond)
}

// Pause waits before a retry, longer with each, and reports whether ctx still allows one.
func Pause(ctx context.Context, tries int) bool {
	select {
	case <-time.After(backoff(tries)):
		return true
	case <-ctx.Done():
		return false
	}
}

// Retriable reports whether err may go away by itself: any failure to get an answer, and any answer that says so.
func Retriable(err error) bool {
	if AuthorizationError(err) != nil {
		return false
	}
	if errors.As(err, new(retriable)) {
		return true
	}
	if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok && len(shards.Errs) > 0 {
		err = shards.Errs[0].Err
	}
	answer, ok := errors.AsType[*kerr.Error](err)
	return !ok || answer.Retriable || answer == kerr.ConcurrentTransactions
}

// retriable marks an answer that is worth a retry, though the protocol does not list its code as retriable.
type retriable struct{ error }

func (r retriable) Unwrap() error { return r.error }

// retryUnexpected is for the requests that Java's consumer repeats after any error code, UNKNOWN_SERVER_ERROR included:
// Metadata, ListOffsets and OffsetForLeaderEpoch. Refusals, and requests that can never be valid, still fail.
func retryUnexpected(err error) error {
	if err == nil || errors.Is(err, kerr.InvalidTopicException) || errors.Is(err, kerr.UnsupportedVersion) {
		return err
	}
	return retriable{err}
}

// Retry calls try until it succeeds, fails for good, or ctx ends. doing names the work in errors and in the log.
func (c *Cluster) Retry(ctx context.Context, doing string, try func() error) error {
	began := time.Now()
	for tries := 0; ; tries++ {
		err := try()
		if err == nil {
			return nil
		}
		if !Retriable(err) || !Pause(ctx, tries) {
			return fmt.Errorf("%s: %w", doing, err)
		}
		c.Waiting(began, doing, err)
	}
}

// Waiting tells the user, now and then, of work that has been failing since began.
func (c *Cluster) Waiting(began time.Time, doing string, err error) {
	const patience, repeat = 3 * time.Second, 10 * time.Second
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(began) > patience && time.Since(c.warned) > repeat {
		c.warned = time.Now()
		c.Log.Warn("waiting for Kafka", "while", doing, "error", err)
	}
}
