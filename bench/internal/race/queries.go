package race

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/bench/internal/digest"
	"github.com/weirstream/weir/bench/internal/nexmark"
	"github.com/weirstream/weir/bench/internal/shop"
)

// A query has a file in bench/queries, a row in a table here, and unless it reads Avro a case in Queries.java.
type query struct {
	name string
	// records is the length of a benchmark run: seconds for the slowest peer, and dozens of clock ticks for weir.
	records int
	source  source
	output  output
	// stateful says that an engine may still be writing state once its results are out.
	stateful bool
	// side says that the query also reads the table of sideValue.
	side      bool
	newOracle func(want *digest.Digest) oracle
	// answer takes the place of newOracle for a query of changing tables.
	answer func(*shop.Shop) digest.Digest
}

// A source is what a query reads. Only that is loaded, and counted as input.
type source int

const (
	bids source = iota
	avroBids
	personsAndAuctions
	orders
	ordersAndCustomers
)

func (s source) isTables() bool { return s == orders || s == ordersAndCustomers }

// topics returns the ends of the names of the source's topics.
func (s source) topics() (names []string) {
	switch s {
	case orders:
		return []string{shop.Orders}
	case ordersAndCustomers:
		return []string{shop.Orders, shop.Customers}
	}
	for _, kind := range s.kinds() {
		names = append(names, kind.Topic())
	}
	return names
}

func (s source) kinds() []nexmark.Kind {
	if s == personsAndAuctions {
		return []nexmark.Kind{nexmark.KindPerson, nexmark.KindAuction}
	}
	return []nexmark.Kind{nexmark.KindBid}
}

// An output is a kind of results. It decides how the driver sees that a run is done.
type output int

const (
	// appended results are followed while the clock runs, until all have come.
	appended output = iota
	// updated results are followed too, until the last of every key is the right one.
	updated
	// perRecord results are committed with their input, and so many that they are read only after the race.
	perRecord
)

// nexmarkQueries run by default, and only they count in the summary.
var nexmarkQueries = []query{
	{name: "q0", records: 2_000_000, output: perRecord, newOracle: copyBids},
	{name: "q1", records: 1_000_000, output: perRecord, newOracle: convertPrices},
	{name: "q2", records: 2_000_000, newOracle: selectAuctions},
	{name: "q5", records: 1_000_000, stateful: true, newOracle: hottestAuctions},
	{name: "q7", records: 1_000_000, stateful: true, newOracle: highestBids},
	{name: "q8", records: 400_000, source: personsAndAuctions, stateful: true, newOracle: newSellers},
	{name: "q11", records: 1_000_000, stateful: true, newOracle: bidderSessions},
	{name: "q13", records: 1_000_000, output: perRecord, side: true, newOracle: enrichBids},
	{name: "q15", records: 1_000_000, output: updated, stateful: true, newOracle: dailyTotals},
	{name: "q17", records: 1_000_000, output: updated, stateful: true, newOracle: auctionPrices},
	{name: "q18", records: 500_000, output: updated, stateful: true, newOracle: latestBids},
	{name: "q22", records: 1_000_000, output: perRecord, newOracle: splitURLs},
}

// otherQueries run on request.
var otherQueries = []query{
	{name: "count", records: 1_000_000, stateful: true, newOracle: countBids},
	{name: "q8-whole", records: 400_000, source: personsAndAuctions, stateful: true, newOracle: newSellers},
	{name: "q2-avro", records: 2_000_000, source: avroBids, newOracle: selectAuctions},
	{name: "count-avro", records: 1_000_000, source: avroBids, stateful: true, newOracle: countBids},
}

// tableQueries run on request too.
var tableQueries = []query{
	{name: "fk-join", records: 200_000, source: ordersAndCustomers, output: updated, stateful: true, answer: ordersWithCustomers},
	{name: "fk-sum", records: 200_000, source: ordersAndCustomers, output: updated, stateful: true, answer: revenueByCountry},
	{name: "top-n", records: 200_000, source: orders, output: updated, stateful: true, answer: largestOrders},
}

func (q query) String() string { return q.name }

func findQueries(names []string) ([]query, error) {
	if len(names) == 0 {
		return nexmarkQueries, nil
	}
	known := slices.Concat(nexmarkQueries, otherQueries, tableQueries)
	var found []query
	for _, name := range names {
		i := slices.IndexFunc(known, func(q query) bool { return q.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no query is named %q: choose among %v", name, known)
		}
		found = append(found, known[i])
	}
	return found, nil
}
