package transaction

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

// Failure is the error of a transaction that may or may not have committed.
type Failure struct{ cause error }

// Failed returns the Failure of a transaction that its owner cannot complete.
func Failed(cause error) error { return &Failure{cause} }

func (f *Failure) Error() string { return f.cause.Error() }

func (f *Failure) Unwrap() error { return f.cause }

// Fatal reports whether a new Producer would fail in the same way, until someone changes the cluster or the records.
//
// Java's producer also gives up when it is fenced, or its transaction is in an unexpected state. Here a new Producer
// settles both, and the group's generation keeps an instance that has been replaced from committing.
func (f *Failure) Fatal() bool {
	answer, _ := errors.AsType[*kerr.Error](f.cause)
	switch answer {
	case kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp,
		kerr.InvalidTopicException, kerr.OffsetMetadataTooLarge, kerr.InvalidCommitOffsetSize,
		kerr.UnsupportedForMessageFormat, kerr.UnsupportedCompressionType, kerr.UnsupportedVersion, kerr.PolicyViolation,
		kerr.InvalidRequiredAcks, kerr.InvalidRequest, kerr.InvalidGroupID, kerr.InvalidTransactionTimeout:
		return true
	}
	return errors.As(f.cause, new(*DeletedError)) || cluster.AuthorizationError(f.cause) != nil
}

// severity orders the errors of one response: none, retriable, fatal to the transaction, and fatal to the instance.
func severity(err error) int {
	switch {
	case err == nil:
		return 0
	case cluster.Retriable(err):
		return 1
	case !(&Failure{err}).Fatal():
		return 2
	}
	return 3
}

// worse returns the more severe of two errors, and of equals the first.
func worse(first, second error) error {
	if severity(second) > severity(first) {
		return second
	}
	return first
}

// DeletedError says that a topic was deleted, and perhaps created again, while it was in use.
type DeletedError struct {
	Topic string
	code  *kerr.Error // not retriable, so that cluster.Retry ends
}

func (e *DeletedError) Error() string {
	return fmt.Sprintf("the topic %s was deleted while weir was using it", e.Topic)
}

func (e *DeletedError) Unwrap() error { return e.code }

// CheckDeleted returns a *DeletedError if the brokers keep saying, for over a second, that a topic is missing or has
// another id. One answer is not enough: a broker may be catching up after a restart. A topic without an id matches any.
func CheckDeleted(ctx context.Context, c *cluster.Cluster, topic cluster.Topic) error {
	for tries := range 12 {
		found, err := c.Describe(ctx, topic.Name)
		now, exists := found[topic.Name]
		if err != nil || exists && (now.ID == topic.ID || topic.ID == [16]byte{}) || !cluster.Pause(ctx, tries) {
			return nil
		}
	}
	return &DeletedError{Topic: topic.Name, code: kerr.InvalidTopicException}
}

// topicError returns the error that a code stands for in the answer about a topic. operation names the ACL that the
// request needs.
func (p *Producer) topicError(code int16, operation string, topic cluster.Topic) error {
	err := kerr.ErrorForCode(code)
	if code == kerr.UnknownTopicOrPartition.Code || code == kerr.UnknownTopicID.Code || code == kerr.InconsistentTopicID.Code {
		if deleted := CheckDeleted(p.ctx, p.cluster, topic); deleted != nil {
			return deleted
		}
	}
	return cluster.OnTopic(err, operation, topic.Name)
}

// RefusedError says that a broker will not take a batch as it is. It holds nothing of the records' contents.
type RefusedError struct {
	Topic string
	Code  *kerr.Error
	// At is when the answer came.
	At time.Time
	// Bytes is the size of the batch before compression.
	Bytes int
	// Records has the fingerprints of the records at fault. It is empty where the answer does not single any out.
	Records []uint64
	// Range is the earliest and the latest timestamp that the broker would have taken, if it has said so.
	Range *[2]int64
}

func (e *RefusedError) Error() string { return e.Code.Error() }

func (e *RefusedError) Unwrap() error { return e.Code }

// refusalOf returns nil unless the answer faults the batch's records.
func refusalOf(topic string, batch queuedBatch, answer kmsg.ProduceResponseTopicPartition) *RefusedError {
	code := kerr.TypedErrorForCode(answer.ErrorCode)
	if !slices.Contains([]*kerr.Error{kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp}, code) {
		return nil
	}
	refusal := &RefusedError{Topic: topic, Code: code, At: time.Now(), Bytes: batch.bytes}
	faulted := map[int64]bool{0: batch.Count() == 1}
	for _, fault := range answer.ErrorRecords {
		faulted[int64(fault.RelativeOffset)] = true
		if refusal.Range == nil && fault.ErrorMessage != nil {
			refusal.Range = timestampRange(*fault.ErrorMessage)
		}
	}
	// The batch was built here, so it can be read.
	_ = wire.NewReader().Read(wire.Batch{Data: batch.Sealed}, 0, math.MaxInt64, func(m *record.Message) error {
		if faulted[m.Offset] {
			refusal.Records = append(refusal.Records, m.Fingerprint())
		}
		return nil
	})
	return refusal
}

// timestampRange reads the range in Kafka's message about a timestamp, which is the only place where a broker shows
// its clock.
func timestampRange(message string) *[2]int64 {
	var bounds [2]int64
	_, rest, _ := strings.Cut(message, "should be within ")
	if _, err := fmt.Sscanf(rest, "[%d, %d]", &bounds[0], &bounds[1]); err != nil {
		return nil
	}
	return &bounds
}
