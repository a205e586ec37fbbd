// Package proxy stands between one Kafka client and its brokers, on loopback. It can cut and delay the connections,
// and hold a chosen request or its answer while the caller does something to the client. It imports no package of weir.
//
// There is a listener for each broker. Answers to Metadata and FindCoordinator are rewritten to name the listeners, so
// that the client never learns a way round.
package proxy

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"
)

const loopback = "127.0.0.1"

// Proxy is safe for concurrent use.
type Proxy struct {
	// Brokers is the bootstrap list to give the client, with commas.
	Brokers string

	ports   map[string]int32 // of the listeners, by broker address
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	links   map[*link]bool
	cut     bool
	delay   time.Duration
	delayed int
	trap    *Trap
	member  string
	wrote   bool // in the client's current transaction
}

// New starts a proxy for all the brokers of a cluster, listed with commas as they advertise themselves.
func New(brokers string) (*Proxy, error) {
	p := &Proxy{ports: map[string]int32{}, links: map[*link]bool{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	var addresses []string
	listeners := map[string]net.Listener{}
	for broker := range strings.SplitSeq(brokers, ",") {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			for _, opened := range listeners {
				opened.Close()
			}
			p.cancel()
			return nil, fmt.Errorf("starting a proxy for %s: %w", broker, err)
		}
		listeners[broker], p.ports[broker] = listener, int32(listener.Addr().(*net.TCPAddr).Port)
		addresses = append(addresses, listener.Addr().String())
	}
	p.Brokers = strings.Join(addresses, ",")
	for broker, listener := range listeners {
		p.workers.Go(func() { p.accept(listener, broker) })
	}
	return p, nil
}

// Close ends every connection, and drops whatever is held.
func (p *Proxy) Close() {
	p.cancel()
	p.Cut()
	p.workers.Wait()
}

// Cut closes every connection, and each new one until Heal. It returns how many there were.
func (p *Proxy) Cut() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
	for l := range p.links {
		l.close()
	}
	return len(p.links)
}

// Delay holds up every request and every answer by d, until Heal.
func (p *Proxy) Delay(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay, p.delayed = d, 0
}

// Heal undoes Cut and Delay, and returns how many messages the last Delay held up.
func (p *Proxy) Heal() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut, p.delay = false, 0
	return p.delayed
}

// Member returns the id under which the client last spoke as a member of its group.
func (p *Proxy) Member() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.member
}

// accept takes connections even while its broker is down, and then closes them, as a port forwarder does.
func (p *Proxy) accept(listener net.Listener, broker string) {
	context.AfterFunc(p.ctx, func() { listener.Close() })
	for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
		p.workers.Go(func() { p.serve(client, broker) })
	}
}

func (p *Proxy) serve(client net.Conn, address string) {
	defer client.Close()
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	l := &link{proxy: p, client: client, broker: broker}
	defer l.close()
	p.mu.Lock()
	cut := p.cut
	p.links[l] = true
	p.mu.Unlock()
	if !cut {
		l.relay()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, l)
}

func (p *Proxy) dawdle() {
	p.mu.Lock()
	delay := p.delay
	if delay > 0 {
		p.delayed++
	}
	p.mu.Unlock()
	time.Sleep(delay)
}
