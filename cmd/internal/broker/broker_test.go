package broker

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

func start(t *testing.T, topics ...Topic) *Broker {
	t.Helper()
	b, err := Start(0, topics)
	must(t, err)
	t.Cleanup(b.Close)
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommittedLeavesOutAbortedAndOpenTransactions(t *testing.T) {
	b := start(t, Topic{Name: "a", Partitions: 3}, Topic{Name: "empty", Partitions: 1})
	client, err := b.connect(kgo.TransactionalID("test"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	defer client.Close()
	begin := func(value string) {
		must(t, client.BeginTransaction())
		for _, partition := range []int32{2, 0} {
			must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "a", Partition: partition, Value: []byte(value)}).FirstErr())
		}
	}
	begin("first")
	must(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	begin("second")
	must(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	begin("aborted")
	must(t, client.EndTransaction(t.Context(), kgo.TryAbort))
	begin("open")

	records, err := b.Committed(t.Context(), []string{"empty", "a"})
	must(t, err)
	var got []string
	for _, r := range records {
		got = append(got, fmt.Sprintf("%d %s", r.Partition, r.Value))
	}
	if want := []string{"0 first", "0 second", "2 first", "2 second"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWriterReportsARefusedRecord(t *testing.T) {
	w, err := start(t, Topic{Name: "a", Partitions: 1, Large: true}).NewWriter(t.Context())
	must(t, err)
	defer w.Close()
	w.Write(&kgo.Record{Topic: "a", Value: make([]byte, largeBytes+1)})
	if err := w.Flush(); !errors.Is(err, kerr.MessageTooLarge) {
		t.Errorf("got %v", err)
	}
}

func FuzzParseTopic(f *testing.F) {
	for _, text := range []string{"views:4", "views", ":1", "a:0", "a:1:2"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		topic, err := ParseTopic(text)
		if err != nil {
			return
		}
		if back, err := ParseTopic(fmt.Sprintf("%s:%d", topic.Name, topic.Partitions)); err != nil || !reflect.DeepEqual(back, topic) || topic.Partitions < 1 {
			t.Errorf("%+v came back as %+v, %v", topic, back, err)
		}
	})
}
