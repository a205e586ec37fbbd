package race

import "github.com/weirstream/weir/bench/internal/digest"

// The oracles here are of updating outputs. At the end of a run they make the digest anew, of one row for each key.

func (e placedEvent) day() int64 {
	const day = 24 * 60 * 60 * 1000
	return e.Time / day * day
}

func dailyTotals(want *digest.Digest) oracle {
	type totals struct {
		bids              int64
		bidders, auctions map[int64]bool
	}
	days := map[int64]*totals{}
	return oracle{
		add: func(e placedEvent) {
			t := days[e.day()]
			if t == nil {
				t = &totals{bidders: map[int64]bool{}, auctions: map[int64]bool{}}
				days[e.day()] = t
			}
			t.bids++
			t.bidders[e.Bid.Bidder] = true
			t.auctions[e.Bid.Auction] = true
		},
		end: func() {
			*want = digest.Digest{}
			for day, t := range days {
				want.Add(
					digest.Int("day", day),
					digest.Int("bids", t.bids),
					digest.Int("bidders", int64(len(t.bidders))),
					digest.Int("auctions", int64(len(t.auctions))),
				)
			}
		},
	}
}

func auctionPrices(want *digest.Digest) oracle {
	type group struct{ auction, day int64 }
	type prices struct{ low, middle, high, least, most, sum int64 }
	groups := map[group]*prices{}
	return oracle{
		add: func(e placedEvent) {
			g := group{e.Bid.Auction, e.day()}
			price := e.Bid.Price
			p := groups[g]
			if p == nil {
				p = &prices{least: price}
				groups[g] = p
			}
			switch {
			case price < 10_000:
				p.low++
			case price < 1_000_000:
				p.middle++
			default:
				p.high++
			}
			p.least = min(p.least, price)
			p.most = max(p.most, price)
			p.sum += price
		},
		end: func() {
			*want = digest.Digest{}
			for g, p := range groups {
				count := p.low + p.middle + p.high
				want.Add(
					digest.Int("auction", g.auction),
					digest.Int("day", g.day),
					digest.Int("bids", count),
					digest.Int("low_bids", p.low),
					digest.Int("middle_bids", p.middle),
					digest.Int("high_bids", p.high),
					digest.Int("min_price", p.least),
					digest.Int("max_price", p.most),
					digest.Float("avg_price", float64(p.sum)/float64(count)),
					digest.Int("sum_price", p.sum),
				)
			}
		},
	}
}

// latestBids orders the bids of one millisecond by partition, and then by offset.
func latestBids(want *digest.Digest) oracle {
	type bid struct {
		time      int64
		partition int
		row       digest.Field
	}
	latest := map[[2]int64]bid{}
	return oracle{
		add: func(e placedEvent) {
			key := [2]int64{e.Bid.Bidder, e.Bid.Auction}
			if b := latest[key]; e.Time > b.time || e.partition >= b.partition {
				latest[key] = bid{e.Time, e.partition, e.wholeBid()}
			}
		},
		end: func() {
			*want = digest.Digest{}
			for _, b := range latest {
				want.Add(b.row)
			}
		},
	}
}
