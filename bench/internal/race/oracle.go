package race

import (
	"strconv"
	"strings"

	"github.com/weirstream/weir/bench/internal/digest"
)

// An oracle works out a query's results straight from the events, into the digest that it was made with. Events come
// in the order of their time. Either hook may be nil.
type oracle struct {
	add func(placedEvent)
	// silence is called where so much event time passes without an event that every window closes.
	silence func()
	// end is called after each run.
	end func()
}

// expect returns the digest of all results so far, at the end of each run.
func (q query) expect(in input) []digest.Digest {
	if in.source.isTables() {
		return q.expectTables(in)
	}
	var want digest.Digest
	var wants []digest.Digest
	o := q.newOracle(&want)
	events := newEventSource(in)
	for range in.runs {
		events.nextRun(o.add, o.silence)
		if o.end != nil {
			o.end()
		}
		wants = append(wants, want)
	}
	return wants
}

// basics is the four numbers of a bid. The fields of a row add up, so a sum can stand for them.
func (e placedEvent) basics() digest.Field {
	return digest.Int("auction", e.Bid.Auction) + digest.Int("bidder", e.Bid.Bidder) +
		digest.Int("price", e.Bid.Price) + digest.Int("date_time", e.Time)
}

func (e placedEvent) wholeBid() digest.Field {
	return e.basics() + digest.Text("channel", e.Bid.Channel) + digest.Text("url", e.Bid.URL) + digest.Text("extra", e.Extra)
}

func copyBids(want *digest.Digest) oracle {
	return oracle{add: func(e placedEvent) { want.Add(e.wholeBid()) }}
}

func convertPrices(want *digest.Digest) oracle {
	return oracle{add: func(e placedEvent) {
		want.Add(
			digest.Int("auction", e.Bid.Auction),
			digest.Int("bidder", e.Bid.Bidder),
			digest.Float("price", float64(e.Bid.Price)*0.908),
			digest.Int("date_time", e.Time),
			digest.Text("extra", e.Extra),
		)
	}}
}

func selectAuctions(want *digest.Digest) oracle {
	return oracle{add: func(e placedEvent) {
		if e.Bid.Auction%123 == 0 {
			want.Add(digest.Int("auction", e.Bid.Auction), digest.Int("price", e.Bid.Price))
		}
	}}
}

const sideRows = 10_000

// sideValue is the row of q13's table for a key from 0 up to sideRows.
func sideValue(key int64) string { return "row-" + strconv.FormatInt(key, 10) }

func enrichBids(want *digest.Digest) oracle {
	return oracle{add: func(e placedEvent) { want.Add(e.basics(), digest.Text("value", sideValue(e.Bid.Auction%sideRows))) }}
}

func splitURLs(want *digest.Digest) oracle {
	return oracle{add: func(e placedEvent) {
		parts := strings.Split(e.Bid.URL, "/")
		want.Add(
			digest.Int("auction", e.Bid.Auction),
			digest.Int("bidder", e.Bid.Bidder),
			digest.Int("price", e.Bid.Price),
			digest.Text("channel", e.Bid.Channel),
			digest.Text("dir1", parts[3]),
			digest.Text("dir2", parts[4]),
			digest.Text("dir3", parts[5]),
		)
	}}
}
