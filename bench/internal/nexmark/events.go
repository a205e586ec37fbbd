package nexmark

import "strconv"

// Kind is what an event is about.
type Kind uint8

// The kinds of event.
const (
	KindPerson Kind = iota
	KindAuction
	KindBid
)

// Topic is the name of the topic that holds events of this kind.
func (k Kind) Topic() string { return [...]string{"persons", "auctions", "bids"}[k] }

// PerSecond is the number of events of this kind in a second of event time.
func (k Kind) PerSecond() int {
	return [...]int{1, auctionsPerCycle, cycle - 1 - auctionsPerCycle}[k] * eventsPerSecond / cycle
}

// Event holds the one of Person, Auction and Bid that Kind names. Times are epoch milliseconds. No text needs escaping
// in JSON. Extra pads an event to the size of its kind, counting 8 bytes for each number.
type Event struct {
	Kind    Kind
	Time    int64
	Extra   string
	Person  Person
	Auction Auction
	Bid     Bid
}

// Person is someone who joins the site.
type Person struct {
	ID                                   int64
	Name, Email, CreditCard, City, State string
}

// Auction is an item put up for sale.
type Auction struct {
	ID, InitialBid, Reserve, Expires, Seller, Category int64
	ItemName, Description                              string
}

// Bid is an offer in an auction.
type Bid struct {
	Auction, Bidder, Price int64
	Channel, URL           string
}

// AppendJSON appends the event as one JSON object.
func (e *Event) AppendJSON(b []byte) []byte {
	switch e.Kind {
	case KindPerson:
		p := &e.Person
		b = appendNumber(b, `{"id":`, p.ID)
		b = appendText(b, `,"name":`, p.Name)
		b = appendText(b, `,"email":`, p.Email)
		b = appendText(b, `,"credit_card":`, p.CreditCard)
		b = appendText(b, `,"city":`, p.City)
		b = appendText(b, `,"state":`, p.State)
	case KindAuction:
		a := &e.Auction
		b = appendNumber(b, `{"id":`, a.ID)
		b = appendText(b, `,"item_name":`, a.ItemName)
		b = appendText(b, `,"description":`, a.Description)
		b = appendNumber(b, `,"initial_bid":`, a.InitialBid)
		b = appendNumber(b, `,"reserve":`, a.Reserve)
		b = appendNumber(b, `,"expires":`, a.Expires)
		b = appendNumber(b, `,"seller":`, a.Seller)
		b = appendNumber(b, `,"category":`, a.Category)
	case KindBid:
		bid := &e.Bid
		b = appendNumber(b, `{"auction":`, bid.Auction)
		b = appendNumber(b, `,"bidder":`, bid.Bidder)
		b = appendNumber(b, `,"price":`, bid.Price)
		b = appendText(b, `,"channel":`, bid.Channel)
		b = appendText(b, `,"url":`, bid.URL)
	}
	b = appendNumber(b, `,"date_time":`, e.Time)
	b = appendText(b, `,"extra":`, e.Extra)
	return append(b, '}')
}

func appendNumber(b []byte, lead string, n int64) []byte {
	return strconv.AppendInt(append(b, lead...), n, 10)
}

func appendText(b []byte, lead, text string) []byte {
	b = append(append(b, lead...), '"')
	return append(append(b, text...), '"')
}
