package processor_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor"
)

const rekeying = `
sources: {in: {topic: NAME.in, table: true}}
steps: [{id: best, top: {n: 2, highest: v}}]
sinks: [{topic: NAME.out, key: 'name + ""'}]
`

func (j *job) sendRow(key, value string) {
	j.Helper()
	j.produce(j.client, &kgo.Record{Topic: j.topic("in"), Key: []byte(key), Value: []byte(value)})
}

func TestQueriesAndCountsOfAnUpdatingStream(t *testing.T) {
	j := &askable{job: newJob(t, 1, rekeying)}
	sink := "sink." + j.topic("out")
	j.sendRow("1", `{"name":"a","v":1}`)
	j.serve("one")
	j.awaitAnswer("one", sink, "a", `{"name":"a","v":1,"rank":1}`)
	j.sendRow("1", `{"name":"a","v":2}`)
	j.awaitAnswer("one", sink, "a", `{"name":"a","v":2,"rank":1}`)
	j.awaitAnswer("one", "best", "", `{"name":"a","v":2,"rank":1}`)
	j.awaitAnswer("one", sink, "b", "holds nothing")

	j.sendRow("2", `{"name":[],"v":0}`) // the sink's key fails
	board, _ := j.boards.Load("one")
	var written live.Node
	s := j.awaitShown(board.(*live.Board), "the dead letter and both updates", func(s *live.Snapshot) bool {
		written = s.Graph.Nodes[len(s.Graph.Nodes)-1]
		return len(s.DeadLetters) == 1 && written.In == 3
	})
	if written.Out != 2 || s.DeadLetters[0].Step != j.topic("out") {
		t.Errorf("the sink shows %+v, and the dead letter %+v", written, s.DeadLetters[0])
	}
	status, err := processor.Inspect(t.Context(), j.plan, j.config)
	j.must(err)
	for _, task := range []string{"in.rows/0", sink + "/0"} {
		if !slices.ContainsFunc(status.Tasks, func(s processor.TaskStatus) bool { return s.Task == task && s.Owner != "" }) {
			t.Errorf("no instance runs %s in %+v", task, status.Tasks)
		}
	}
	for _, e := range s.Graph.Edges {
		if !e.Updating {
			t.Errorf("%+v is not shown as updating", e)
		}
	}
}
