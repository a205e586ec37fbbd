package race

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/digest"
	"github.com/weirstream/weir/bench/internal/shop"
)

// playTables gives the tables' changes to emit, and calls endRun after each run. The first run inserts the rows.
func (in input) playTables(emit func(shop.Change), endRun func(*shop.Shop)) {
	tables := shop.New(in.seed, in.rows, in.source == ordersAndCustomers, emit)
	endRun(tables)
	for range in.runs - 1 {
		tables.Change(in.records)
		endRun(tables)
	}
}

// recordTables places each key as Java's producer does, which a foreign-key join of KTables relies on.
func (r *recorder) recordTables(in input) {
	partitioner := kgo.StickyKeyPartitioner(nil).ForTopic("")
	var keyed kgo.Record
	in.playTables(func(c shop.Change) {
		keyed.Key = strconv.AppendInt(keyed.Key[:0], c.ID, 10)
		r.add(topicPartition{c.Table, partitioner.Partition(&keyed, in.partitions)}, keyed.Key, c.Value)
	}, func(*shop.Shop) { r.endRun() })
}

// expectTables works each run's answer out anew from the rows, and so knows nothing of retractions.
func (q query) expectTables(in input) (wants []digest.Digest) {
	in.playTables(func(shop.Change) {}, func(s *shop.Shop) { wants = append(wants, q.answer(s)) })
	return wants
}

func ordersWithCustomers(s *shop.Shop) (want digest.Digest) {
	for _, o := range s.Orders {
		if c := s.Customers[o.Customer]; !c.Deleted {
			want.Add(
				digest.Int("id", o.ID),
				digest.Int("amount", o.Amount),
				digest.Text("status", o.Status),
				digest.Int("customer_id", o.Customer),
				digest.Text("name", c.Name),
				digest.Int("country", c.Country),
			)
		}
	}
	return want
}

func revenueByCountry(s *shop.Shop) (want digest.Digest) {
	counts := map[int64]int64{}
	revenue := map[int64]int64{}
	for _, o := range s.Orders {
		if c := s.Customers[o.Customer]; !c.Deleted {
			counts[c.Country]++
			revenue[c.Country] += o.Amount
		}
	}
	for country := range counts {
		want.Add(digest.Int("country", country), digest.Int("orders", counts[country]), digest.Int("revenue", revenue[country]))
	}
	return want
}

func largestOrders(s *shop.Shop) (want digest.Digest) {
	const n = 10
	byProduct := map[int64][]shop.Order{}
	for _, o := range s.Orders {
		byProduct[o.Product] = append(byProduct[o.Product], o)
	}
	for product, rows := range byProduct {
		slices.SortFunc(rows, func(a, b shop.Order) int { return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(b.ID, a.ID)) })
		for i, o := range rows[:min(n, len(rows))] {
			want.Add(digest.Int("product", product), digest.Int("rank", int64(i+1)), digest.Int("id", o.ID), digest.Int("amount", o.Amount))
		}
	}
	return want
}
