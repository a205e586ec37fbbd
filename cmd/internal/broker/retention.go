package broker

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const retentionSetting = "retention.ms"

// keepForever returns the settings of a topic that expires no record. That is true of every topic here, and a global
// table needs its topic to say so.
func keepForever() map[string]string { return map[string]string{retentionSetting: "-1"} }

// keepClientTopicsForever gives those settings to the topics that clients create, by request or by first use. kfake
// describes a topic as keeping records for seven days whatever the broker's log.retention.ms is.
func keepClientTopicsForever(cluster *kfake.Cluster) {
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		topics := request.(*kmsg.CreateTopicsRequest).Topics
		for i, topic := range topics {
			isRetention := func(c kmsg.CreateTopicsRequestTopicConfig) bool { return c.Name == retentionSetting }
			if !slices.ContainsFunc(topic.Configs, isRetention) {
				topics[i].Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: retentionSetting, Value: new("-1")})
			}
		}
		return nil, nil, false
	})
	cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		metadata := request.(*kmsg.MetadataRequest)
		for _, topic := range metadata.Topics {
			if metadata.AllowAutoTopicCreation && topic.Topic != nil {
				_ = cluster.CreateTopic(*topic.Topic, 1, keepForever()) // it may exist; any other failure is in kfake's answer
			}
		}
		return nil, nil, false
	})
}
