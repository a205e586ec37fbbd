package reshard

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
)

const goldenItems = "e\x03\x00\x01k\x01v" + "t\x03\x00\x01k\x05" + "E\x03\x00\x01k" + "T\x03\x00\x01k\x05" + "v\x03\x00\x01k\x05\x01v"

var (
	growth = Move{Epoch: 7, From: 2, To: 3}
	golden = []struct {
		Message
		bytes string
	}{
		{
			Message{Kind: Barrier, Move: growth, Segment: "in", Tasks: []int32{0, 1}},
			"\x48" + `{"kind":"marker","epoch":7,"from":2,"to":3,"segment":"in","tasks":[0,1]}`,
		},
		{
			Message{Kind: Proposal, Move: growth, Shard: 1, Watermarks: &Watermarks{Passed: -1, Stores: map[string]int64{"s": 9}}},
			"\x59" + `{"kind":"stand","epoch":7,"from":2,"to":3,"shard":1,"cut":{"passed":-1,"stores":{"s":9}}}`,
		},
		{
			Message{Kind: StateChunk, Move: growth, Store: "s", Items: []byte(goldenItems)},
			"\x36" + `{"kind":"piece","epoch":7,"from":2,"to":3,"store":"s"}` + goldenItems,
		},
		{
			Message{Kind: Agreed, Move: growth, Watermarks: &Watermarks{Passed: -1, Stores: map[string]int64{"s": 9}}},
			"\x50" + `{"kind":"agreed","epoch":7,"from":2,"to":3,"cut":{"passed":-1,"stores":{"s":9}}}`,
		},
		{
			Message{Kind: StateChanges, Move: growth, Store: "s", Items: []byte(goldenItems)},
			"\x38" + `{"kind":"changes","epoch":7,"from":2,"to":3,"store":"s"}` + goldenItems,
		},
		{Message{Kind: StateChunk, Move: growth, Last: true}, "\x36" + `{"kind":"piece","epoch":7,"from":2,"to":3,"last":true}`},
		{
			Message{Kind: Ack, Move: growth, Shard: 2, Last: true, Bytes: 13},
			"\x49" + `{"kind":"ack","epoch":7,"from":2,"to":3,"shard":2,"last":true,"bytes":13}`,
		},
	}
)

func TestMessagesKeepTheirBytes(t *testing.T) {
	for _, g := range golden {
		if got := g.Append(nil); string(got) != g.bytes {
			t.Errorf("wrote %q, want %q", got, g.bytes)
		}
		got, err := Read([]byte(g.bytes))
		if len(got.Items) == 0 {
			got.Items = nil
		}
		if err != nil || !reflect.DeepEqual(got, g.Message) {
			t.Errorf("%q reads as %+v, %v", g.bytes, got, err)
		}
	}
}

func TestItemsKeepTheirBytes(t *testing.T) {
	want := []Item{{Key: []byte("\x00\x01k"), Value: []byte("v")}, {Key: []byte("\x00\x01k"), Value: []byte{}, Timer: true, Deadline: -3}}
	want = append(want, Item{Key: want[0].Key}, Item{Key: want[0].Key, Timer: true, Deadline: -3}, Item{want[0].Key, []byte("v"), true, -3})
	var encoded []byte
	for _, item := range want {
		encoded = item.Append(encoded)
	}
	if string(encoded) != goldenItems {
		t.Errorf("wrote %q, want %q", encoded, goldenItems)
	}
	var got []Item
	if err := ReadItems([]byte(goldenItems), func(i Item) { got = append(got, i) }); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v, %v", got, err)
	}
}

func TestAnItemNeedsASlot(t *testing.T) {
	for _, key := range []string{"k", "\x40\x00k"} {
		if ReadItems(Item{Key: []byte(key), Timer: true}.Append(nil), func(Item) { t.Errorf("%q is visited", key) }) == nil {
			t.Errorf("%q is accepted", key)
		}
	}
}

func TestAStoredShardKeepsItsBytes(t *testing.T) {
	const want = `{"number":0,"epoch":0,"shards":2,"moving":{"epoch":7,"from":2,"to":3,"marked":{"in":[0,1]},"stands":[1],"stood":false,` +
		`"cut":{"passed":-1,"stores":{"s":9}},"agreed":false,"out":[{"shard":2,"sent":0,"acked":0,"done":false}],"in":null,"emptied":false}}`
	s := Shard{Shards: 2}
	for _, g := range golden[:2] {
		if err := s.Hear(g.Message); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := json.Marshal(s); err != nil || string(got) != want {
		t.Errorf("stored %s, %v", got, err)
	}
}

func TestSlotsAndLeavingAgree(t *testing.T) {
	for _, m := range []Move{growth, {From: 16, To: 6}} {
		_, loses := m.Leaving()
		for shard := range m.From {
			slots := m.Slots(shard)
			stays := func(slot uint16) bool { from, to := m.Ends(slot); return from != shard || to == shard }
			if len(slots) != loses[shard] || slices.ContainsFunc(slots, stays) || (len(slots) > 0) != (m.To > m.From || shard >= m.To) {
				t.Errorf("in %+v, shard %d lists %d slots and loses %d", m, shard, len(slots), loses[shard])
			}
		}
	}
}

// FuzzRead gives what Read accepts to a giver, a taker and an idle shard, and then drives each as a task would.
func FuzzRead(f *testing.F) {
	for _, g := range golden {
		f.Add([]byte(g.bytes), []byte(golden[1].bytes))
	}
	f.Add(Message{Kind: Proposal, Move: growth, Watermarks: &Watermarks{}}.Append(nil), []byte(golden[1].bytes))
	var shards [][]byte
	for i, s := range []Shard{{Shards: 2}, {Number: 2, Shards: 2}, {Number: 1, Shards: 2}} {
		if i < 2 {
			s.Begin(growth)
		}
		stored, _ := json.Marshal(s)
		shards = append(shards, stored)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, stored := range shards {
			var s Shard
			if err := json.Unmarshal(stored, &s); err != nil {
				t.Fatal(err)
			}
			for _, encoded := range [][]byte{first, second} {
				m, err := Read(encoded)
				if err != nil {
					continue
				}
				if again, err := Read(m.Append(nil)); err != nil || !bytes.Equal(again.Append(nil), m.Append(nil)) {
					t.Fatalf("%+v reads back as %+v, %v", m, again, err)
				}
				if s.Hear(m) == nil {
					drive(t, &s)
				}
			}
		}
	})
}

func drive(t *testing.T, s *Shard) {
	for slot := range uint16(keys) {
		if _, wait, err := s.Admit(slot); s.Moving != nil && err == nil && !wait && !s.Holds(slot) {
			t.Fatalf("%+v admits slot %d without its state", s, slot)
		}
	}
	if mv := s.Moving; mv != nil {
		mv.Settle()
		mv.Scanned = true
		if mv.MaySendLast() {
			s.LastChunks()
		}
		mv.Release()
		s.EndBatch(Upstream{Epoch: mv.Epoch, Tasks: map[string]int32{"in": 2}}, Watermarks{})
	}
}

func FuzzReadItems(f *testing.F) {
	for _, seed := range []string{goldenItems, goldenItems[:9], "e\x01k\x00", "x\x02ab\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, items []byte) {
		var once, twice []byte
		_ = ReadItems(items, func(i Item) { // those before a broken one are sound
			once = i.Append(once)
			if len(i.Key) < 2 {
				t.Fatalf("%+v has no slot", i)
			}
		})
		if err := ReadItems(once, func(i Item) { twice = i.Append(twice) }); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%q reads back as %q, %v", once, twice, err)
		}
	})
}
