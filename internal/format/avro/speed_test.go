package avro

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

func newRecord(names ...string) (*record.Record, []*record.Field) {
	var fields record.Fields
	var reads []*record.Field
	for _, name := range names {
		reads = append(reads, fields.Named(name))
	}
	return record.New(&fields, &record.Meta{Arena: new(record.Arena)}), reads
}

func TestNothingIsAllocatedPerRecord(t *testing.T) {
	s := parse(t, recordOf("R", "a:"+wide, "b:'float'", "c:['null',"+logical("int", "date")+"]", "d:"+longs, "e:'bytes'",
		"f:"+logical("long", "timestamp-micros"), "g:"+money, "h:"+logical("long", "time-micros")))
	body := must(write(s, "{'a':-123456789012345678901234567890,'b':0.1,'c':'2024-01-31','d':[1,2],'e':'AA==','f':1.5,'g':0.05,'h':'09:30'}"))
	r, reads := newRecord(strings.Fields("a b c d e f g h")...)
	d := must(Resolve(s, nil, false)).NewDecoder(reads)
	e := s.NewEncoder()
	var out []byte
	allocations := testing.AllocsPerRun(200, func() {
		r.Arena.Reset()
		if err := d.Decode(body, r); err != nil {
			t.Fatal(err)
		}
		out = must(e.Append(out[:0], r.Value(), r.Arena))
	})
	if allocations > 0 && !raceDetector || string(out) != string(body) {
		t.Errorf("%v allocations for each record; wrote %x of %x", allocations, out, body)
	}
}

func BenchmarkBid(b *testing.B) {
	s := parse(b, recordOf("Bid", "auction:'long'", "bidder:'long'", "price:'long'", "channel:'string'", "url:'string'", "date_time:'long'", "extra:'string'"))
	json := quoted("{'auction':104321,'bidder':20456,'price':7312345,'channel':'channel-7568','url':'https://example.com/abc/defg/hij/item.htm?query=1'," +
		"'date_time':1700000000000,'extra':'" + strings.Repeat("x", 70) + "'}")
	body := must(write(s, json))
	out := []byte(nil)
	r, reads := newRecord("auction", "price")
	d := must(Resolve(s, nil, false)).NewDecoder(reads)
	e := s.NewEncoder()
	scanner := record.NewScanner(reads)
	for _, c := range []struct {
		name string
		run  func() error
	}{
		{"json", func() error { return scanner.Scan(json, r) }},
		{"decode", func() error { return d.Decode(body, r) }},
		{"render", func() error { err := d.Decode(body, r); out = r.AppendJSON(out[:0]); return err }},
		{"encode", func() (err error) { out, err = e.Append(out[:0], record.OfObject(json), nil); return err }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if err := c.run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
