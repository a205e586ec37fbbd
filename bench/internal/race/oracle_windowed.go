package race

import (
	"github.com/weirstream/weir/bench/internal/digest"
	"github.com/weirstream/weir/bench/internal/nexmark"
)

// In milliseconds. The gap that ends a session, and the reach of q8's join, are as long as a window.
const window, hop = 10_000, 2_000

type auctionWindow struct{ auction, start int64 }

func (w auctionWindow) addTo(want *digest.Digest, count int64) {
	want.Add(
		digest.Int("auction", w.auction),
		digest.Int("window_start", w.start),
		digest.Int("window_end", w.start+window),
		digest.Int("bids", count),
	)
}

func countBids(want *digest.Digest) oracle {
	counts := map[auctionWindow]int64{}
	return oracle{
		add: func(e placedEvent) { counts[auctionWindow{e.Bid.Auction, e.Time / window * window}]++ },
		silence: func() {
			for w, count := range counts {
				w.addTo(want, count)
			}
			clear(counts)
		},
	}
}

// hottestAuctions gives a tie to the higher id.
func hottestAuctions(want *digest.Digest) oracle {
	counts := map[auctionWindow]int64{}
	return oracle{
		add: func(e placedEvent) {
			for start := e.Time / hop * hop; start > e.Time-window; start -= hop {
				counts[auctionWindow{e.Bid.Auction, start}]++
			}
		},
		silence: func() {
			hottest := map[int64]auctionWindow{}
			for w, count := range counts {
				if best := hottest[w.start]; count > counts[best] || count == counts[best] && w.auction > best.auction {
					hottest[w.start] = w
				}
			}
			for _, w := range hottest {
				w.addTo(want, counts[w])
			}
			clear(counts)
		},
	}
}

// highestBids gives a tie to the earlier bid.
func highestBids(want *digest.Digest) oracle {
	type bid struct {
		price int64
		row   digest.Field
	}
	highest := map[int64]bid{}
	return oracle{
		add: func(e placedEvent) {
			if e.Bid.Price > highest[e.Time/window].price {
				highest[e.Time/window] = bid{e.Bid.Price, e.basics()}
			}
		},
		silence: func() {
			for _, b := range highest {
				want.Add(b.row)
			}
			clear(highest)
		},
	}
}

func newSellers(want *digest.Digest) oracle {
	type person struct {
		joined int64
		name   string
	}
	waiting := map[int64]person{}
	return oracle{
		add: func(e placedEvent) {
			if e.Kind == nexmark.KindPerson {
				waiting[e.Person.ID] = person{e.Time, e.Person.Name}
			} else if p, ok := waiting[e.Auction.Seller]; ok && e.Time-p.joined <= window {
				want.Add(digest.Int("id", e.Auction.Seller), digest.Text("name", p.name))
				delete(waiting, e.Auction.Seller)
			}
		},
		silence: func() { clear(waiting) },
	}
}

func bidderSessions(want *digest.Digest) oracle {
	type session struct{ start, end, bids int64 }
	open := map[int64]session{}
	emit := func(bidder int64, s session) {
		want.Add(digest.Int("bidder", bidder), digest.Int("window_start", s.start), digest.Int("window_end", s.end), digest.Int("bids", s.bids))
	}
	return oracle{
		add: func(e placedEvent) {
			s, ok := open[e.Bid.Bidder]
			if e.Time >= s.end {
				if ok {
					emit(e.Bid.Bidder, s)
				}
				s = session{start: e.Time}
			}
			open[e.Bid.Bidder] = session{s.start, e.Time + window, s.bids + 1}
		},
		silence: func() {
			for bidder, s := range open {
				emit(bidder, s)
			}
			clear(open)
		},
	}
}
