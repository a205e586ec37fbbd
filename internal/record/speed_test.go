package record

import (
	"testing"

	"github.com/cockroachdb/apd/v3"
)

// bid has the shape of a Nexmark bid.
const bid = `{"auction":1048213,"bidder":350177,"price":7349012,"channel":"channel-4821",` +
	`"url":"https://www.example.com/kqzt/mwab/item.htm?query=1&channel_id=77","dateTime":1700000012345,"extra":"tkwzqbnmhdrplsvcxjfgyeauiotk"}`

type hotPath struct {
	name string
	run  func()
}

func hotPaths(t testing.TB) []hotPath {
	var fields Fields
	auction, price, at, added := fields.Named("auction"), fields.Named("price"), fields.Named("dateTime"), fields.Named("euros")
	arena, scanner := new(Arena), NewScanner([]*Field{auction, price, at})
	r, built := New(&fields, &Meta{Arena: arena}), New(&fields, &Meta{Arena: arena})
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(scanner.Scan(bid, r))
	var out []byte
	var d apd.Decimal
	set := func(f *Field) func() {
		return func() {
			r.Set(f, OfInt(12345))
			out = r.AppendJSON(out[:0])
			r.Undo(0)
		}
	}
	nested, same := parse(t, `{"b":[1.0,1e30,"\u00e9"],"a":null}`), parse(t, `{"a":null,"b":[1,1e30,"é"]}`)
	r.Origin, r.Topic, r.Headers = "bids", "bids", []Header{{"trace", []byte("1")}}
	reads := []*Field{auction, price, at}
	unpacker, packed := NewUnpacker(&fields, reads), r.Pack(nil)
	marked := listOf(OfDecimal("19.990"), OfDecimal("0.10000000000000000001"))
	return []hotPath{
		{"pack", func() { out = r.Pack(out[:0]) }},
		{"pack-edited", func() { r.Set(added, OfDecimal("1.50")); out = r.Pack(out[:0]); r.Undo(0) }},
		{"pack-only", func() { out = r.PackOnly(out[:0], reads) }},
		{"unpack", func() { _, err := unpacker.Unpack(packed); check(err) }},
		{"marked-json", func() { out = marked.AppendJSON(out[:0]) }},
		{"marked-key", func() { out = AppendKey(out[:0], marked, arena) }},
		{"scan", func() { check(scanner.Scan(bid, r)) }},
		{"parse", func() { _, err := ParseJSON(bid, arena); check(err) }},
		{"set-new", set(added)},
		{"set-in-place", set(price)},
		{"select", func() {
			for _, f := range []*Field{auction, price, at} {
				built.Set(f, r.Columns[f.Column])
			}
			out = built.AppendJSON(out[:0])
			built.Undo(0)
		}},
		{"member", func() { arena.Reset(); nested.Member("b", arena).Index(2, arena) }},
		{"short-float", func() { out = OfFloat(1234.56).AppendJSON(out[:0]) }},
		{"long-float", func() { out = OfFloat(1234.5600000000002).AppendJSON(out[:0]) }},
		{"int-key", func() { out = AppendKey(out[:0], r.Columns[auction.Column], arena) }},
		{"decimal-key", func() { out = AppendKey(out[:0], OfDecimal("19.990"), arena) }},
		{"sort-key", func() { out = AppendSortKey(out[:0], OfInt(1<<60+1)) }},
		{"deep-equal", func() { Equal(nested, same, arena) }},
		{"decimal-compare", func() { _, err := Compare(OfDecimal("19.990"), OfInt(20)); check(err) }},
		{"as-decimal", func() { check(OfFloat(19.99).AsDecimal(&d)) }},
		{"stored", func() { out = AppendValue(out[:0], nested); _, _, err := ReadValue(out); check(err) }},
		{"iso-time", func() { _, err := ParseTime("2024-02-29T09:00:00.123+02:00"); check(err) }},
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	for _, p := range hotPaths(t) {
		if n := testing.AllocsPerRun(20, p.run); n > 0 {
			t.Errorf("%s allocates %v times", p.name, n)
		}
	}
}

func BenchmarkHotPaths(b *testing.B) {
	for _, p := range hotPaths(b) {
		b.Run(p.name, func(b *testing.B) {
			for b.Loop() {
				p.run()
			}
		})
	}
}
