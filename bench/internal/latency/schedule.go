package latency

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/load"
)

const (
	partitions = 4
	// keys is a multiple of partitions, so a key's records share a partition and are counted in the order of sending.
	keys = 100
	// tableRows is a multiple of keys, so a row stays in its group and its partition.
	tableRows = 1000
	// lightRate is in records a second.
	lightRate = 1000
)

// phase is a period of even load.
type phase struct {
	name   string
	rate   float64
	length time.Duration
	// warmUp says that the schedule stands still after it, until all its results have come. Such phases come first.
	warmUp bool

	// Set by newSchedule: its records are first to end-1.
	first, end int
	begins     time.Duration
}

// schedule is when each record is due, and its value, which is encoded before any clock starts.
type schedule struct {
	job
	phases []phase
	due    []time.Duration
	text   []byte
	ends   []int // of each record in text
}

func newSchedule(j job, phases ...phase) *schedule {
	l := &schedule{job: j}
	var at time.Duration
	for _, p := range phases {
		p.first = len(l.due)
		p.begins = at
		n := int(p.rate*p.length.Seconds()) / j.inputs() * j.inputs()
		for i := range n {
			l.add(at + p.length*time.Duration(i)/time.Duration(n))
		}
		p.end = len(l.due)
		at += p.length
		l.phases = append(l.phases, p)
	}
	return l
}

func (l *schedule) add(due time.Duration) {
	id := len(l.due) / l.inputs()
	l.text = fmt.Appendf(l.text, `{"id":%d,"k":%d,"sent":%d,"tag":"%016x"`, id, id%keys, due.Microseconds(), id)
	if l.kind == versions {
		l.text = fmt.Appendf(l.text, `,"version":%d`, id/tableRows+1)
	}
	l.text = append(l.text, '}')
	l.due = append(l.due, due)
	l.ends = append(l.ends, len(l.text))
}

func (l *schedule) key(i int) []byte {
	if l.kind != versions {
		return nil
	}
	return strconv.AppendInt(nil, int64(i%tableRows), 10)
}

func (l *schedule) value(i int) []byte {
	if i == 0 {
		return l.text[:l.ends[0]]
	}
	return l.text[l.ends[i-1]:l.ends[i]]
}

func (l *schedule) timed() []phase {
	phases := l.phases
	for phases[0].warmUp {
		phases = phases[1:]
	}
	return phases
}

func (t *trial) newSender(options ...kgo.Opt) (*load.Sender, error) {
	return load.NewSender(t.Cluster, append(options, kgo.ProducerLinger(0))...)
}

// play sends a phase's records as they fall due, counted from origin.
func (l *schedule) play(ctx context.Context, sender *load.Sender, p phase, topics []string, origin time.Time) error {
	// At a high rate, a request for every few records would take the cores from the engine.
	var nap time.Duration
	if p.rate > 2*lightRate {
		nap = 4 * time.Millisecond
	}
	return sender.Play(ctx, origin, l.due[p.first:p.end], nap, func(n int) {
		i := p.first + n
		sender.Send(ctx, &kgo.Record{
			Topic: topics[i%len(topics)], Partition: int32(i / len(topics) % partitions),
			Key: l.key(i), Value: l.value(i), Timestamp: origin.Add(l.due[i]),
		})
	})
}
