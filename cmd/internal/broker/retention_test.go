package broker

import (
	"maps"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestTopicsExpireNoRecordsUnlessAClientAsks(t *testing.T) {
	client, err := start(t, Topic{Name: "given", Partitions: 1}).connect(kgo.AllowAutoTopicCreation())
	must(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "used"}).FirstErr())
	_, err = admin.CreateTopic(t.Context(), 1, 1, nil, "created")
	must(t, err)
	_, err = admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"retention.ms": new("1000")}, "brief")
	must(t, err)

	described, err := admin.DescribeTopicConfigs(t.Context(), "given", "used", "created", "brief")
	must(t, err)
	got := map[string]string{}
	for _, topic := range described {
		for _, config := range topic.Configs {
			if config.Key == "retention.ms" {
				got[topic.Name] = config.MaybeValue()
			}
		}
	}
	if want := map[string]string{"given": "-1", "used": "-1", "created": "-1", "brief": "1000"}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
