package runtime

import (
	"runtime"
	"sync"
	"time"
)

// Clock tells the time.
type Clock interface {
	Now() time.Time
	Since(time.Time) time.Duration
}

// Edge is where the loop gets its time and its concurrency, so that a test can supply both.
type Edge interface {
	Clock
	// Timer returns a channel that receives once after d, and a function that sets it anew.
	Timer(d time.Duration) (fired <-chan time.Time, reset func(time.Duration))
	// Ticker returns a channel that receives every d, until stop is called.
	Ticker(d time.Duration) (ticks <-chan time.Time, stop func())
	// Go runs an async call, and Wait returns when all of them have.
	Go(func())
	Wait()
	// Workers is how many tasks may run at once. With one, they run on the loop's goroutine.
	Workers() int
}

// SystemEdge returns the Edge of the system's clock and of goroutines.
func SystemEdge() Edge { return &system{} }

type system struct{ sync.WaitGroup }

func (*system) Now() time.Time                  { return time.Now() }
func (*system) Since(t time.Time) time.Duration { return time.Since(t) }
func (*system) Workers() int                    { return runtime.GOMAXPROCS(0) }

func (*system) Timer(d time.Duration) (<-chan time.Time, func(time.Duration)) {
	timer := time.NewTimer(d)
	return timer.C, func(d time.Duration) { timer.Reset(d) }
}

func (*system) Ticker(d time.Duration) (<-chan time.Time, func()) {
	ticker := time.NewTicker(d)
	return ticker.C, ticker.Stop
}
