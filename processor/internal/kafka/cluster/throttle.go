package cluster

import (
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// throttleLogInterval is how often a quota that keeps being exceeded is logged.
const throttleLogInterval = time.Minute

// throttleMeter counts and logs the pauses that brokers impose under a quota, on any request of any client.
type throttleMeter struct {
	log *slog.Logger

	mu     sync.Mutex
	total  time.Duration
	logged time.Time
}

// OnBrokerThrottle implements kgo.HookBrokerThrottle.
func (m *throttleMeter) OnBrokerThrottle(broker kgo.BrokerMetadata, pause time.Duration, _ bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total += pause
	if time.Since(m.logged) >= throttleLogInterval {
		m.logged = time.Now()
		m.log.Warn("a broker throttles weir for exceeding a quota; results are delayed, and none is lost",
			"broker", broker.NodeID, "pause", pause.String(), "total", m.total.String())
	}
}

// Throttled returns the sum of the pauses that brokers have imposed.
func (c *Cluster) Throttled() time.Duration {
	c.throttles.mu.Lock()
	defer c.throttles.mu.Unlock()
	return c.throttles.total
}
