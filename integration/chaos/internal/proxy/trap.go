package proxy

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Point is a moment in the client's talk with the brokers.
type Point struct {
	Key kmsg.Key
	// Answered is for when the broker has answered and the client has not heard. Otherwise the broker has not heard.
	Answered bool
	// Written asks that the client's transaction holds records.
	Written bool
	// If narrows the point down, unless it is nil. It is given a response only with Answered.
	If func(kmsg.Request, kmsg.Response) bool
}

// Trap holds the first message that reaches its Point, and with it all that is behind it on the connection.
type Trap struct {
	proxy    *Proxy
	point    Point
	sprung   chan struct{}
	response kmsg.Response
	release  sync.Once
	pass     chan bool
}

// Set sets a trap, in place of any that has not sprung. The caller must end it with Pass or Drop.
func (p *Proxy) Set(point Point) *Trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &Trap{proxy: p, point: point, sprung: make(chan struct{}), pass: make(chan bool, 1)}
	return p.trap
}

// Wait reports whether a message was caught before ctx ended.
func (t *Trap) Wait(ctx context.Context) bool {
	select {
	case <-t.sprung:
		return true
	case <-ctx.Done():
		return false
	}
}

// Response returns the answer that Wait has caught. Changes to it before Pass reach the client.
func (t *Trap) Response() kmsg.Response { return t.response }

// Pass lets the message go on. Only the first call of Pass or Drop counts.
func (t *Trap) Pass() { t.end(true) }

// Drop closes the message's connection without delivering it.
func (t *Trap) Drop() { t.end(false) }

func (t *Trap) end(pass bool) {
	t.release.Do(func() { t.pass <- pass })
	t.proxy.mu.Lock()
	defer t.proxy.mu.Unlock()
	if t.proxy.trap == t {
		t.proxy.trap = nil
	}
}

func (t *Trap) hold(response kmsg.Response) (pass bool) {
	t.response = response
	close(t.sprung)
	select {
	case pass = <-t.pass:
	case <-t.proxy.ctx.Done():
	}
	return pass
}

// awaits reports whether answers of this kind have to be decoded for a trap.
func (p *Proxy) awaits(key kmsg.Key) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.trap != nil && p.trap.point.Answered && p.trap.point.Key == key
}

// spring takes the trap, if a request, or its answer where there is one, is what it waits for.
func (p *Proxy) spring(request kmsg.Request, response kmsg.Response) *Trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.trap
	if t == nil || t.point.Key != kmsg.Key(request.Key()) || t.point.Answered != (response != nil) ||
		t.point.Written && !p.wrote || t.point.If != nil && !t.point.If(request, response) {
		return nil
	}
	p.trap = nil
	return t
}
