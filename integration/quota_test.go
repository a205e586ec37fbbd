//go:build integration

package integration

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/harness"
	"github.com/weirstream/weir/internal/live"
)

// keepsWithinAQuota gives weir a backlog whose output would take minutes to drain. It runs on the secured broker's plain
// listener, where no other test's weir writes, so the quota is its alone.
func keepsWithinAQuota(j secureJob) {
	const bytesPerSecond, wordBytes, words = 50_000, 520, 10_000
	altered, err := j.Admin.AlterClientQuotas(j.ctx, []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "user", Name: kadm.StringPtr("ANONYMOUS")}, {Type: "client-id", Name: kadm.StringPtr("weir")}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: bytesPerSecond}},
	}})
	j.must(err)
	j.must(altered[0].Err)
	client, err := j.Client(kgo.DefaultProduceTopic(j.name + "-words"))
	j.must(err)
	defer client.Close()
	var records []*kgo.Record
	for range words {
		var word strings.Builder
		for word.Len() < wordBytes {
			word.WriteString(rand.Text()) // which does not compress
		}
		records = append(records, kgo.StringRecord(fmt.Sprintf(`{"word":%q}`, word.String())))
	}
	j.must(client.ProduceSync(j.ctx, records...).FirstErr())

	address, err := harness.FreeAddress()
	j.must(err)
	p := j.weir("run", "--brokers", j.Brokers, "--http", address, "--http-token", stateToken)
	j.addresses.Store(p, address)
	throttled := j.awaitStatus(p, "a throttle", func(s *live.Snapshot) bool { return s.Totals.ThrottledSeconds > 0 })
	later := j.awaitStatus(p, "commits after the first throttle", func(s *live.Snapshot) bool {
		return s.Totals.FailedTransactions > 0 || s.Totals.Commits.Count >= throttled.Totals.Commits.Count+3
	})
	if later.Totals.FailedTransactions > 0 {
		j.t.Fatal("a transaction was done again")
	}
	if log, err := p.Log(); err != nil || !strings.Contains(string(log), "a broker throttles weir") {
		j.t.Errorf("the log does not tell of the throttle (%v)", err)
	}
}
