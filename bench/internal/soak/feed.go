package soak

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/load"
)

const (
	partitions = 2
	shops      = 1000
	// start is the time of event 0. Each is a millisecond later than the last, whatever the rate.
	start = 1_704_067_200_000
	// brokenEvent is cut short, and so becomes a dead letter.
	brokenEvent = `{"i":%d,`
)

func broken(i int) bool { return i%997 == 0 }

// event returns event i. A user has ten, over six seconds of event time, and never comes back.
func event(i int) []byte {
	if broken(i) {
		return fmt.Appendf(nil, brokenEvent, i)
	}
	return fmt.Appendf(nil, `{"i":%d,"t":%d,"user":%d,"note":%q}`, i, start+i, i/10+i%7*100, rand.Text())
}

type feed struct {
	sender *load.Sender
	run    string
}

// newFeed fills the table.
func (t *trial) newFeed(ctx context.Context) (feed, error) {
	sender, err := load.NewSender(t.Cluster)
	if err != nil {
		return feed{}, err
	}
	f := feed{sender, t.run}
	err = sender.Burst(ctx, shops, func(n int) { f.sendShop(ctx, n) })
	if err != nil {
		sender.Close()
	}
	return f, err
}

func (f feed) send(ctx context.Context, topic string, partition int, key, value []byte) {
	f.sender.Send(ctx, &kgo.Record{Topic: f.run + topic, Partition: int32(partition % partitions), Key: key, Value: value})
}

func (f feed) sendShop(ctx context.Context, n int) {
	f.send(ctx, ".shops", n, []byte(strconv.Itoa(n)), fmt.Appendf(nil, `{"number":%d}`, n))
}

// play sends the events at a rate, with repeats of events and of rows among them. A last record in each partition then
// closes every window.
func (f feed) play(ctx context.Context, events, rate int) error {
	due := func(elapsed time.Duration) (count int, last bool) {
		count = min(int(elapsed.Seconds()*float64(rate)), events)
		return count, count == events
	}
	err := f.sender.Pace(ctx, 100*time.Millisecond, due, func(i int) {
		value := event(i)
		f.send(ctx, ".events", i, nil, value)
		if i%20 == 0 && !broken(i) {
			f.send(ctx, ".events", i+1, nil, value)
			f.sendShop(ctx, i/20%shops)
		}
	})
	if err != nil {
		return err
	}
	for partition := range partitions {
		f.send(ctx, ".events", partition, nil, fmt.Appendf(nil, `{"t":%d}`, start+events+3_600_000))
	}
	return f.sender.Flush(ctx)
}
