// Package nexmark generates the auction stream of the Nexmark benchmark. It imports only the standard library.
package nexmark

import (
	"fmt"
	"math"
	"math/rand/v2"
)

const (
	eventsPerSecond = 10_000

	// Each cycle of events is one person, then the auctions, then bids: 2%, 6% and 92%.
	cycle            = 50
	auctionsPerCycle = 3

	openAuctions  = 100
	activePersons = 1000
	// The hot auction and the hot person each move on after this many new ones.
	hotSpan = 100

	personBytes        = 200
	auctionBytes       = 500
	bidBytes           = 100
	minPrice, maxPrice = 100, 100_000_000

	firstID   = 1000
	startTime = 1_704_067_200_000 // 2024-01-01
	channels  = 10_000
)

var (
	priceRange  = math.Log(maxPrice / minPrice)
	places      = [][2]string{{"Phoenix", "AZ"}, {"Fresno", "CA"}, {"Boise", "ID"}, {"Bend", "OR"}, {"Seattle", "WA"}, {"Casper", "WY"}}
	hotChannels = []string{"search", "social", "email", "app"}
)

// Generator yields the same events for the same seed.
type Generator struct {
	random *rand.Rand
	// Text is cut from letters, which is so much longer than a compressor's window that it seldom repeats within one.
	letters  string
	channels []struct{ name, url string }

	// keys multiplies the open auctions and the active people.
	keys                      int64
	events, persons, auctions int64
	skipped                   int64
	event                     Event
}

// New returns a generator at the start of its stream, with keys times the usual open auctions and active people.
func New(seed uint64, keys int) *Generator {
	g := &Generator{random: rand.New(rand.NewPCG(seed, 0)), keys: int64(keys)}
	letters := make([]byte, 4<<20)
	for i := range letters {
		letters[i] = 'a' + byte(g.random.IntN(26))
	}
	g.letters = string(letters)

	g.channels = make([]struct{ name, url string }, channels)
	for i := range g.channels {
		c := &g.channels[i]
		c.name = fmt.Sprintf("channel-%d", i)
		if i < len(hotChannels) {
			c.name = hotChannels[i]
		}
		c.url = fmt.Sprintf("https://www.example.com/%s/%s/%s/item.htm?query=1&channel_id=%d", g.text(5), g.text(5), g.text(5), i)
	}
	return g
}

// Now is the time of the next event.
func (g *Generator) Now() int64 { return startTime + g.skipped + g.events*1000/eventsPerSecond }

// Skip lets some milliseconds of event time pass in silence.
func (g *Generator) Skip(ms int64) { g.skipped += ms }

// Next returns the next event, which is valid until the next call.
func (g *Generator) Next() *Event {
	e := &g.event
	e.Time = g.Now()
	switch place := g.events % cycle; {
	case place == 0:
		g.person(e)
	case place <= auctionsPerCycle:
		g.auction(e)
	default:
		g.bid(e)
	}
	g.events++
	return e
}

func (g *Generator) person(e *Event) {
	place := places[g.random.IntN(len(places))]
	p := Person{
		ID:         firstID + g.persons,
		Name:       g.text(5) + " " + g.text(7),
		Email:      g.text(7) + "@example.com",
		CreditCard: fmt.Sprintf("%016d", g.random.Int64N(1e16)),
		City:       place[0],
		State:      place[1],
	}
	g.persons++
	e.Kind = KindPerson
	e.Person = p
	e.Extra = g.padding(personBytes - 2*8 - len(p.Name) - len(p.Email) - len(p.CreditCard) - len(p.City) - len(p.State))
}

func (g *Generator) auction(e *Event) {
	// The time in which openAuctions more are opened: with that as the mean life, as many are open at once.
	meanLife := g.keys * openAuctions * cycle * 1000 / (auctionsPerCycle * eventsPerSecond)
	a := Auction{
		ID:          firstID + g.auctions,
		ItemName:    g.text(10 + g.random.IntN(11)),
		Description: g.text(50 + g.random.IntN(51)),
		InitialBid:  g.price(),
		Expires:     e.Time + 1 + g.random.Int64N(2*meanLife),
		Seller:      g.pick(g.persons, activePersons, 3),
		Category:    10 + g.random.Int64N(5),
	}
	a.Reserve = a.InitialBid + g.price()
	g.auctions++
	e.Kind = KindAuction
	e.Auction = a
	e.Extra = g.padding(auctionBytes - 7*8 - len(a.ItemName) - len(a.Description))
}

func (g *Generator) bid(e *Event) {
	among := channels
	if g.random.IntN(2) == 0 {
		among = len(hotChannels)
	}
	channel := g.channels[g.random.IntN(among)]
	e.Kind = KindBid
	e.Bid = Bid{
		Auction: g.pick(g.auctions, openAuctions, 2),
		Bidder:  g.pick(g.persons, activePersons, 3),
		Price:   g.price(),
		Channel: channel.name,
		URL:     channel.url,
	}
	e.Extra = g.padding(bidBytes - 4*8)
}

// pick returns one of the ids made so far: the hot one in hotQuarters of four cases, else any of the latest.
func (g *Generator) pick(made, latest int64, hotQuarters int) int64 {
	if g.random.IntN(4) < hotQuarters {
		return firstID + (made-1)/hotSpan*hotSpan
	}
	return firstID + made - 1 - g.random.Int64N(min(made, latest*g.keys))
}

func (g *Generator) price() int64 {
	return int64(math.Round(minPrice * math.Exp(g.random.Float64()*priceRange)))
}

// padding returns text that is within a fifth of the mean length.
func (g *Generator) padding(mean int) string {
	return g.text(mean - mean/5 + g.random.IntN(mean/5*2+1))
}

func (g *Generator) text(length int) string {
	return g.letters[g.random.IntN(len(g.letters)-length):][:length]
}
