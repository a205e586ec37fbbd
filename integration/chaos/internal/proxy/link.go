package proxy

import (
	"bufio"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// link is one connection of the client, and its twin to the broker.
type link struct {
	proxy          *Proxy
	client, broker net.Conn
	asked          sync.Map // requests that await their answer, by correlation id
}

func (l *link) close() {
	l.client.Close()
	l.broker.Close()
}

func (l *link) relay() {
	var answers sync.WaitGroup
	answers.Go(func() { l.pump(l.broker, l.client, l.answer) })
	l.pump(l.client, l.broker, l.request)
	answers.Wait()
}

// pump copies frames through edit, which returns nil to end the link.
func (l *link) pump(from, to net.Conn, edit func(frame) frame) {
	defer l.close()
	reader := bufio.NewReader(from)
	for {
		f, err := readFrame(reader)
		if err != nil {
			return
		}
		l.proxy.dawdle()
		if f = edit(f); f == nil {
			return
		}
		if _, err := to.Write(f); err != nil {
			return
		}
	}
}

func (l *link) request(f frame) frame {
	id, request, err := f.request()
	if err != nil {
		return nil
	}
	l.asked.Store(id, request)
	l.proxy.note(request)
	if trap := l.proxy.spring(request, nil); trap != nil && !trap.hold(nil) {
		return nil
	}
	return f
}

func (l *link) answer(f frame) frame {
	asked, ok := l.asked.LoadAndDelete(f.correlation())
	if !ok {
		return nil
	}
	request := asked.(kmsg.Request)
	key := kmsg.Key(request.Key())
	if key == kmsg.EndTxn {
		defer l.proxy.noteEnd()
	}
	if key != kmsg.Metadata && key != kmsg.FindCoordinator && !l.proxy.awaits(key) {
		return f
	}
	header, response, err := f.response(request)
	if err != nil {
		return nil
	}
	l.proxy.redirect(response)
	if trap := l.proxy.spring(request, response); trap != nil && !trap.hold(response) {
		return nil
	}
	return withBody(header, response)
}

// note keeps track of the client's membership and transaction.
func (p *Proxy) note(request kmsg.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch r := request.(type) {
	case *kmsg.SyncGroupRequest:
		p.member = r.MemberID
	case *kmsg.ProduceRequest:
		p.wrote = p.wrote || r.TransactionID != nil
	}
}

func (p *Proxy) noteEnd() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wrote = false
}
