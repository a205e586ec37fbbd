package task

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// Topic is a topic that is written, and what it would refuse. Times are in milliseconds.
type Topic struct {
	Index     int
	MaxBytes  int
	Compacted bool
	// AppendTime says that the broker replaces every timestamp, and checks none.
	AppendTime bool
	// A timestamp may be at most so far before and after the broker's clock, which is ClockOffset ahead of this machine's.
	Before, After, ClockOffset int64
	// Margin is how much older a timestamp may be by the time it reaches the broker.
	Margin int64
	// Refused has, by fingerprint, records that a broker has refused in an earlier attempt.
	Refused map[uint64]step.Reason
}

// checkTimestamp returns why the broker would refuse a record with that timestamp.
func (t *Topic) checkTimestamp(name string, timestamp, now int64) error {
	age := now + t.ClockOffset - timestamp
	switch {
	case timestamp < 0:
		return fmt.Errorf("%d is before 1970, which Kafka cannot hold", timestamp)
	case age+t.Margin > t.Before:
		return fmt.Errorf("%d is older than message.timestamp.before.max.ms of %s allows", timestamp, name)
	case -age > t.After:
		return fmt.Errorf("%d is further ahead than message.timestamp.after.max.ms of %s allows", timestamp, name)
	}
	return nil
}

// checkRefused returns an error for a message that a broker has refused before.
func (t *Topic) checkRefused(name string, m *record.Message) (step.Reason, error) {
	switch reason := t.Refused[m.Fingerprint()]; reason {
	case "":
		return "", nil
	case step.TooLarge:
		return reason, fmt.Errorf("the record has %d bytes, and a broker has refused it as too large for %s", m.Size(), name)
	default:
		return reason, fmt.Errorf("a broker has refused the record as invalid for %s", name)
	}
}
