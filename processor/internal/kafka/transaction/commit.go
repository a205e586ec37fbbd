package transaction

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Seal ends the writing of a transaction, and starts to send the rest of it. What Writers drain from now on belongs to
// the next. Flush and Commit follow, on any one goroutine, and must have returned before the next Seal.
func (p *Producer) Seal() {
	for _, part := range p.open.touched {
		if !part.open.Empty() {
			sealed := part.seal(&p.scratch)
			p.mu.Lock()
			p.enqueue(part, sealed)
			p.mu.Unlock()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = &contents{}
	p.begin()
	p.dispatch()
}

// Flush returns once the brokers have every record of the sealed transaction. An error is a *Failure.
func (p *Producer) Flush() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.current.queued > 0 && p.err == nil {
		p.changed.Wait()
	}
	return p.err
}

// Commit ends the sealed transaction, after a Flush, with the offsets as part of it. An error is a *Failure.
//
// Offsets go through a transaction even where nothing was written: a plain commit is not fenced by the epoch, so one
// that the network had delayed could set them back.
func (p *Producer) Commit(member Member, offsets []Offset) error {
	var err error
	if len(offsets) > 0 {
		err = p.sendOffsets(member, offsets)
	}
	if err == nil {
		err = p.end()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watchdog.Stop()
	if err != nil {
		p.fail(err)
		return p.err
	}
	p.watchdog = nil
	p.current = p.open
	p.changed.Broadcast()
	return nil
}

func (p *Producer) end() error {
	var response *kmsg.EndTxnResponse
	err := p.coordinator.Retry(p.ctx, "committing the transaction", func() (err error) {
		request := kmsg.NewPtrEndTxnRequest()
		request.TransactionalID = p.id
		request.ProducerID = p.number
		request.ProducerEpoch = p.epoch
		request.Commit = true
		response, err = request.RequestWith(p.ctx, p.coordinator)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if err != nil {
		return err
	}
	for _, part := range p.current.touched {
		part.added = false
	}
	switch {
	case response.Version >= 5 && response.ProducerID >= 0:
		p.setEpoch(response.ProducerID, response.ProducerEpoch)
	case p.coordinator.Lost.Load() || p.group != nil && p.group.Lost.Load():
		// Under the older protocol transactions share an epoch, so a request that is still on its way would act on the
		// next: a late commit would end it halfway.
		identity, err := initialise(p.ctx, p.coordinator, p.id)
		if err != nil {
			return err
		}
		p.coordinator.Lost.Store(false)
		p.group = nil
		p.setEpoch(identity.ProducerID, identity.ProducerEpoch)
	}
	return nil
}

func (p *Producer) setEpoch(number int64, epoch int16) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.number = number
	p.epoch = epoch
	for _, t := range p.topics {
		for _, part := range t.partitions {
			part.sequence = 0
		}
	}
}
