package task

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/graph"
)

const noon = 1_700_000_000_000

var defaultTime = graph.EventTime{LeastGrace: 5 * time.Second, IdleAfter: 10 * time.Second, ProducerWait: 130 * time.Second}

// afterRestart returns the partition as the next owner of its task finds it.
func afterRestart(t *testing.T, p partitionTime) partitionTime {
	t.Helper()
	stored, err := json.Marshal(p.at)
	if err != nil {
		t.Fatal(err)
	}
	return fromStored(t, string(stored))
}

func fromStored(t *testing.T, stored string) partitionTime {
	t.Helper()
	var at Position
	if err := json.Unmarshal([]byte(stored), &at); err != nil {
		t.Fatal(err)
	}
	return newPartitionTime(&at, &defaultTime)
}

func unstartedPartition() partitionTime {
	at := Unstarted
	at.Heard = noon
	return newPartitionTime(&at, &defaultTime)
}

func wantIdleFrom(t *testing.T, p partitionTime, after int64) {
	t.Helper()
	if p.progress(Context{CaughtUp: noon + after - 1}).Idle || !p.progress(Context{CaughtUp: noon + after}).Idle {
		t.Errorf("the partition does not become idle after %d ms", after)
	}
}

func TestABacklogIsWaitedForByItsTimestamps(t *testing.T) {
	for age, wait := range map[int64]int64{-3_600_000: 130_000, 0: 130_000, 100_000: 30_000, 3_600_000: 10_000} {
		p := unstartedPartition()
		p.noteMessage(noon-age, noon)
		wantIdleFrom(t, afterRestart(t, p), wait)
	}
	wantIdleFrom(t, afterRestart(t, unstartedPartition()), 10_000)
}

func TestARecordAheadOfTheClockOutlastsARestart(t *testing.T) {
	p := unstartedPartition()
	p.noteMessage(noon, noon)
	p.noteTime(noon+50_000, 7, noon)
	p = afterRestart(t, p)
	if got := p.progress(Context{}).Watermark; got != noon-5000 {
		t.Errorf("with records unread, the watermark is %d ms from the clock", got-noon)
	}
	if got := p.sinceNewest(10); got != 3 {
		t.Errorf("the record that moved the watermark is %d offsets back, want 3", got)
	}
	if got := p.progress(Context{CaughtUp: noon + 60_000}).Watermark; got != noon+45_000 {
		t.Errorf("a minute later, the watermark has gone %d ms on", got-noon)
	}
}

func TestAPositionOfVersion1CarriesOn(t *testing.T) {
	p := fromStored(t, `{"watermark":1699999000000,"heard":1700000000000}`)
	got := p.progress(Context{CaughtUp: noon + 1000, AtEnd: true, Run: 1})
	if got.Watermark != 1699999000000 || got.Latest != 1699999005000 || p.sinceNewest(10) != 0 {
		t.Errorf("got %+v", got)
	}
	wantIdleFrom(t, p, 130_000)
}
