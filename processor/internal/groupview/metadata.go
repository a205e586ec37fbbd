package groupview

import (
	"encoding/json"
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/replica"
	"github.com/weirstream/weir/processor/internal/task"
)

// MetadataVersion is the only OffsetMetadata.Version that is read or written.
const MetadataVersion = 1

// OffsetMetadata is the metadata of a task's committed offset.
type OffsetMetadata struct {
	Version int `json:"version"`
	task.Position
	// TopicID tells the offset from one in an earlier topic of the same name. The first release left it out.
	TopicID string `json:"topic_id,omitempty"`
	replica.Commit
	Bytes    int64    `json:"bytes,omitempty"`
	Batching Batching `json:"pace"`
	CPU      CPUTime  `json:"effort,omitzero"`
	// Behind says that the task had input left.
	Behind bool `json:"behind,omitempty"`
	// Lookups stands for the lookups that a table's task has fed from the table's start.
	Lookups uint32 `json:"lookups,omitempty"`
	// RowsStore stands for the state that has had a source's rows from this task.
	RowsStore uint32 `json:"rows_store,omitempty"`
}

// Batching is how an instance was batching when it committed an offset.
type Batching struct {
	At         int64   `json:"at"` // epoch milliseconds
	IntervalMS float64 `json:"interval_ms"`
	Phase      string  `json:"phase"`
	Reason     string  `json:"reason"`
}

// CPUTime is what a task has cost since it started on its instance.
type CPUTime struct {
	Since   int64 `json:"since"` // epoch milliseconds
	Micros  int64 `json:"busy_us"`
	Workers int   `json:"workers"`
}

// maxMetadataBytes is the brokers' default for offset.metadata.max.bytes.
const maxMetadataBytes = 4096

// Encode leaves out the changelogs of a segment that has too many. A restore then asks the brokers for their ends.
func (b OffsetMetadata) Encode() ([]byte, error) {
	encoded, err := json.Marshal(b)
	if len(encoded) > maxMetadataBytes {
		b.Last = nil
		encoded, err = json.Marshal(b)
	}
	if len(encoded) > maxMetadataBytes {
		b.Offsets = nil
		encoded, err = json.Marshal(b)
	}
	return encoded, err
}

// ParseMetadata treats an offset without metadata, which Kafka's tools write, as one that a user has moved.
func ParseMetadata(at group.Partition, metadata string) (OffsetMetadata, error) {
	b := OffsetMetadata{Position: task.Position{Watermark: record.NoTime, Floor: task.UnknownFloor, Passed: record.NoTime}}
	if metadata == "" {
		return b, nil
	}
	if err := json.Unmarshal([]byte(metadata), &b); err != nil || b.Version != MetadataVersion {
		return b, fmt.Errorf("the group's offset for %s, partition %d, is another program's, or was written by a later weir; "+
			"upgrade, or give the topology another name", at.Topic, at.Number)
	}
	return b, nil
}
