package topics

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
)

// ledger is a topology's meta topic as it was last read, and the one way to change its manifest.
type ledger struct {
	cluster *cluster.Cluster
	graph   *graph.Graph
	topic   cluster.Topic // zero while there is none
	meta    Meta
	// skipMissingInput accepts a source that was recreated, and a table whose topic has lost rows.
	skipMissingInput bool
	// joining says that the group is to be joined, and not only described.
	joining bool
	tables  Meta // see sourceChecker.notes
}

var errOvertaken = errors.New("another instance has changed the manifest")

// find looks for the meta topic, with the patience of cluster.Find.
func (l *ledger) find(ctx context.Context) error {
	found, err := l.cluster.Find(ctx, l.graph.MetaTopic())
	l.topic = found[l.graph.MetaTopic()]
	return cluster.InOrderTo("Write", err)
}

func (l *ledger) exists() bool { return l.topic.Name != "" }

func (l *ledger) read(ctx context.Context) (_ Manifest, err error) {
	l.meta = (Meta{})
	if l.exists() {
		l.meta, err = ReadMeta(ctx, l.cluster, l.topic)
		if err != nil {
			return Manifest{}, err
		}
	}
	return l.meta.Manifest()
}

// unchanged returns errOvertaken unless the manifest is still as it was read.
func (l *ledger) unchanged(ctx context.Context) error {
	if !l.exists() {
		if err := l.find(ctx); err != nil || !l.exists() {
			return err
		}
	}
	meta, err := ReadMeta(ctx, l.cluster, l.topic)
	if err == nil && !bytes.Equal(meta[manifestKey], l.meta[manifestKey]) {
		return errOvertaken
	}
	return err
}

// record replaces the manifest that was read, under a transactional id that all instances share. Whoever takes the id
// between this check and this write makes the write fail, so first starts that race agree. All that is slow comes
// before, or they would keep taking it from each other. lastCheck is called just before the write, and may stop it.
func (l *ledger) record(ctx context.Context, next Manifest, lastCheck func(context.Context) error) error {
	encoded, err := json.Marshal(next)
	if err != nil {
		return err
	}
	producer, err := transaction.NewProducer(ctx, l.cluster, l.topic.Name, []transaction.Topic{{Topic: l.topic, MaxBytes: ownMaxBytes}}, ownMaxBytes)
	if err != nil {
		return err
	}
	defer producer.Close()
	if err := l.unchanged(ctx); err != nil {
		return err
	}
	if err := lastCheck(ctx); err != nil {
		return cmp.Or(l.unchanged(ctx), err) // it may have seen an instance that has just recorded the same file
	}
	w := producer.NewWriter()
	w.Write(0, 0, &record.Message{Key: []byte(manifestKey), Value: encoded, Timestamp: time.Now().UnixMilli()})
	w.Drain()
	producer.Seal()
	if err := producer.Flush(); err != nil {
		return err
	}
	if err := producer.Commit(nil, nil); err != nil {
		return err
	}
	l.meta[manifestKey] = encoded
	return nil
}

// running reports whether the topology's group has members.
func (l *ledger) running(ctx context.Context) (bool, error) {
	roster, err := group.ReadRoster(ctx, l.cluster, l.graph.Name)
	return err == nil && roster.State != group.Stopped, err
}

// untilSettled repeats an attempt for as long as other writers of the manifest come between.
func untilSettled(ctx context.Context, attempt func() error) error {
	for tries := 1; ; tries++ {
		err := attempt()
		if failure, ok := errors.AsType[*transaction.Failure](err); !errors.Is(err, errOvertaken) && (!ok || failure.Fatal()) {
			return err
		}
		select {
		case <-time.After(rand.N(time.Duration(min(tries, 20)) * 100 * time.Millisecond)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
