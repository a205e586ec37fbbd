package broker

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Writer loads records into the broker, each into the partition that it names, in order.
type Writer struct {
	client *kgo.Client
	ctx    context.Context
	fail   context.CancelCauseFunc
}

// NewWriter returns a Writer, which the caller closes.
func (b *Broker) NewWriter(ctx context.Context) (*Writer, error) {
	client, err := b.connect(
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(largeBytes),
		kgo.MaxBufferedBytes(2*largeBytes),
	)
	if err != nil {
		return nil, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	return &Writer{client, ctx, fail}, nil
}

// Write takes over r and sends it in the background. Flush reports the first failure.
func (w *Writer) Write(r *kgo.Record) { w.client.Produce(w.ctx, r, w.written) }

func (w *Writer) written(r *kgo.Record, err error) {
	if err != nil {
		w.fail(fmt.Errorf("loading input into topic %s: %w", r.Topic, err))
	}
}

// Flush returns once the broker has every record.
func (w *Writer) Flush() error {
	if err := w.client.Flush(w.ctx); w.ctx.Err() == nil {
		return err
	}
	return context.Cause(w.ctx)
}

// Close drops whatever is not yet flushed.
func (w *Writer) Close() {
	w.fail(nil)
	w.client.Close()
}
