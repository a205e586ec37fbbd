package refmodel

import (
	"bytes"
	byteorder "encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// instancePrefix starts the transactional id of every instance. Only their requests meet faults.
const instancePrefix = jobName + ".weir."

// fatal is the refusal that ends a run in the middle of a transaction.
var fatal = kerr.TransactionalIDAuthorizationFailed

var refusals = map[kmsg.Key][]*kerr.Error{
	kmsg.Produce:         {kerr.InvalidProducerEpoch, kerr.TransactionAbortable, kerr.ConcurrentTransactions, kerr.NotLeaderForPartition},
	kmsg.TxnOffsetCommit: {kerr.ProducerFenced, kerr.TransactionAbortable, kerr.ConcurrentTransactions, kerr.IllegalGeneration},
	kmsg.EndTxn:          {kerr.ProducerFenced, kerr.TransactionAbortable, kerr.ConcurrentTransactions, fatal},
}

// The faults that are no refusal. The first two come before the broker acts, and the others after.
const (
	dropped  = "connection dropped"
	stopped  = "instance stopped"
	lost     = "applied, answer lost"
	disowned = "applied, answered with an error"
)

func faultsOf(key kmsg.Key) []string {
	all := append(each(refusals[key], func(e *kerr.Error) string { return e.Message }), dropped, lost)
	if key == kmsg.EndTxn {
		all = append(all, stopped, disowned)
	}
	return all
}

// faults spoils a bounded number of requests, so that every run can end.
type faults struct {
	mu    sync.Mutex
	dice  *generator
	left  int
	odds  int
	stops map[string]func() // by transactional id
	seen  tally

	joined, committing signal // raised by those requests of an instance
}

func (f *faults) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *faults) note(what string) { f.locked(func() { f.seen[what]++ }) }

// draw returns the fault for a request, if any, where that is of the given side.
func (f *faults) draw(key kmsg.Key, afterwards bool) (fault string) {
	f.locked(func() {
		odds := f.odds
		if key == kmsg.EndTxn { // the rarest request has the most faults
			odds = 1 + odds/3
		}
		if name := pick(f.dice, faultsOf(key)...); f.left > 0 && f.dice.oneIn(odds) && afterwards == (name == lost || name == disowned) {
			fault = name
			f.left = f.left - 1
		}
	})
	return fault
}

func (f *faults) install(c *kfake.Cluster) {
	for key := range refusals {
		c.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			c.KeepControl()
			id := transactionalID(request)
			fault := ""
			if strings.HasPrefix(id, instancePrefix) {
				fault = f.draw(key, false)
				if key == kmsg.EndTxn {
					f.note(fmt.Sprint("EndTxn version ", request.GetVersion()))
					f.committing.raise()
				}
			}
			if fault == "" {
				return nil, nil, false
			}
			f.note(key.Name() + ": " + fault)
			switch fault {
			case dropped:
				return nil, errors.New(dropped), true
			case stopped:
				f.locked(func() { f.stops[id]() })
				return nil, nil, false
			}
			return refuse(request, refusals[key][slices.Index(faultsOf(key), fault)].Code), nil, true
		})
	}
	c.ControlKey(kmsg.SyncGroup.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.joined.raise()
		if len(request.(*kmsg.SyncGroupRequest).GroupAssignment) > 1 {
			f.note("two instances in the group")
		}
		return nil, nil, false
	})
}

func transactionalID(request kmsg.Request) string {
	switch request := request.(type) {
	case *kmsg.ProduceRequest:
		if request.TransactionID != nil {
			return *request.TransactionID
		}
	case *kmsg.TxnOffsetCommitRequest:
		return request.TransactionalID
	case *kmsg.EndTxnRequest:
		return request.TransactionalID
	}
	return ""
}

func refuse(request kmsg.Request, code int16) kmsg.Response {
	response := request.ResponseKind()
	switch response := response.(type) {
	case *kmsg.ProduceResponse:
		for _, t := range request.(*kmsg.ProduceRequest).Topics {
			answer := kmsg.ProduceResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
			for _, p := range t.Partitions {
				refusal := kmsg.NewProduceResponseTopicPartition()
				refusal.Partition = p.Partition
				refusal.ErrorCode = code
				answer.Partitions = append(answer.Partitions, refusal)
			}
			response.Topics = append(response.Topics, answer)
		}
	case *kmsg.TxnOffsetCommitResponse:
		for _, t := range request.(*kmsg.TxnOffsetCommitRequest).Topics {
			answer := kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic}
			for _, p := range t.Partitions {
				answer.Partitions = append(answer.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code})
			}
			response.Topics = append(response.Topics, answer)
		}
	case *kmsg.EndTxnResponse:
		response.ErrorCode = code
	}
	return response
}

// listen is for kfake.ListenFn. A control function cannot let a request through and then spoil its answer, so that is
// done on the broker's end of the connection.
func (f *faults) listen(network, address string) (net.Listener, error) {
	l, err := net.Listen(network, address)
	return listener{l, f}, err
}

type listener struct {
	net.Listener
	faults *faults
}

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return &connection{Conn: c, faults: l.faults}, err
}

// Where things are in a frame, counting its size.
const (
	requestKeyAt, requestNumberAt, answerNumberAt = 4, 8, 4
	endTxnErrorAt                                 = 13
)

type connection struct {
	net.Conn
	faults *faults
	unread bytes.Buffer
	asked  sync.Map // the keys of requests that may meet a fault, by correlation id
}

func (c *connection) Read(into []byte) (int, error) {
	if c.unread.Len() == 0 {
		if _, err := io.CopyN(&c.unread, c.Conn, 4); err != nil {
			return 0, err
		}
		if _, err := io.CopyN(&c.unread, c.Conn, int64(byteorder.BigEndian.Uint32(c.unread.Bytes()))); err != nil {
			return 0, err
		}
		frame := c.unread.Bytes()
		if key := kmsg.Key(byteorder.BigEndian.Uint16(frame[requestKeyAt:])); refusals[key] != nil && bytes.Contains(frame, []byte(instancePrefix)) {
			c.asked.Store([4]byte(frame[requestNumberAt:]), key)
		}
	}
	return c.unread.Read(into)
}

// Write relies on kfake writing each answer whole.
func (c *connection) Write(frame []byte) (int, error) {
	asked, _ := c.asked.LoadAndDelete([4]byte(frame[answerNumberAt:]))
	key, ok := asked.(kmsg.Key)
	if !ok || key == kmsg.EndTxn && byteorder.BigEndian.Uint16(frame[endTxnErrorAt:]) != 0 {
		return c.Conn.Write(frame)
	}
	switch c.faults.draw(key, true) {
	case lost:
		c.faults.note(key.Name() + ": " + lost)
		return 0, errors.Join(net.ErrClosed, c.Close())
	case disowned:
		c.faults.note(key.Name() + ": " + disowned)
		byteorder.BigEndian.PutUint16(frame[endTxnErrorAt:], uint16(kerr.ProducerFenced.Code))
	}
	return c.Conn.Write(frame)
}
