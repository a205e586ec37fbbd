package runtime

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/topics"
)

func TestARefusedTimestampShowsTheBrokersClock(t *testing.T) {
	const hour = 3600_000
	now := time.UnixMilli(1_700_000_000_000)
	for _, settings := range []topics.Topic{{Before: hour, After: math.MaxInt64}, {Before: math.MaxInt64, After: hour}} {
		for _, offset := range []int64{-90_000, 90_000} {
			limits := topicLimits{settings: settings}
			clock := now.UnixMilli() + offset
			refusal := &transaction.RefusedError{Code: kerr.InvalidTimestamp, At: now, Range: &[2]int64{clock - settings.Before, clock + settings.After}}
			if err := limits.learn(refusal); err != nil || limits.forTasks(0).ClockOffset != offset || limits.forTasks(0).Margin != 100 {
				t.Errorf("a clock that is %d ms ahead gives %+v and %v", offset, limits.forTasks(0), err)
			}
			limits.update(settings, now.Add(refusalMemory+time.Second))
			if later := limits.forTasks(0); later.ClockOffset != 0 || later.Margin != 0 {
				t.Errorf("a minute later the limits are %+v", later)
			}
		}
	}
}

func TestRefusalsThatNoSinkCanAvoidEndTheRun(t *testing.T) {
	for advice, refusal := range map[string]*transaction.RefusedError{
		"correct the clocks": {Code: kerr.InvalidTimestamp},
		"INVALID_RECORD":     {Code: kerr.InvalidRecord, Records: []uint64{1}},
		"segment.bytes":      {Code: kerr.RecordListTooLarge, Bytes: 100},
	} {
		var limits topicLimits
		var err error
		for attempts := 0; err == nil && attempts < 20; attempts++ {
			err = limits.learn(refusal)
		}
		if err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%s gives %v", refusal.Code.Message, err)
		}
	}
}
