// Package steptest runs one step of a topology for that step's tests: its sender joined to its receiver, on a real
// shard. Only tests import it, so it may import topology and statestore.
package steptest

import (
	"encoding/binary"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/statestore"
	"github.com/weirstream/weir/topology"
)

// Harness is the first step of a topology, running.
type Harness struct {
	testing.TB
	*State
	Node *graph.Node
	// Receiver is nil for a stateless step. Key and Row are the last that it was sent.
	Receiver step.Receiver
	Key, Row []byte

	// Carried is the watermark that records carry, and SenderFloor the sender's floor. Both start as record.NoTime.
	Carried, SenderFloor int64
	// TypedKeys is that of step.Env, from the next Restart on.
	TypedKeys bool
	// Globals answers Env.Global.
	Globals map[string]step.Global
	// Format turns a result into an entry of Out. It starts as the record's JSON, and "gone" for a tombstone.
	Format func(*record.Record) string
	// Out has the results, and failures as "reason: error", since the last EndBatch.
	Out            []string
	Warnings       []string
	HeuristicCheck HeuristicCheck
	Skipped        int

	graph   *graph.Graph
	inputs  map[string]func(int64, *record.Message)
	senders []step.Sender
	offset  int64
}

// File returns a topology of some steps, in YAML's flow style, with the source "in" and any further ones.
func File(steps string, sources ...string) []byte {
	return []byte("{name: job, sources: {" + strings.Join(append([]string{"in: {}"}, sources...), ", ") +
		"}, sinks: [{topic: out}], steps: [" + steps + "]}")
}

// WantOneError checks that a file is refused with a single message, which holds want.
func WantOneError(t testing.TB, file []byte, want string) {
	t.Helper()
	if _, err := topology.Parse("job.yaml", file); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("%s: got %v, want one error with %q", file, err, want)
	}
}

// New runs the first step of File(steps, sources...).
func New(t testing.TB, steps string, sources ...string) *Harness {
	t.Helper()
	plan, err := topology.Parse("job.yaml", File(steps, sources...))
	if err != nil {
		t.Fatal(err)
	}
	return Of(t, plan)
}

// Of runs the first step of a plan.
func Of(t testing.TB, plan *topology.Plan) *Harness {
	r := &Harness{TB: t, Carried: record.NoTime, SenderFloor: record.NoTime, Format: formatResult}
	db, err := statestore.Open("", 64<<20, slog.New(slog.DiscardHandler))
	r.must(err)
	shard, err := db.Shard(statestore.ID{Step: "step"})
	r.must(err)
	t.Cleanup(func() {
		shard.Close()
		r.must(db.Close())
	})
	r.State = &State{shard: shard, watermark: record.NoTime}
	r.Restart(plan)
	return r
}

func formatResult(r *record.Record) string {
	if r.Tombstone {
		return "gone"
	}
	return string(r.AppendJSON(nil))
}

// Restart builds new operators on the same state, from another plan or, given nil, from the same.
func (r *Harness) Restart(plan *topology.Plan) {
	if plan != nil {
		r.graph = graph.Sealed(*plan).Open()
	}
	r.Node = r.graph.Nodes[0]
	r.senders = nil
	r.inputs = map[string]func(int64, *record.Message){}
	env := r.env(r.Node.ID, func(result *record.Record) { r.Out = append(r.Out, r.Format(result)) })
	var from, with step.Emit
	if keyed, ok := r.Node.Step.(step.Keyed); ok {
		r.Receiver, r.senders = keyed.Receiver(env, r.State), []step.Sender{keyed.Sender(env, r)}
		env.With = true
		if r.Node.Traits.With != nil {
			r.senders = append(r.senders, keyed.Sender(env, r))
		}
		from = r.senders[0].Record
		with = r.senders[len(r.senders)-1].Record
	} else {
		from = r.Node.Step.(step.Stateless).Build(env)
	}
	for _, source := range r.graph.Sources {
		r.inputs[source.Name] = r.input(source, from, with)
	}
}

func (r *Harness) env(id string, output step.Emit) step.Env {
	return step.Env{
		ID: id, Fields: r.graph.Fields, Reads: r.Node.Reads, Outputs: []step.Emit{output}, Inner: r.env, TypedKeys: r.TypedKeys,
		Fail: func(_ *record.Record, reason step.Reason, err error) {
			r.Out = append(r.Out, string(reason)+": "+err.Error())
		},
		Skip:           func() { r.Skipped++ },
		Warn:           func(message string, _ ...any) { r.Warnings = append(r.Warnings, message) },
		HeuristicCheck: func(string) step.HeuristicCheck { return &r.HeuristicCheck },
		TurnOver:       func() bool { return false },
		Took:           func(time.Duration) {},
		Global:         func(name string) step.Global { return r.Globals[name] },
	}
}

func (r *Harness) input(source *graph.Source, from, with step.Emit) func(int64, *record.Message) {
	reader := format.NewReader(format.Incoming{Values: source.Values, Keys: format.Input{Codec: format.Text}}, source.Reads, nil)
	in := record.New(r.graph.Fields, &record.Meta{Topic: source.Topic, Origin: source.Name, Arena: &record.Arena{}})
	return func(time int64, m *record.Message) {
		in.Arena.Reset()
		in.Time = time
		in.Watermark = r.Carried
		in.Offset = r.offset
		in.RawKey = m.Key
		in.Headers = m.Headers
		r.offset++
		r.must(reader.Read(m, in))
		for _, edge := range source.Readers {
			if edge.With {
				with(in)
			} else {
				from(in)
			}
		}
	}
}

// Add gives the source "in" a record.
func (r *Harness) Add(time int64, value string) { r.AddTo("in", time, value) }

// AddTo gives a source a record, and overwrites its bytes afterwards as the next fetch would.
func (r *Harness) AddTo(source string, time int64, value string) {
	m := &record.Message{Value: append([]byte{}, value...)}
	r.AddMessage(source, time, m)
	clear(m.Value)
}

// AddMessage gives a source a record with a key or headers, or a tombstone.
func (r *Harness) AddMessage(source string, time int64, m *record.Message) { r.inputs[source](time, m) }

// Floor implements step.Shuffle.
func (r *Harness) Floor() int64 { return r.SenderFloor }

// Send implements step.Shuffle.
func (r *Harness) Send(key, row []byte) { r.must(r.receive(key, row)) }

// SendTraced implements step.Shuffle.
func (r *Harness) SendTraced(key, row []byte, _ *record.Record) {
	if err := r.receive(key, row); err != nil {
		r.Out = append(r.Out, string(step.Late)+": "+err.Error())
	}
}

func (r *Harness) receive(key, row []byte) error {
	r.Key = append(binary.BigEndian.AppendUint16(nil, 0), key...)
	r.Row = slices.Clone(row)
	key = slices.Clone(r.Key)
	row = slices.Clone(row)
	defer clear(key)
	defer clear(row)
	return r.call(func() error { return r.Receiver.Receive(key, row) })
}

// Advance raises the watermark, and fires nothing.
func (r *Harness) Advance(watermark int64) { r.watermark = max(r.watermark, watermark) }

// Fire fires the first timer, if it is due.
func (r *Harness) Fire() bool { return r.fire(false) }

func (r *Harness) fire(closing bool) bool {
	deadline, key, ok := r.shard.NextTimer()
	if !ok || deadline > r.watermark && !closing {
		return false
	}
	r.closing = r.closing || deadline > r.watermark
	r.watermark = max(r.watermark, deadline)
	r.value = r.shard.TakeTimer()
	r.must(r.call(func() error { return r.Receiver.Fire(deadline, key) }))
	return true
}

// EndBatch raises the watermark, fires what is due, and returns what has come out since it was last called.
func (r *Harness) EndBatch(watermark int64) string { return r.end(watermark, false) }

// Close is EndBatch at the end of a run that closes every window.
func (r *Harness) Close() string { return r.end(r.watermark, r.Node.Traits.Windowed) }

func (r *Harness) end(watermark int64, closing bool) string {
	for _, sender := range r.senders {
		sender.Flush()
	}
	r.Advance(watermark)
	if r.Receiver != nil {
		for r.fire(closing) {
			continue
		}
		if ender, ok := r.Receiver.(step.EpochEnder); ok {
			_, err := ender.EndEpoch()
			r.must(err)
		}
		r.must(r.Receiver.Flush())
	}
	r.closing = false
	r.shard.Changes(func(_, _ []byte) {})
	r.must(r.shard.Flush(statestore.Checkpoint{}))
	out := strings.Join(r.Out, " ")
	r.Out = nil
	return out
}

// Want checks what EndBatch returns.
func (r *Harness) Want(watermark int64, want string) {
	r.Helper()
	if got := r.EndBatch(watermark); got != want {
		r.Errorf("at %d:\n got %s\nwant %s", watermark, got, want)
	}
}

// WantNothingKept checks that no entry or timer is left.
func (r *Harness) WantNothingKept() {
	r.Helper()
	if _, _, timer := r.shard.NextTimer(); timer || r.Entries() > 0 {
		r.Errorf("%d entries are left, and a timer: %v", r.Entries(), timer)
	}
}

func (r *Harness) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}
