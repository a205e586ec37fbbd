//go:build integration

package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/integration/internal/webshop"
	"github.com/weirstream/weir/internal/harness"
)

// The sinks are compared after every round, since a truncate would wipe out the rows that an earlier round got wrong.
func TestSinksEqualPostgreSQL(t *testing.T) {
	t.Parallel()
	t.Log("WEIR_TEST_SEED is", seed)
	j := newJob(t, "", webshop.Topics...)
	useWebshop(j)
	db, err := webshop.Start(j.ctx)
	j.must(err)
	t.Cleanup(func() { j.must(db.Stop()) })
	sql := webshop.NewGenerator(seed)
	_, err = db.Run(j.ctx, sql.Inserts())
	j.must(err)
	j.must(db.Capture(cluster.Brokers, j.name))

	random := rand.New(rand.NewPCG(seed, 1))
	instances := []harness.Weir{j.instance("a"), j.instance("b")}
	// This build checks the invariants.
	instances[0].Binary, instances[1].Binary = ordersBinary, ordersBinary
	running := []*harness.Process{j.start(instances[0]), j.start(instances[1])}
	awaitAnswers(j, db, running...)

	for _, round := range []struct {
		midway   string
		victims  []int
		loseDisk bool
	}{
		{victims: []int{0}},
		{midway: "truncate orders;" + sql.Inserts(), victims: []int{1}, loseDisk: true},
		{midway: "truncate customers;" + sql.Inserts(), victims: []int{0, 1}},
		{midway: "begin; truncate orders, customers;" + sql.Inserts() + "commit;", victims: []int{0}, loseDisk: true},
	} {
		// The pauses among these statements come to about two seconds.
		statements := sql.Changes(250) + round.midway + sql.Changes(250)
		var changing errgroup.Group
		changing.Go(func() error {
			_, err := db.Run(j.ctx, statements)
			return err
		})
		time.Sleep(500*time.Millisecond + time.Duration(random.Int64N(int64(time.Second))))
		t.Logf("%s: killing %v", time.Now().Format(time.TimeOnly), round.victims)
		for _, v := range round.victims {
			j.kill(running[v])
		}
		for _, v := range round.victims {
			if round.loseDisk {
				j.must(os.RemoveAll(instances[v].StateDir()))
			}
			running[v] = j.start(instances[v])
		}
		j.must(changing.Wait())
		awaitAnswers(j, db, running...)
	}

	// Nothing that was still on its way may change the answers.
	j.terminate(running[0])
	j.terminate(running[1])
	j.awaitSuccess(j.start(instances[0], "--until-end"))
	for _, q := range webshop.Questions {
		want, err := db.Answer(j.ctx, q)
		j.must(err)
		got := webshop.Table{}
		for _, r := range j.read(q.Sink) {
			got.Apply(r.Key, r.Value)
		}
		if err := got.Compare(want); err != nil || len(want) == 0 {
			t.Errorf("%s, of which PostgreSQL has %d rows: %v", q.Sink, len(want), err)
		}
	}
	if letters := j.read(".dead-letters"); len(letters) > 0 {
		t.Errorf("%d dead letters, the first with the headers %s", len(letters), letters[0].Headers)
	}
	checkCaptured(j, ".public.orders", `"op":"r"`, `"op":"c"`, `"op":"u"`, `"op":"d"`, `"op":"t"`, "__debezium.oldkey")
	checkCaptured(j, ".public.customers", `"op":"t"`, "__debezium.oldkey", "__debezium_unavailable_value")
}

// useWebshop has the job run the example, under names of its own.
func useWebshop(j *job) {
	j.t.Helper()
	example, err := os.ReadFile("../configs/webshop/topology.yaml")
	j.must(err)
	j.topology = filepath.Join(j.dir, "topology.yaml")
	j.must(os.WriteFile(j.topology, bytes.ReplaceAll(example, []byte("webshop"), []byte(j.name)), 0o600))
}

// awaitAnswers waits until weir has read every change so far, and each sink equals PostgreSQL's answer.
func awaitAnswers(j *job, db *webshop.Database, running ...*harness.Process) {
	j.t.Helper()
	j.must(db.AwaitCaptured(j.ctx))
	j.awaitInput(".public.orders", running...)
	j.awaitInput(".public.customers", running...)
	for _, q := range webshop.Questions {
		want, err := db.Answer(j.ctx, q)
		j.must(err)
		if err := awaitSink(j.ctx, j.name+q.Sink, want); err != nil {
			j.t.Fatal(err)
		}
	}
}

func awaitSink(ctx context.Context, topic string, want webshop.Table) error {
	got := webshop.Table{}
	reader, err := cluster.NewReader(topic, func(r *kgo.Record) { got.Apply(r.Key, r.Value) })
	if err != nil {
		return err
	}
	defer reader.Close()
	err = reader.ToEnd(ctx)
	if err == nil {
		err = reader.Until(ctx, func() bool { return got.Compare(want) == nil })
	}
	if err != nil {
		return fmt.Errorf("%s never came to equal PostgreSQL's answer: %w", topic, errors.Join(err, got.Compare(want)))
	}
	return nil
}

// checkCaptured makes sure that the test has covered what it means to: Debezium wrote to every partition, and each of
// these texts is in some value or in the name of some header.
func checkCaptured(j *job, topic string, texts ...string) {
	j.t.Helper()
	var all []byte
	used := map[int32]bool{}
	for _, r := range j.read(topic) {
		used[r.Partition] = true
		all = append(all, r.Value...)
		for _, h := range r.Headers {
			all = append(all, h.Key...)
		}
	}
	if len(used) != partitions {
		j.t.Errorf("%s has records in %d of its %d partitions", topic, len(used), partitions)
	}
	for _, text := range texts {
		if !bytes.Contains(all, []byte(text)) {
			j.t.Errorf("no record of %s has %s", topic, text)
		}
	}
}
