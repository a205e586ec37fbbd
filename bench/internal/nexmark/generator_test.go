package nexmark

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"
)

const sample = 500_000

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.4f, want %v within %v", what, got, want, tolerance)
	}
}

func TestSeedDecidesTheStream(t *testing.T) {
	stream := func(seed uint64) (b []byte) {
		g := New(seed, 1)
		for range 1000 {
			b = g.Next().AppendJSON(b)
		}
		return b
	}
	first := stream(1)
	if !bytes.Equal(first, stream(1)) {
		t.Error("one seed gave two streams")
	}
	if bytes.Equal(first, stream(2)) {
		t.Error("two seeds gave one stream")
	}
}

func TestPace(t *testing.T) {
	g := New(1, 1)
	start := g.Now()
	for range 30_000 {
		g.Next()
	}
	g.Skip(500)
	if got := g.Next().Time - start; got != 3500 {
		t.Errorf("30,000 events and a skip of 500 ms took %d ms, want 3500", got)
	}
}

func TestSharesAndSizes(t *testing.T) {
	const events = 20_000
	var count, size [3]float64
	g := New(1, 1)
	for range events {
		e := g.Next()
		var fields map[string]any
		if err := json.Unmarshal(e.AppendJSON(nil), &fields); err != nil {
			t.Fatalf("%s: %v", e.AppendJSON(nil), err)
		}
		delete(fields, "channel")
		delete(fields, "url")
		count[e.Kind]++
		for _, value := range fields {
			if text, ok := value.(string); ok {
				size[e.Kind] += float64(len(text))
			} else {
				size[e.Kind] += 8
			}
		}
	}
	for kind, want := range []struct{ share, size float64 }{{0.02, 200}, {0.06, 500}, {0.92, 100}} {
		topic := Kind(kind).Topic()
		near(t, "the share of "+topic, count[kind]/events, want.share, 0)
		near(t, "the rate of "+topic, float64(Kind(kind).PerSecond()), count[kind]/2, 0)
		near(t, "the mean size of "+topic, size[kind]/count[kind], want.size, want.size/50)
	}
}

func TestBids(t *testing.T) {
	var lastPerson, lastAuction, oldestPerson, oldestAuction int64
	var bids, toHot, fromHot float64
	var decades [6]float64
	g := New(1, 1)
	for range sample {
		switch e := g.Next(); e.Kind {
		case KindPerson:
			lastPerson = e.Person.ID
		case KindAuction:
			lastAuction = e.Auction.ID
		case KindBid:
			b := e.Bid
			if b.Auction > lastAuction || b.Bidder > lastPerson || b.Price < 100 || b.Price > 100_000_000 {
				t.Fatalf("impossible bid after auction %d and person %d: %+v", lastAuction, lastPerson, b)
			}
			bids++
			oldestAuction = max(oldestAuction, lastAuction-b.Auction)
			oldestPerson = max(oldestPerson, lastPerson-b.Bidder)
			if b.Auction == lastAuction/100*100 {
				toHot++
			}
			if b.Bidder == lastPerson/100*100 {
				fromHot++
			}
			decades[min(5, int(math.Log10(float64(b.Price)))-2)]++
		}
	}
	near(t, "the share of bids to the hot auction", toHot/bids, 0.5, 0.01)
	near(t, "the share of bids from the hot bidder", fromHot/bids, 0.75, 0.01)
	near(t, "the number of auctions that get bids", float64(oldestAuction+1), 100, 0)
	near(t, "the number of people who bid", float64(oldestPerson+1), 1000, 0)
	for _, n := range decades {
		near(t, "the share of a decade of prices", n/bids, 1.0/6, 0.005)
	}
}

func TestKeysMultiplyWhatGetsBids(t *testing.T) {
	var lastPerson, lastAuction, oldestPerson, oldestAuction int64
	g := New(1, 3)
	for range sample {
		switch e := g.Next(); e.Kind {
		case KindPerson:
			lastPerson = e.Person.ID
		case KindAuction:
			lastAuction = e.Auction.ID
		case KindBid:
			oldestAuction = max(oldestAuction, lastAuction-e.Bid.Auction)
			oldestPerson = max(oldestPerson, lastPerson-e.Bid.Bidder)
		}
	}
	near(t, "the number of auctions that get bids", float64(oldestAuction+1), 300, 0)
	near(t, "the number of people who bid", float64(oldestPerson+1), 3000, 0)
}

func TestOpenAuctions(t *testing.T) {
	g := New(1, 1)
	start := g.Now()
	var life int64
	for range sample {
		if e := g.Next(); e.Kind == KindAuction {
			life += e.Auction.Expires - e.Time
		}
	}
	near(t, "the mean number of open auctions", float64(life)/float64(g.Now()-start), 100, 2)
}
