package processor_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/live"
)

// watched starts an instance that writes a board.
func (j *job) watched() (*instance, *live.Board) {
	in := j.start()
	return in, in.board
}

func (j *job) awaitShown(board *live.Board, what string, done func(*live.Snapshot) bool) (s *live.Snapshot) {
	j.Helper()
	j.await(what, func() bool {
		s = board.Snapshot()
		return done(s)
	})
	return s
}

func (j *job) wantFlow(s *live.Snapshot, want ...string) {
	j.Helper()
	var got []string
	for _, n := range s.Graph.Nodes {
		got = append(got, strings.ReplaceAll(fmt.Sprint(n.ID, " ", n.In, n.Out, n.Dead, n.Skipped), j.name, "NAME"))
	}
	if !slices.Equal(got, want) {
		j.Errorf("the nodes show %q, want %q", got, want)
	}
}

const sifting = `
sources: {in: {topic: NAME.in}}
steps:
  - {id: some, filter: n > 0}
  - {id: parts, explode: {part: list}}
sinks: [{topic: NAME.out, timestamp: at}]
`

func TestOnlyCommittedRecordsAreCounted(t *testing.T) {
	for _, pipeline := range []bool{false, true} {
		t.Run(fmt.Sprint("pipeline ", pipeline), func(t *testing.T) {
			j, fake := newFakeJob(t, 1, sifting)
			j.config.NoOptimize = pipeline
			var batch atomic.Bool // the meta topic's transaction has no offsets
			fake.ControlKey(int16(kmsg.TxnOffsetCommit), func(kmsg.Request) (kmsg.Response, error, bool) {
				batch.Store(true)
				return nil, nil, false
			})
			fake.ControlKey(int16(kmsg.EndTxn), func(request kmsg.Request) (kmsg.Response, error, bool) {
				response := request.ResponseKind().(*kmsg.EndTxnResponse)
				response.ErrorCode = kerr.ProducerFenced.Code
				return response, nil, batch.Load()
			})
			j.send(0, `{"n":0}`, "\xff"+strings.Repeat("x", 5000), `{"n":1,"list":[1,2,3],"at":5}`, `{"n":1,"list":[1],"at":-5}`)
			in, board := j.watched()
			j.awaitShown(board, "the input to be counted", func(s *live.Snapshot) bool { return s.Ready && s.Graph.Nodes[0].In >= 4 })
			in.stop()
			s := board.Snapshot()
			j.wantFlow(s, "in 4 3 map[decode:1] map[]", "some 3 2 map[] map[]", "parts 2 4 map[] map[]", "sink:NAME.out 4 3 map[encode:1] map[]")
			if stages := s.Graph.Segments[0].Stages; s.Totals.FailedTransactions != 1 || s.Live || s.Ready || pipeline != (len(stages) == 2) {
				t.Errorf("totals %+v, stages %v, live %v, ready %v", s.Totals, stages, s.Live, s.Ready)
			}
			if l := s.DeadLetters; len(l) != 2 || l[0].Offset != 1 || !l[0].Clipped || l[0].Value != "\uFFFD"+strings.Repeat("x", 511) || l[1].Reason != "encode" {
				t.Errorf("the dead letters are %+v", l)
			}
		})
	}
}

func TestSkippedRecordsAreNoDeadLetters(t *testing.T) {
	j := newJob(t, 1, "on_error: skip\n"+copying)
	j.send(0, "{", "{}")
	_, board := j.watched()
	s := j.awaitShown(board, "the input to be counted", func(s *live.Snapshot) bool { return s.Ready && s.Graph.Nodes[0].In == 2 })
	j.wantFlow(s, "in 2 1 map[] map[decode:1]", "sink:NAME.out 1 1 map[] map[]")
	if len(s.DeadLetters) > 0 {
		t.Errorf("the dead letters are %+v", s.DeadLetters)
	}
}

func TestNewInstanceIsReadyOnlyWithItsShare(t *testing.T) {
	j := newJob(t, 2, totals)
	for key := range 20 {
		j.send(int32(key%2), at(fmt.Sprint(key), 1))
	}
	j.drain()
	j.moveElsewhere()
	_, first := j.watched()
	ready := func(s *live.Snapshot) bool { return s.Ready }
	if s := j.awaitShown(first, "the first to be ready", ready); s.Totals.Restores != 2 || s.Totals.TasksGained != 4 || s.Group != nil {
		t.Errorf("the first has the totals %+v, and the group %v", s.Totals, s.Group)
	}
	j.moveElsewhere()
	_, second := j.watched()
	s := j.awaitShown(second, "the second to be ready", ready)
	running := slices.DeleteFunc(slices.Clone(s.Tasks), func(t live.Task) bool { return t.Role != live.RoleRunning })
	if len(running) != 2 {
		t.Errorf("it was ready with the tasks %+v", s.Tasks)
	}
	j.await("the first to show who owns what", func() bool {
		g := first.Status(t.Context()).Group
		return g != nil && len(g.Instances) == 2 && len(g.Tasks) == 4 &&
			slices.ContainsFunc(g.Tasks, func(t live.GroupTask) bool { return t.Task == running[0].Task && t.Owner == s.Instance })
	})
	if released := first.Snapshot().Totals.TasksReleased; released != 2 {
		t.Errorf("the first has released %d tasks", released)
	}
}
