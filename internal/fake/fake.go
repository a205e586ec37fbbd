// Package fake starts kfake, franz-go's Kafka in memory, with its known faults worked around. The embedded broker and
// the tests share it. It imports no other package of weir.
package fake

import (
	"math"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// NewCluster is kfake.NewCluster, but for a cluster that never compacts or expires a record.
func NewCluster(options ...kfake.Opt) (*kfake.Cluster, error) {
	// kfake can lose a key when it compacts during a transaction, and would delete sample input for its old timestamps.
	const year = 365 * 24 * time.Hour
	noCleaner := kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": strconv.FormatInt(year.Milliseconds(), 10)})
	cluster, err := kfake.NewCluster(append(options, noCleaner)...)
	if err != nil {
		return nil, err
	}
	// Where kfake cuts an answer at the limit of the whole request, it omits the list of aborted transactions, whose
	// records then read as committed. The limit of each partition stays.
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		request.(*kmsg.FetchRequest).MaxBytes = math.MaxInt32
		return nil, nil, false
	})
	return cluster, nil
}
