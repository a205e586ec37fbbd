package runtime

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/topics"
)

// resumePosition returns where a task starts to read. The committed leader epoch holds only for the offset that weir
// committed with it, not for one that a user has set or that the task has been moved to.
func resumePosition(committed group.Committed, offset int64) fetch.Position {
	if committed.Metadata == "" || committed.Offset != offset {
		return fetch.Position{Offset: offset, Epoch: cluster.NoEpoch}
	}
	return fetch.Position{Offset: offset, Epoch: committed.LeaderEpoch}
}

// dropStaleOffset deletes a partition's offset from found if it is one in an earlier topic of the same name. Kafka
// deletes those with the topic, but offsets are committed by name, so an instance that was still running can put one back.
// started says that the partition of the present topic is known to have had a commit.
func dropStaleOffset(found map[group.Partition]group.Committed, at group.Partition, history topics.History, started bool) error {
	raw := found[at].Metadata
	metadata, err := groupview.ParseMetadata(at, raw)
	switch {
	case err != nil || raw == "" || metadata.TopicID == history.Current:
		return err
	case history.Earlier[metadata.TopicID], metadata.TopicID == "" && history.Recreated() && !started:
		delete(found, at)
	case metadata.TopicID != "":
		return fmt.Errorf("the group's offset for %s, partition %d, is from another topic of that name; "+
			"start weir again, and if this repeats, set the offset with kafka-consumer-groups", at.Topic, at.Number)
	}
	return nil
}

// explainInputError says why a task's partition cannot be read, and what to do. next is the offset at which
// --skip-missing-input goes on, and negative where it does not apply.
func explainInputError(topic string, partition int32, source bool, cause error) (next int64, err error) {
	where := fmt.Sprintf("%s, partition %d", topic, partition)
	truncated, isTruncated := errors.AsType[*fetch.Truncated](cause)
	gap, isGap := errors.AsType[*fetch.OutOfRange](cause)
	switch {
	case !isTruncated && !isGap:
		return -1, fmt.Errorf("reading %s: %w", where, cause)
	case !source && (isTruncated || gap.Offset > gap.End):
		return -1, fmt.Errorf("%s, has lost rows: %w; results can no longer be exact, so read all input again after `weir reset`", where, cause)
	case !source:
		return -1, fmt.Errorf("%s, has lost rows that were not processed: %w; only weir may delete from that topic", where, cause)
	case isTruncated:
		return truncated.End, fmt.Errorf("%s, has lost records that were processed: %w; "+
			"--skip-missing-input keeps their results and reads on from offset %d, or read all input again after `weir reset`",
			where, cause, truncated.End)
	case gap.Offset > gap.End:
		return -1, fmt.Errorf("%s, has lost records that were processed: %w; set the group's offset with kafka-consumer-groups", where, cause)
	}
	return gap.Start, fmt.Errorf("offsets %d to %d of %s, were deleted before they were read; --skip-missing-input goes on without them",
		gap.Offset, gap.Start-1, where)
}
