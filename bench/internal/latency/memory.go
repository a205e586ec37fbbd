package latency

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/ledger"
	"github.com/weirstream/weir/bench/internal/load"
	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

const (
	payloadBytes = 1 << 10
	stallTime    = 5 * time.Second
	// stallQuota is in bytes a second. The broker leaves a writer's connection unread for seconds after each request
	// that is over it, and goes on serving fetches, which a stopped process would not.
	stallQuota = 256 << 10
)

// memory runs on a broker that was started here, since a quota would hold up every weir that uses it.
func (b *bench) memory(ctx context.Context) error {
	return b.WithOwnBroker(ctx, func(env *suite.Env) error {
		own := *b
		own.Env = env
		return own.copyBacklogs(ctx)
	})
}

func (b *bench) copyBacklogs(ctx context.Context) error {
	var rows []string
	for _, stalled := range []bool{false, true} {
		err := b.try(ctx, func(ctx context.Context, t *trial) error {
			row, err := t.copyBacklog(ctx, stalled)
			rows = append(rows, row)
			return err
		})
		if err != nil {
			return err
		}
	}
	printTable("| Sink | Backlog, MiB | `--memory`, MiB | Peak RSS, MiB |\n|---|--:|--:|--:|", rows)
	return nil
}

// backlog is text that does not compress, from which each record takes a piece.
type backlog []byte

func newBacklog() backlog {
	noise := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	return base64.StdEncoding.AppendEncode(nil, noise)
}

func (b backlog) appendRecord(dst []byte, id int) []byte {
	at := id % (len(b) / payloadBytes) * payloadBytes
	return fmt.Appendf(dst, `{"id":%d,"payload":"%s"}`, id, []byte(b[at:at+payloadBytes]))
}

func (t *trial) copyBacklog(ctx context.Context, stalled bool) (row string, err error) {
	log.Printf("copying %d MiB; the sink stalls: %t", t.backlogMiB, stalled)
	text := newBacklog()
	records := t.backlogMiB << 20 / payloadBytes
	s, err := t.newSender(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DefaultProduceTopic(t.inputs()[0]))
	if err != nil {
		return "", err
	}
	defer s.Close()
	err = s.Burst(ctx, records, func(id int) {
		s.Send(ctx, &kgo.Record{Partition: int32(id % partitions), Value: text.appendRecord(nil, id)})
	})
	if err := errors.Join(err, t.throttle(ctx, stalled)); err != nil {
		return "", err
	}
	process, err := weir(fmt.Sprint("--memory=", t.memoryMiB<<20))(t, "copy")
	if err != nil {
		return "", err
	}
	defer process.Kill()
	ctx, cancel := process.WhileRunning(ctx)
	defer cancel()
	sink := "free"
	if stalled {
		written, err := t.sitOutStall(ctx)
		if err != nil {
			return "", err
		}
		if written > records/2 {
			return "", fmt.Errorf("%d of %d records got past the quota, so the sink did not stall: raise --backlog", written, records)
		}
		sink = fmt.Sprintf("takes %d MiB in its first %.0f s", written*payloadBytes>>20, stallTime.Seconds())
	}
	if err := t.awaitInput(ctx); err != nil {
		return "", err
	}
	peak, err := process.PeakRSS()
	row = fmt.Sprintf("| %s | %d | %d | %d |", sink, t.backlogMiB, t.memoryMiB, peak>>20)
	return row, errors.Join(err, t.checkCopy(ctx, text, records))
}

// throttle sets or lifts the quota on weir's writes.
func (t *trial) throttle(ctx context.Context, on bool) error {
	answers, err := t.Cluster.Admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: kadm.StringPtr("weir")}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: stallQuota, Remove: !on}},
	}})
	for _, answer := range answers {
		err = errors.Join(err, answer.Err)
	}
	if err != nil {
		return fmt.Errorf("changing the quota on weir's writes: %w", err)
	}
	return nil
}

// sitOutStall lifts the quota some time after the first write, and returns about how many records had got through.
func (t *trial) sitOutStall(ctx context.Context) (written int, err error) {
	count := func() (bool, error) {
		ends, err := t.Cluster.Ends(ctx, t.results())
		written = 0
		ends.Each(func(end kadm.Offset) { written += int(end.At) })
		return written > 0, err
	}
	if err := errors.Join(harness.Until(ctx, "the first result", count), load.Sleep(ctx, stallTime)); err != nil {
		return 0, err
	}
	_, err = count()
	return written, errors.Join(err, t.throttle(ctx, false))
}

func (t *trial) checkCopy(ctx context.Context, text backlog, records int) error {
	copied := ledger.New(records)
	wrong := 0
	var want []byte
	err := t.Cluster.ReadAll(ctx, t.results(), func(r *kgo.Record) {
		id := max(number(r.Value, `"id":`), 0)
		want = text.appendRecord(want[:0], id)
		if !bytes.Equal(r.Value, want) || copied.Once(id) != nil {
			wrong++
		}
	})
	if err == nil && (copied.Total() != int64(records) || wrong > 0) {
		return fmt.Errorf("of %d records, %d were copied, and %d results are wrong or repeated", records, copied.Total(), wrong)
	}
	return err
}
