package record

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// scratch stands for the buffers that a task reuses.
type scratch [][]byte

func (s *scratch) bytes(b []byte) []byte {
	*s = append(*s, bytes.Clone(b))
	return (*s)[len(*s)-1]
}

func (s *scratch) text(text string) string { return String(s.bytes([]byte(text))) }

func (s *scratch) value(v Value) Value {
	v.text = s.text(v.text)
	return v
}

// adopt moves all that r points to into the buffers.
func (s *scratch) adopt(r *Record) {
	r.Key, r.Group, r.Body = s.value(r.Key), s.value(r.Group), s.value(r.Body)
	r.RawKey, r.Place, r.Topic, r.Origin = s.bytes(r.RawKey), s.bytes(r.Place), s.text(r.Topic), s.text(r.Origin)
	for i, h := range r.Headers {
		r.Headers[i] = Header{s.text(h.Name), s.bytes(h.Value)}
	}
	for i, v := range r.Columns {
		r.Columns[i] = s.value(v)
	}
	for i, e := range r.edits {
		r.edits[i].was = s.value(e.was)
	}
}

func (s *scratch) spoil() {
	for _, b := range *s {
		for i := range b {
			b[i] = '#'
		}
	}
	*s = nil
}

func formatLive(r *Record, live []*Field) string {
	s := formatMeta(r) + formatValue(r.Value()) + string(r.AppendJSON(nil))
	for _, f := range live {
		s += formatValue(r.Columns[f.Column])
	}
	return s
}

// Records cross two cuts in chunks, with Frozens and Records reused as stages reuse them.
func TestThawGivesWhatWasFrozen(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	fields, all := packFields()
	var first, second, third Freezer
	var buffers scratch
	var chunk, next [8]Frozen
	middle, last := New(fields, &Meta{Arena: new(Arena)}), New(fields, &Meta{Arena: new(Arena)})
	for range 120 {
		live := slices.DeleteFunc(slices.Clone(all), func(*Field) bool { return rng.IntN(3) == 0 })
		var want [len(chunk)]string
		for i := range chunk {
			r := randomRecord(t, rng, fields, all)
			if rng.IntN(4) == 0 { // the body lies in a message that is lasting already
				var lasting Message
				first.Message(&Message{Value: buffers.bytes([]byte(bid))}, &lasting)
				first.Input(lasting.Value)
				r.Undo(0)
				buffers.adopt(r)
				if r.Tombstone = false; NewScanner(all).Scan(String(lasting.Value), r) != nil {
					t.Fatal("the bid is no JSON")
				}
				r.Set(oneOf(rng, all...), buffers.value(randomValue(rng, 2)))
			} else {
				buffers.adopt(r)
			}
			if !r.Tombstone && rng.IntN(3) == 0 {
				long := strings.Repeat(oneOf(rng, "x", "y"), oneOf(rng, longText-1, longText, slabBytes/4, slabBytes+1))
				r.Set(oneOf(rng, all...), OfText(buffers.text(long)))
			}
			want[i] = formatLive(r, live)
			first.Freeze(r, live, &chunk[i])
			buffers.spoil()
		}
		for i := range chunk {
			if second.Thaw(&chunk[i], live, middle); formatLive(middle, live) != want[i] {
				t.Fatalf("%.600s\nthaws as\n%.600s", want[i], formatLive(middle, live))
			}
			if !middle.Tombstone {
				middle.Set(oneOf(rng, all...), buffers.value(randomValue(rng, 2)))
			}
			want[i] = formatLive(middle, live)
			second.Freeze(middle, live, &next[i])
			buffers.spoil()
		}
		for i := range next {
			if third.Thaw(&next[i], live, last); formatLive(last, live) != want[i] {
				t.Fatalf("%.600s\nthaws behind a second cut as\n%.600s", want[i], formatLive(last, live))
			}
		}
	}
}

func TestAFrozenMessageKeepsNilAndEmptyApart(t *testing.T) {
	for _, b := range [][]byte{nil, {}, []byte("text")} {
		var buffers scratch
		var got Message
		new(Freezer).Message(&Message{Key: buffers.bytes(b), Value: buffers.bytes(b), Headers: []Header{{"h", buffers.bytes(b)}}}, &got)
		buffers.spoil()
		for _, copied := range [][]byte{got.Key, got.Value, got.Headers[0].Value} {
			if !bytes.Equal(copied, b) || (copied == nil) != (b == nil) {
				t.Errorf("%#v is copied as %#v", b, copied)
			}
		}
	}
}

func TestAThawedTombstoneHasNoFieldOfTheRecordBefore(t *testing.T) {
	var (
		fields  Fields
		freezer Freezer
		frozen  Frozen
	)
	id := fields.Named("id")
	from, to := New(&fields, &Meta{}), New(&fields, &Meta{})
	from.Set(id, OfInt(7))
	for _, want := range []Value{OfInt(7), {}} {
		freezer.Freeze(from, nil, &frozen)
		if freezer.Thaw(&frozen, nil, to); to.Columns[id.Column] != want {
			t.Errorf("the field is %v, want %v", to.Columns[id.Column], want)
		}
		from.Undo(0)
		from.Tombstone = true
	}
}
