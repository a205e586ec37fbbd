package replica

import "github.com/weirstream/weir/processor/internal/invariant"

// checkFlush checks a store that is about to be written to disk. The state store itself, in every build, refuses
// changes that have not gone to the changelog.
func (s *store) checkFlush(task string) {
	logged := s.shard.TakeLogged().Records
	invariant.DiskHoldsOneCommit.Check(logged == 0, "%s flushes %s with %d changelog records that no commit covers", task, s.Step, logged)
	saved := s.shard.Flushed()
	invariant.DiskHoldsOneCommit.Check(saved.Log != s.at.Log || s.at.Offset >= saved.Offset,
		"%s flushes %s at changelog offset %d, after %d", task, s.Step, s.at.Offset, saved.Offset)
}
