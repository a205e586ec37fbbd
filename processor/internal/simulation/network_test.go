package simulation

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// network carries Kafka's requests and responses between hosts and brokers. Each takes a random time, and a connection
// keeps their order. Both franz-go and kfake write one whole message at a time.
type network struct {
	dice      *rand.Rand
	listeners map[string]*listener
	trace     hash.Hash
}

func newNetwork(dice *rand.Rand) *network {
	return &network{dice: dice, listeners: map[string]*listener{}, trace: sha256.New()}
}

// latency is mostly short. The rare long one lets other connections overtake a message.
func (n *network) latency() time.Duration {
	if n.dice.IntN(100) == 0 {
		return between(n.dice, 0, 150*time.Millisecond)
	}
	return between(n.dice, 100*time.Microsecond, 3*time.Millisecond)
}

func between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(dice.Int64N(int64(most-least)))
}

type listener struct {
	address  net.Addr
	accepted chan net.Conn
}

func (n *network) listen(string, string) (net.Listener, error) {
	l := &listener{address: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 9092 + len(n.listeners)}, accepted: make(chan net.Conn)}
	n.listeners[l.address.String()] = l
	return l, nil
}

func (l *listener) Accept() (net.Conn, error) { return <-l.accepted, nil }
func (l *listener) Addr() net.Addr            { return l.address }
func (l *listener) Close() error              { return nil }

// host is one process's end of the network.
type host struct {
	network *network
	name    string
	conns   []*conn
	// Until cutUntil nothing reaches or leaves the host. Until frozenUntil it cannot read the clock either.
	cutUntil, frozenUntil time.Time
	dead                  bool
	reconnected           chan struct{}
	// onRequest is called before a request leaves. onResponse is called as a broker answers, and returns a further delay.
	onRequest  func(kmsg.Key)
	onResponse func(request, []byte) time.Duration
}

// request is what is needed to read the response to one.
type request struct {
	key     kmsg.Key
	version int16
}

func (n *network) newHost(name string) *host {
	return &host{
		network: n, name: name, reconnected: make(chan struct{}),
		onRequest: func(kmsg.Key) {}, onResponse: func(request, []byte) time.Duration { return 0 },
	}
}

// stall blocks its caller until a time, which may change meanwhile, and for ever once the host is dead.
func (h *host) stall(until *time.Time) {
	for time.Now().Before(*until) {
		select {
		case <-time.After(time.Until(*until)):
		case <-h.reconnected:
		}
	}
	if h.dead {
		select {}
	}
}

// reconnect ends a cut early.
func (h *host) reconnect() {
	h.cutUntil = time.Now()
	close(h.reconnected)
	h.reconnected = make(chan struct{})
}

// kill closes the host's connections. What it has sent still arrives.
func (h *host) kill() {
	h.dead = true
	for _, c := range h.conns {
		_ = c.Close()
	}
}

func (h *host) dial(_ context.Context, _, address string) (net.Conn, error) {
	h.stall(&h.cutUntil)
	l := h.network.listeners[address]
	if l == nil {
		return nil, fmt.Errorf("no broker has the address %s", address)
	}
	client := &conn{host: h, address: l.address, client: true, changed: make(chan struct{}, 1)}
	broker := &conn{host: h, address: l.address, peer: client, changed: make(chan struct{}, 1)}
	client.peer = broker
	h.conns = append(h.conns, client)
	l.accepted <- broker
	return client, nil
}

// conn is one end of a connection between a host and a broker.
type conn struct {
	host    *host
	address net.Addr
	client  bool
	peer    *conn

	inbox      []message
	unanswered []request // at the broker's end
	deadline   time.Time
	closed     bool
	changed    chan struct{}
}

type message struct {
	data    []byte
	arrives time.Time
}

func (c *conn) Write(data []byte) (int, error) {
	h := c.host
	var delay time.Duration
	if c.client {
		asked := request{key: kmsg.Key(binary.BigEndian.Uint16(data[4:])), version: int16(binary.BigEndian.Uint16(data[6:]))}
		h.onRequest(asked.key)
		h.stall(&h.cutUntil)
		c.peer.unanswered = append(c.peer.unanswered, asked)
	} else {
		delay = h.onResponse(c.unanswered[0], data)
		c.unanswered = c.unanswered[1:]
	}
	if c.closed {
		return 0, net.ErrClosed
	}
	_, _ = fmt.Fprintln(h.network.trace, time.Now().UnixNano(), h.name, c.client)
	h.network.trace.Write(data)
	c.peer.inbox = append(c.peer.inbox, message{bytes.Clone(data), time.Now().Add(delay + h.network.latency())})
	c.peer.wake()
	return len(data), nil
}

func (c *conn) Read(into []byte) (int, error) {
	for {
		if c.client {
			c.host.stall(&c.host.cutUntil)
		}
		now := time.Now()
		switch {
		case c.closed:
			return 0, net.ErrClosed
		case !c.deadline.IsZero() && !now.Before(c.deadline):
			return 0, os.ErrDeadlineExceeded
		case len(c.inbox) == 0 && c.peer.closed:
			return 0, io.EOF
		case len(c.inbox) > 0 && !now.Before(c.inbox[0].arrives):
			n := copy(into, c.inbox[0].data)
			c.inbox[0].data = c.inbox[0].data[n:]
			if len(c.inbox[0].data) == 0 {
				c.inbox = c.inbox[1:]
			}
			return n, nil
		}
		c.awaitChange()
	}
}

func (c *conn) awaitChange() {
	until := c.deadline
	if len(c.inbox) > 0 && (until.IsZero() || c.inbox[0].arrives.Before(until)) {
		until = c.inbox[0].arrives
	}
	if !until.IsZero() {
		defer time.AfterFunc(time.Until(until), c.wake).Stop()
	}
	<-c.changed
}

func (c *conn) wake() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *conn) Close() error {
	c.closed = true
	c.wake()
	c.peer.wake()
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.deadline = t
	c.wake()
	return nil
}

func (c *conn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *conn) SetWriteDeadline(time.Time) error { return nil }
func (c *conn) LocalAddr() net.Addr              { return c.address }
func (c *conn) RemoteAddr() net.Addr             { return c.address }
