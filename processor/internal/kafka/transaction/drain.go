package transaction

import (
	"math"
	"time"
)

const (
	// quotaWindow is the span over which a broker measures a quota, under its default settings.
	quotaWindow = 10 * time.Second
	// minAllowance is the unsent output that a transaction may have before anything is known of the brokers.
	minAllowance = 128 << 10
)

// drainRate estimates how much output the brokers can take in a small part of a transaction's timeout.
//
// How fast they answer does not show that. A broker takes a whole window's quota at full speed, and only then
// throttles, for as long as the excess would take. But whatever it did take within the last window, it can take again
// within the next. So a quarter of that drains in about a quarter of the window, under a quota as on a slow network.
type drainRate struct {
	window time.Duration
	// recent is the bytes that were acknowledged, each weighted down exponentially with its age, as of updated.
	recent  float64
	updated time.Time
	// throttledUntil is when the brokers accept writes again.
	throttledUntil time.Time
}

func (d *drainRate) recentAt(now time.Time) float64 {
	return d.recent * math.Exp(-float64(now.Sub(d.updated))/float64(d.window))
}

func (d *drainRate) acknowledged(bytes int, now time.Time) {
	d.recent = d.recentAt(now) + float64(bytes)
	d.updated = now
}

func (d *drainRate) throttled(pause time.Duration, now time.Time) {
	d.recent *= float64(quotaWindow) / float64(d.window)
	d.window = quotaWindow
	if until := now.Add(pause); until.After(d.throttledUntil) {
		d.throttledUntil = until
	}
}

// allowance returns how many bytes may be unsent. It is zero while the brokers throttle.
func (d *drainRate) allowance(now time.Time) int64 {
	if now.Before(d.throttledUntil) {
		return 0
	}
	return max(int64(d.recentAt(now)/4), minAllowance)
}

// Room returns how many more bytes, before compression, the open transaction can take and still commit well within its
// timeout. The caller should commit once that is not positive. It may be called from any goroutine, and takes no lock.
func (p *Producer) Room() int64 { return p.allowance.Load() - p.unsent.Load() }

// Throttled reports whether the next transaction should wait to begin, because a broker has asked for a pause that is not
// over. It would spend its timeout waiting. Between two transactions, Throttled also brings Room up to date.
func (p *Producer) Throttled() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watchdog != nil {
		return false
	}
	allowance := p.drain.allowance(time.Now())
	p.allowance.Store(allowance)
	return allowance == 0
}

// ExpectInterval lets Room grow to hold what is gathered in an interval that is long next to a quota's window, until a
// broker throttles.
func (p *Producer) ExpectInterval(interval time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drain.window = max(quotaWindow, 8*interval)
}
