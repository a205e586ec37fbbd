package reshard

// The bounds of the window, which is the bytes that a sender may have in flight. It starts at the least, so that the sender
// measures the round trip without load.
const leastWindow, mostWindow = 64 << 10, 16 << 20

// busyWindow bounds the bytes in flight to a shard that is serving keys of its own. Its rows queue behind those bytes, and
// the sender learns that it has slowed down only a round trip later.
const busyWindow = 512 << 10

// mostWindow returns the limit of each sender's window. When shards retire, several may send to one that stays.
func (m Move) mostWindow() int64 {
	if m.To > m.From {
		return mostWindow
	}
	senders := int64(m.From - m.To)
	return busyWindow * min(int64(m.To), senders) / senders
}

// A way that is slow even at best, as with slow commits, also varies much. So that the move still ends, its window is
// kept at what carries leastRate, in bytes a millisecond, up to slowWindow. Going by the latest time was rejected: on
// busy cores the window would feed on the delay that it causes.
const leastRate, slowWindow = 512, 1 << 20

// slack is how much longer than at best, in milliseconds, a state chunk may take to be acknowledged. It is more than
// the two batches by which that time varies without any load, or the window would shrink for nothing.
const slack = 200

// backlogTime is how long, in milliseconds, a sender that is behind on its input waits for Acks. They may be in that
// backlog, which can grow until the slots have left. So it then sends a further window, of twice the size.
const backlogTime = 1000

// flowControl finds how much state a sender can have on its way without holding up the keys that stay. Their rows take the
// same way as a state chunk and its Ack, through two transactions, and share the cores and brokers with them. So the window
// is kept at the size at which that way takes a little longer than at best. It is not stored.
type flowControl struct {
	window int64
	best   int64 // the shortest way so far, or zero
	// The state chunk that is being timed: when it was sent, and the bytes sent up to its end.
	sentAt, upTo int64
	// behindSince is zero unless the sender is behind and has no room. It no longer waits for the bytes up to unawaited.
	behindSince, unawaited int64
}

func (p *flowControl) size() int64 { return max(p.window, leastWindow) }

// observe takes the time, the totals so far, and the limit of the window.
func (p *flowControl) observe(now, sent, acked, most int64) {
	if p.upTo > 0 && acked >= p.upTo {
		took := max(now-p.sentAt, 1)
		if p.best == 0 || took < p.best {
			p.best = took
		}
		allowed := p.best + max(slack, p.best/2)
		fitting := min(max(p.size()*allowed/took, p.size()/4), p.size()/2*3) // the round trip grows with the bytes in flight
		p.window = max(min(fitting, most), leastWindow, min(p.best*leastRate, slowWindow))
		p.upTo = 0
		p.best = p.best + 1 // so that one lucky measurement does not stand for good
	}
	if p.upTo == 0 && sent > acked {
		p.sentAt = now
		p.upTo = sent
	}
}

// room returns how many bytes may be sent, given the totals so far.
func (p *flowControl) room(sent, acked int64) int64 {
	room := p.size() - (sent - max(acked, p.unawaited))
	if room < p.size()/4 { // or state chunks would get ever smaller
		return 0
	}
	return room
}

func (p *flowControl) noteBacklog(now, sent, acked int64, behind bool) {
	switch {
	case !behind || p.room(sent, acked) > 0:
		p.behindSince = 0
	case p.behindSince == 0:
		p.behindSince = now
	case now-p.behindSince >= backlogTime:
		p.behindSince = 0
		p.unawaited = sent
		p.window = min(2*p.size(), mostWindow)
	}
}

// Clock tells a sender the time, in milliseconds, and whether input is waiting. It is called in each turn, and again once
// state chunks have been sent.
func (mv *Moving) Clock(now int64, behind bool) {
	sent, acked := mv.totals()
	mv.flowControl.observe(now, sent, acked, mv.mostWindow())
	mv.flowControl.noteBacklog(now, sent, acked, behind)
}

func (mv *Moving) totals() (sent, acked int64) {
	for _, out := range mv.Out {
		sent = sent + out.Sent
		acked = acked + out.Acked
	}
	return sent, acked
}
