package fetch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

const (
	// idleWait is how long a broker may hold a request for which it has nothing.
	idleWait = 100 * time.Millisecond
	// dozeWait takes its place once none of its streams has had news for dozeAfter, since each empty answer wakes
	// the process. A broker still answers as soon as it has a record; only Status.Asked grows older.
	dozeWait, dozeAfter = 500 * time.Millisecond, time.Second
	// busyWait takes its place while a stream is left out for lack of room, and must not be kept waiting long.
	busyWait = 10 * time.Millisecond
)

// round is what a link asks its broker in one go.
type round struct {
	ctx     context.Context
	request *kmsg.FetchRequest
	// fetches are in the request. The streams of validations have a new leader, and are not fetched until it has confirmed
	// their positions.
	fetches, validations []question
	asked                time.Time
}

// question is a stream as it was when a request was planned.
type question struct {
	stream *Stream
	at     Position
	leader cluster.Leader
}

func (f *Fetcher) serve(l *link) {
	var failing time.Time
	for tries := 0; f.ctx.Err() == nil; {
		ctx, cancel := context.WithCancel(f.ctx)
		r, leads := f.plan(ctx, l, cancel)
		var err error
		if len(r.fetches)+len(r.validations) > 0 {
			err = cmp.Or(f.validate(r), f.fetch(l, r))
			f.finish(l, r)
		} else if leads {
			select {
			case <-l.wake:
			case <-time.After(idleWait):
			case <-ctx.Done():
			}
		}
		interrupted := ctx.Err() != nil
		cancel()
		switch {
		case !leads:
			return
		case err == nil || interrupted:
			tries = 0
			failing = time.Now()
		default:
			if failing.IsZero() {
				failing = time.Now()
			}
			f.recover(r, failing, tries, err)
			tries++
		}
	}
}

// recover finds the leaders again after a failure. The pause is short because other partitions wait behind it.
func (f *Fetcher) recover(r round, failing time.Time, tries int, err error) {
	var topics []string
	for _, q := range slices.Concat(r.validations, r.fetches) {
		topics = append(topics, q.stream.topic.Name)
	}
	f.cluster.Waiting(failing, "reading "+topics[0], err)
	cluster.Pause(f.ctx, min(tries, 5))
	f.cluster.Relearn(f.ctx, f.client, topics)
}

// plan builds the link's next round, and ends the link if it leads nothing.
func (f *Fetcher) plan(ctx context.Context, l *link, interrupt context.CancelFunc) (r round, leads bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r = round{ctx: ctx, request: newRequest(), asked: time.Now()}
	wait := dozeWait
	maxBytes := min(f.budget/2/len(f.links), 32<<20) // every broker may answer at once
	// A batch that is larger than a share is asked for if it fits in the room that is left, or if only idle streams come before it.
	room := maxBytes
	allIdle := true
	for i := range f.streams {
		s := f.streams[(i+l.turn)%len(f.streams)]
		if s.suspended || s.status.Err != nil {
			continue
		}
		leader := f.leader(s)
		if leader.Broker != l.broker {
			if other := f.links[leader.Broker]; other == nil || other.dozing && !s.inFlight { // it has moved
				f.wakeLeader(s, true)
			}
			continue
		}
		leads = true
		if s.bytes >= f.share() || s.inFlight || f.overBudget() || !allIdle && s.expected() > max(room, f.share()) {
			wait = min(wait, busyWait)
			continue
		}
		// A request can name a partition only once. Its streams share the answer if they are at one offset, or else take turns.
		twin := slices.IndexFunc(r.fetches, func(q question) bool { return q.stream.partition == s.partition && q.stream.topic.Name == s.topic.Name })
		if twin >= 0 && r.fetches[twin].at.Offset != s.next.Offset {
			wait = min(wait, busyWait)
			continue
		}
		s.inFlight = true
		q := question{s, s.next, leader}
		if s.needsValidation(leader) {
			r.validations = append(r.validations, q)
			wait = 0
			continue
		}
		if f.EagerPolls || r.asked.Sub(s.news) < dozeAfter {
			wait = min(wait, idleWait)
		}
		if s.status.Asked.IsZero() {
			wait = 0 // its reader waits to hear where the log ends
		}
		r.fetches = append(r.fetches, q)
		if twin < 0 {
			q.addTo(r.request, max(f.share(), s.expected()))
			room -= s.expected()
		}
		allIdle = allIdle && !s.status.Asked.IsZero() && s.next.Offset >= s.status.Stable
	}
	if !leads {
		delete(f.links, l.broker)
	}
	if len(r.fetches) > 0 {
		l.turn++ // a response is filled in order, so each stream is first in its turn
	}
	l.dozing = wait == dozeWait
	l.interrupt = nil
	if wait >= idleWait {
		l.interrupt = interrupt
	}
	r.request.MaxWaitMillis = int32(wait.Milliseconds())
	r.request.MaxBytes = int32(maxBytes)
	return r, leads
}

// finish lets the streams of a round be asked for again.
func (f *Fetcher) finish(l *link, r round) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, q := range r.validations {
		q.stream.inFlight = false
	}
	for _, q := range r.fetches {
		q.stream.inFlight = false
	}
	l.dozing = false
}

func newRequest() *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.MinBytes = 1
	request.IsolationLevel = cluster.ReadCommitted
	return request
}

func (q question) addTo(request *kmsg.FetchRequest, maxBytes int) {
	topic := q.stream.topic
	at := slices.IndexFunc(request.Topics, func(t kmsg.FetchRequestTopic) bool { return t.Topic == topic.Name })
	if at < 0 {
		at = len(request.Topics)
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: topic.Name, TopicID: topic.ID})
	}
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition = q.stream.partition
	p.FetchOffset = q.at.Offset
	p.CurrentLeaderEpoch = q.leader.Epoch
	p.PartitionMaxBytes = int32(maxBytes)
	request.Topics[at].Partitions = append(request.Topics[at].Partitions, p)
}

// fail ends the stream, unless it has moved since the question was put.
func (q question) fail(err error) {
	s := q.stream
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	if s.awaits(q.at) {
		s.fail(err)
	}
}
