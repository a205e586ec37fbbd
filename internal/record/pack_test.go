package record

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func packFields() (*Fields, []*Field) {
	fields := new(Fields)
	return fields, []*Field{fields.Named("a"), fields.Named("b"), fields.Named(`"é"`), fields.Named("price")}
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomValue(rng *rand.Rand, depth int) Value {
	if depth > 0 && rng.IntN(3) == 0 {
		a, b := randomValue(rng, depth-1), randomValue(rng, depth-1)
		return oneOf(rng, listOf(), listOf(a, b), OfObject(`{ "a" : `+string(a.AppendTyped(nil))+` ,"z":`+string(b.AppendTyped(nil))+"}"))
	}
	return oneOf(rng, Value{}, OfBool(true), OfInt(rng.Int64()>>rng.IntN(64)), OfFloat(2), OfFloat(rng.NormFloat64()),
		OfDecimal("2"), OfDecimal("-19.990"), OfDecimal("1E+3"), OfText(""), OfText("\x01\"é"))
}

func randomRecord(t testing.TB, rng *rand.Rand, fields *Fields, all []*Field) *Record {
	number := func() int64 { return oneOf(rng, 0, -1, math.MinInt64, math.MaxInt64, rng.Int64()) }
	bytes := func() []byte { return oneOf(rng, nil, []byte{}, []byte("k"), []byte("\xff\x00")) }
	r := New(fields, &Meta{
		Key: oneOf(rng, OfText("k"), randomValue(rng, 2)), RawKey: bytes(), Group: randomValue(rng, 2),
		Time: number(), Nanos: oneOf[int32](rng, 0, 0, 1, 999_999), Watermark: number(), Partition: int32(number()), Offset: number(), Place: bytes(),
		Topic: oneOf(rng, "", "t"), Origin: oneOf(rng, "", "t", "s"), Result: rng.IntN(2) == 0, Arena: new(Arena),
	})
	for range rng.IntN(3) {
		r.Headers = append(r.Headers, Header{string(bytes()), bytes()})
	}
	if r.Tombstone = rng.IntN(10) == 0; r.Tombstone {
		return r
	}
	if r.Body = randomValue(rng, 3); rng.IntN(3) == 0 {
		if err := NewScanner(all).Scan(bid, r); err != nil {
			t.Fatal(err)
		}
	}
	for _, f := range all {
		r.Columns[f.Column] = r.Body.Member(f.Name, r.Arena)
	}
	for range rng.IntN(4) {
		if f := oneOf(rng, all...); rng.IntN(4) == 0 {
			r.Drop(f)
		} else {
			r.Set(f, randomValue(rng, 2))
		}
	}
	return r
}

func formatValue(v Value) string { return fmt.Sprintf("%s %q", v.kind, v.AppendTyped(nil)) }

func formatMeta(r *Record) string {
	s := fmt.Sprintln(formatValue(r.Key), r.RawKey == nil, string(r.RawKey), formatValue(r.Group), r.Time, r.Nanos, r.Watermark, r.Topic, r.Partition,
		r.Offset, r.Origin, string(r.Place), r.Result, r.Tombstone)
	for _, h := range r.Headers {
		s += fmt.Sprintln(h, h.Value == nil)
	}
	return s
}

func formatRecord(r *Record) string {
	s := formatMeta(r) + formatValue(r.Value()) + string(r.AppendJSON(nil))
	for _, v := range r.Columns {
		s += formatValue(v)
	}
	return s
}

func TestUnpackGivesWhatWasPacked(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	fields, all := packFields()
	u := NewUnpacker(fields, all)
	for range 3000 {
		r := randomRecord(t, rng, fields, all)
		packed := r.Pack([]byte("x"))[1:]
		for n := range packed {
			if _, err := u.Unpack(packed[:n]); err == nil {
				t.Fatalf("%q was accepted", packed[:n])
			}
		}
		got, err := u.Unpack(packed)
		if err != nil || formatRecord(got) != formatRecord(r) {
			t.Fatalf("%s\ncomes back from %q as %+v, %v", formatRecord(r), packed, got, err)
		}
		added := randomValue(rng, 1)
		r.Set(all[1], added)
		if got.Set(all[1], added); formatRecord(got) != formatRecord(r) {
			t.Fatalf("edited, it is\n%s\nnot\n%s", formatRecord(got), formatRecord(r))
		}
		oracle(t, string(got.AppendJSON(nil)))

		keep, want := all[:rng.IntN(len(all)+1)], New(fields, r.Meta)
		want.Body, want.Tombstone = OfObject("{}"), r.Tombstone
		for _, f := range keep {
			if v := r.Columns[f.Column]; !v.IsNull() && !r.Tombstone {
				want.Set(f, v)
			}
		}
		if size, bound := len(r.PackOnly(nil, keep)), r.PackOnlyBound(keep); size > bound {
			t.Fatalf("%s\npacks to %d bytes, past its bound of %d", formatRecord(want), size, bound)
		}
		if got, err = u.Unpack(r.PackOnly(nil, keep)); err != nil || formatRecord(got) != formatRecord(want) {
			t.Fatalf("%s\ncomes back from PackOnly as %+v, %v", formatRecord(want), got, err)
		}
	}
}

func TestPackedBytesNeverChange(t *testing.T) {
	fields, all := packFields()
	r := New(fields, &Meta{
		Key: OfInt(7), RawKey: []byte("7"), Group: OfBool(true), Headers: []Header{{"h", nil}}, Time: 5, Watermark: 3,
		Topic: "t", Partition: 1, Offset: 2, Origin: "s", Place: []byte{9},
	})
	r.Set(all[0], OfDecimal("1.50"))
	const want = "\x7c\x0a\x04\x02s\x02t\x02\x04\x02\x09\x027\x02\x0e\x11\x02\x02h\x01\x07{\"a\":1.50\x01}"
	if got, only := r.Pack(nil), r.PackOnly(nil, all); string(got) != want || string(only) != want {
		t.Errorf("got %q and %q, want %q", got, only, want)
	}
	r.Nanos = 3
	if got, want := string(r.Pack(nil)), "\xfc\x01\x0a\x06"+want[2:]; got != want {
		t.Errorf("with nanoseconds, got %q, want %q", got, want)
	}
}

func TestAPackedRecordMayBeDeeperThanInput(t *testing.T) {
	fields, all := packFields()
	r, deep := New(fields, new(Meta)), strings.Repeat("[", 2*MaxDepth)+strings.Repeat("]", 2*MaxDepth)
	r.Set(all[0], OfList(deep))
	if got, err := NewUnpacker(fields, all).Unpack(r.Pack(nil)); err != nil || got.Columns[0].text != deep {
		t.Errorf("got %v", err)
	}
}

func TestUnpackLeavesTheCallersMemoryAlone(t *testing.T) {
	fields, all := packFields()
	u, packed := NewUnpacker(fields, all), New(fields, &Meta{Place: []byte("new"), Headers: []Header{{Name: "new"}}}).Pack(nil)
	mine := Meta{Place: []byte("old"), Headers: []Header{{Name: "old"}}}
	for range 2 {
		r, err := u.Unpack(packed)
		if err != nil || string(mine.Place) != "old" || mine.Headers[0].Name != "old" {
			t.Fatalf("got %+v, %v", mine, err)
		}
		*r.Meta = mine
	}
}

func FuzzUnpack(f *testing.F) {
	rng := rand.New(rand.NewPCG(5, 6))
	fields, all := packFields()
	for range 40 {
		f.Add(randomRecord(f, rng, fields, all).Pack(nil))
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		r, err := NewUnpacker(fields, all).Unpack(packed)
		if err != nil {
			return
		}
		if again, err := NewUnpacker(fields, all).Unpack(r.Pack(nil)); err != nil || formatRecord(again) != formatRecord(r) {
			t.Fatalf("%s\ncomes back as %+v, %v", formatRecord(r), again, err)
		}
		r.Set(all[0], OfDecimal("1"))
		AppendSortKey(nil, r.Value())
		oracle(t, string(r.AppendJSON(nil)))
	})
}
