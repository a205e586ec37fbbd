package upsert

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// memory is a step.State without timers, which counts its calls.
type memory struct {
	step.State
	entries map[string][]byte
	calls   int
}

func (m *memory) Get(key []byte) []byte {
	m.calls++
	return m.entries[string(key)]
}

func (m *memory) Put(key, value []byte) {
	m.calls++
	m.entries[string(key)] = append([]byte{}, value...)
}

func (m *memory) Delete(key []byte) {
	m.calls++
	delete(m.entries, string(key))
}

func (m *memory) Scan(prefix, from []byte, visit func(key, value []byte) bool) {
	m.calls++
	for _, key := range slices.Sorted(maps.Keys(m.entries)) {
		if strings.HasPrefix(key, string(prefix)) && key >= string(prefix)+string(from) && !visit([]byte(key), m.entries[key]) {
			return
		}
	}
}

// revision is a row as one of several shards made it.
type revision struct {
	key, value string
	time       int64
	shard      int
}

// topic runs the step for unique keys, and keeps what its sink would hold.
type topic struct {
	step.Shuffle
	t        testing.TB
	env      step.Env
	state    *memory
	sender   step.Sender
	receiver step.Receiver
	values   map[string]string
	written  int
}

func newTopic(t testing.TB) *topic {
	tp := &topic{t: t, state: &memory{entries: map[string][]byte{}}, values: map[string]string{}}
	tp.env = step.Env{Fields: &record.Fields{}, Outputs: []step.Emit{tp.write}, TurnOver: func() bool { return false }}
	tp.sender = NewUnique().(step.Keyed).Sender(tp.env, tp)
	tp.restart()
	return tp
}

func (tp *topic) restart() { tp.receiver = NewUnique().(step.Keyed).Receiver(tp.env, tp.state) }

func (tp *topic) must(err error) {
	if err != nil {
		tp.t.Fatal(err)
	}
}

func (tp *topic) Send(key, row []byte) {
	tp.must(tp.receiver.Receive(append([]byte{0, 0}, key...), row))
}

func (tp *topic) write(r *record.Record) {
	delete(tp.values, string(r.RawKey))
	if !r.Change.Retract {
		tp.values[string(r.RawKey)] = string(r.AppendJSON(nil))
	}
	if !r.Change.Replaces {
		tp.written++
	}
}

func (tp *topic) give(v revision, retract bool) {
	meta := &record.Meta{Arena: &record.Arena{}, Key: record.OfText(v.key), RawKey: []byte(v.key), Time: v.time}
	meta.Change = record.Change{Number: 1, Retract: retract}
	r := record.New(tp.env.Fields, meta)
	r.Body = record.OfObject(v.value)
	tp.sender.Record(r)
}

func (tp *topic) endEpoch() {
	_, err := tp.receiver.(step.EpochEnder).EndEpoch()
	tp.must(err)
}

func TestUniqueKeysGetTheNetOfShardsThatInterleave(t *testing.T) {
	type weighted struct {
		revision
		retract bool
	}
	const keys = 3
	random := rand.New(rand.NewPCG(1, 2))
	values := []string{`{"v":1}`, `{"v":2}`, `{"v":3}`, `{"v":"` + strings.Repeat("x", maxNetBytes) + `"}`}
	tp := newTopic(t)
	live := map[string]revision{}
	for epoch := range 200 {
		var shards [3][]weighted
		for range random.IntN(12) {
			v := revision{fmt.Sprint(random.IntN(keys)), values[random.IntN(10)/3], random.Int64N(2), random.IntN(len(shards))}
			if old, ok := live[v.key]; ok {
				shards[old.shard] = append(shards[old.shard], weighted{old, true})
			}
			delete(live, v.key)
			if random.IntN(4) > 0 {
				shards[v.shard] = append(shards[v.shard], weighted{v, false})
				live[v.key] = v
			}
		}
		for len(shards[0])+len(shards[1])+len(shards[2]) > 0 {
			if queue := &shards[random.IntN(len(shards))]; len(*queue) > 0 {
				tp.give((*queue)[0].revision, (*queue)[0].retract)
				*queue = (*queue)[1:]
			}
			if random.IntN(8) == 0 {
				tp.must(tp.receiver.Flush())
				if random.IntN(2) == 0 {
					tp.restart()
				}
			}
		}
		want := map[string]string{}
		changed := 0
		for key, v := range live {
			want[key] = v.value
		}
		for key := range keys {
			if want[fmt.Sprint(key)] != tp.values[fmt.Sprint(key)] {
				changed++
			}
		}
		tp.written = 0
		tp.endEpoch()
		if !maps.Equal(tp.values, want) || tp.written != changed || len(tp.state.entries) != len(want) {
			t.Fatalf("epoch %d: %d of %d keys written, %d entries\n got %.20v\nwant %.20v", epoch, tp.written, changed, len(tp.state.entries), tp.values, want)
		}
	}
}

func TestAnUpdateOfAUniqueKeyLeavesStateAlone(t *testing.T) {
	tp := newTopic(t)
	first := revision{key: "a", value: `{"v":1}`}
	tp.give(first, false)
	tp.endEpoch()
	tp.state.calls = 0
	tp.give(revision{key: "a", value: `{"v":2}`}, false)
	tp.give(first, true)
	tp.endEpoch()
	if tp.state.calls > 0 || tp.values["a"] != `{"v":2}` {
		t.Errorf("%d calls, and the topic has %v", tp.state.calls, tp.values)
	}
}

func TestKeysThatABatchHasSavedCostOtherKeysNoRead(t *testing.T) {
	tp := newTopic(t)
	tp.give(revision{key: "a", value: `{}`}, false)
	tp.must(tp.receiver.Flush())
	tp.state.calls = 0
	tp.give(revision{key: "b", value: `{}`}, false)
	if tp.state.calls > 0 {
		t.Errorf("%d calls", tp.state.calls)
	}
}

func FuzzUniqueDamage(f *testing.F) {
	id := make([]byte, 2*digestBytes)
	f.Add(row{id: id}.append(nil), (&net{added: row{id: id}, others: 1}).append(nil))
	f.Fuzz(func(t *testing.T, data, note []byte) {
		rc := newTopic(t).receiver.(*uniqueReceiver)
		key := []byte{0, 0, 1, 'a'}
		rc.changed.Add(key, note)
		if err := rc.Receive(key, data); err == nil && len(data) < 3 {
			t.Errorf("the row %q is taken", data)
		}
		if done, err := rc.EndEpoch(); done && err != nil {
			t.Errorf("it is done despite %v", err)
		}
	})
}
