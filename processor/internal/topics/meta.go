package topics

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// Meta is the last value of each key in the meta topic.
type Meta map[string][]byte

const manifestKey = "manifest"

// StartedKey is the key of the record which says that the group has had an offset for a partition, so that an offset
// which has expired is not taken for a first start.
func StartedKey(topic cluster.Topic, partition int32) string {
	return fmt.Sprintf("started/%s/%x/%d", topic.Name, topic.ID, partition)
}

// InstanceKey is the key under which an instance tells of its copies of state.
func InstanceKey(instance string) string { return "instance/" + instance }

// ReadMeta reads the meta topic to its end.
func ReadMeta(ctx context.Context, c *cluster.Cluster, topic cluster.Topic) (Meta, error) {
	meta := Meta{}
	if err := readToEnd(ctx, c, place{topic: topic}, meta.take); err != nil {
		return nil, err
	}
	return meta, meta.checkVersions(topic.Name)
}

func (m Meta) take(message *record.Message) error {
	m[string(message.Key)] = slices.Clone(message.Value)
	if message.Value == nil {
		delete(m, string(message.Key))
	}
	return nil
}

// Manifest returns the manifest, which is zero before the first start.
func (m Meta) Manifest() (manifest Manifest, err error) {
	if encoded := m[manifestKey]; encoded != nil {
		err = json.Unmarshal(encoded, &manifest)
		if err != nil {
			err = fmt.Errorf("the manifest in the meta topic is damaged: %w; only weir may write to that topic", err)
		}
	}
	return manifest, err
}

// Write adds m's records to the meta topic, outside any transaction. A nil value deletes.
func (m Meta) Write(ctx context.Context, c *cluster.Cluster, topic string) error {
	var records []*kgo.Record
	for key, value := range m {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(key), Value: value})
	}
	return cluster.OnTopic(c.Client.ProduceSync(ctx, records...).FirstErr(), "Write", topic)
}
