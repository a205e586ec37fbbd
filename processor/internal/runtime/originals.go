package runtime

import (
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/reread"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/topics"
)

// originalsTimeout leaves a transaction time to commit after its dead letters' originals have been read.
const originalsTimeout = transaction.Timeout / 2

// originals reads source records again for the dead letters of tasks behind a shuffle. It connects when first needed.
type originals struct {
	cluster *cluster.Cluster
	layout  *topics.Layout
	reader  *reread.Reader
}

// readBy is a task.Originals with a deadline. While a source cannot be read, the batch fails and is done again, since an
// outage must not cost a dead letter its original.
func (o *originals) readBy(deadline time.Time, topic string, partition int32, offsets []int64, visit func(*record.Message)) error {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	if err := o.read(ctx, topic, partition, offsets, visit); err != nil {
		return transaction.Failed(fmt.Errorf("reading the originals of dead letters: %w", err))
	}
	return nil
}

func (o *originals) read(ctx context.Context, name string, partition int32, offsets []int64, visit func(*record.Message)) (err error) {
	topic, isSource := o.layout.Sources[name]
	if !isSource { // an edit has removed it since the record was stored
		return nil
	}
	if o.reader == nil {
		o.reader, err = reread.New(o.cluster)
		if err != nil {
			return err
		}
	}
	return o.reader.Offsets(ctx, topic, partition, offsets, visit)
}

func (o *originals) close() {
	if o.reader != nil {
		o.reader.Close()
	}
}
