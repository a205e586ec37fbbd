package runtime

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/processor/internal/topics"
)

const (
	// refusalMemory is how long after a topic's last refusal weir goes by its settings alone again.
	refusalMemory = time.Minute
	// firstMargin is the first guess at how long a record takes from its sink to the broker.
	firstMargin = 100 * time.Millisecond
	// maxUnexplained is how many refusals in a row may show nothing new. A change of settings reaches each broker in its
	// own time, so the first few are tried again.
	maxUnexplained = 5
	// maxRefusedRecords bounds the memory for fingerprints.
	maxRefusedRecords = 1 << 20
)

// topicLimits is what a topic that weir writes will accept, by its settings and by what its brokers have refused.
//
// A broker refuses a whole batch, long after the records behind it have been processed. So the transaction is done again,
// and this time the sink knows which records to make dead letters of.
type topicLimits struct {
	settings topics.Topic

	// The rest is learnt from refusals.
	lastRefusal time.Time
	unexplained int
	batchBytes  int                    // zero for as many as the settings allow
	refused     map[uint64]step.Reason // by fingerprint
	clockOffset time.Duration          // the broker's clock less this machine's
	margin      time.Duration          // see task.Topic.Margin
}

// update takes the topic's present settings, and reports whether they have changed.
func (l *topicLimits) update(settings topics.Topic, now time.Time) (changed bool) {
	changed = settings != l.settings
	if changed || now.Sub(l.lastRefusal) > refusalMemory {
		*l = topicLimits{settings: settings}
	}
	return changed
}

// learn narrows the limits so that the same work is not refused again. It returns an error once that has proved futile.
func (l *topicLimits) learn(refusal *transaction.RefusedError) error {
	l.lastRefusal = refusal.At
	var narrowed bool
	switch {
	case refusal.Code == kerr.InvalidTimestamp:
		narrowed = l.learnTimestamps(refusal)
	case len(refusal.Records) > 0:
		narrowed = l.learnRecords(refusal)
	default: // smaller batches either fit, or single out the record
		half := max(refusal.Bytes/2, 1)
		narrowed = l.batchBytes == 0 || half < l.batchBytes
		l.batchBytes = half
	}
	l.unexplained++
	if narrowed {
		l.unexplained = 0
	}
	switch {
	case l.unexplained < maxUnexplained:
		return nil
	case refusal.Code == kerr.InvalidTimestamp:
		return fmt.Errorf("the brokers keep refusing the timestamps of records for %s, and their clock is %v from this machine's; correct the clocks, "+
			"or raise the topic's message.timestamp.before.max.ms and message.timestamp.after.max.ms", refusal.Topic, l.clockOffset.Abs().Round(time.Second))
	}
	return fmt.Errorf("the brokers keep refusing records for %s with %s, which its settings do not explain; the brokers' log has the cause, "+
		"such as a segment.bytes below max.message.bytes, or validation that the topic must be exempt from", refusal.Topic, refusal.Code.Message)
}

// learnTimestamps allows for the two ways in which a timestamp that a sink has passed is out of range at the broker: the
// broker's clock differs, or the timestamp has become too old on the way.
func (l *topicLimits) learnTimestamps(refusal *transaction.RefusedError) (narrowed bool) {
	if bounds := refusal.Range; bounds != nil {
		// An end that is unlimited has overflowed in the broker, and overflows back here.
		if clock := bounds[0] + l.settings.Before; clock == bounds[1]-l.settings.After {
			l.clockOffset = time.UnixMilli(clock).Sub(refusal.At)
		}
	}
	narrowed = l.margin < transaction.Timeout // no record is on its way for longer
	l.margin = min(max(2*l.margin, firstMargin), transaction.Timeout)
	return narrowed
}

func (l *topicLimits) learnRecords(refusal *transaction.RefusedError) (narrowed bool) {
	if l.refused == nil || len(l.refused) > maxRefusedRecords {
		l.refused = map[uint64]step.Reason{}
	}
	reason := step.TooLarge
	if refusal.Code == kerr.InvalidRecord {
		reason = step.Encode
	}
	known := len(l.refused)
	for _, fingerprint := range refusal.Records {
		l.refused[fingerprint] = reason
	}
	return len(l.refused) > known
}

// forTasks returns the limits as sinks check them. index is the topic's number in the producer.
func (l *topicLimits) forTasks(index int) task.Topic {
	s := l.settings
	return task.Topic{
		Index: index, MaxBytes: s.MaxBytes, Compacted: s.Compacted(), AppendTime: s.AppendTime, Before: s.Before, After: s.After,
		ClockOffset: l.clockOffset.Milliseconds(), Margin: l.margin.Milliseconds(), Refused: l.refused,
	}
}

// maxBatchBytes returns the size of the batches to build for the topic.
func (l *topicLimits) maxBatchBytes() int {
	if l.batchBytes > 0 {
		return min(l.batchBytes, l.settings.MaxBytes)
	}
	return l.settings.MaxBytes
}
