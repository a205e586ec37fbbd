package fetch

import (
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// maxValidations is how many OffsetForLeaderEpoch requests a link has in flight.
const maxValidations = 32

// needsValidation reports whether a leader has yet to confirm that its log holds all that the stream has fetched.
//
// A replica that is elected while out of sync lacks the last records, and gives their offsets to new ones. A reader that
// went on at its offset would skip those. Each fetch names the leader epoch that was validated, and a leader of any other
// epoch refuses it, so no election goes unnoticed (KIP-320).
func (s *Stream) needsValidation(leader cluster.Leader) bool {
	return s.next.Epoch != cluster.NoEpoch && leader.Epoch != cluster.NoEpoch && leader.Epoch != s.validated
}

// validate checks a round's positions against their new leader, and returns a failure that a retry may fix.
func (f *Fetcher) validate(r round) error {
	var asking errgroup.Group
	asking.SetLimit(maxValidations)
	for _, q := range r.validations {
		asking.Go(func() error {
			s := q.stream
			end, err := f.cluster.EpochEnd(r.ctx, q.leader, s.topic.Name, s.partition, q.at.Epoch)
			switch {
			case err != nil && cluster.Retriable(err):
				return err
			case err != nil:
				q.fail(cluster.InOrderTo("Read", err))
			case end < q.at.Offset:
				q.fail(&Truncated{Offset: q.at.Offset, End: end})
			default:
				f.mu.Lock()
				defer f.mu.Unlock()
				if s.awaits(q.at) {
					s.validated = q.leader.Epoch
				}
			}
			return nil
		})
	}
	return asking.Wait()
}
