//go:build integration

package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
)

// The input of testdata/orders.yaml, and a naive model of what the file should make of it.

type order struct {
	ID       int     `json:"id"`
	At       int64   `json:"at,omitempty"`
	Region   string  `json:"region"`
	Customer string  `json:"customer"`
	Item     int     `json:"item"`
	Amount   int     `json:"amount"`
	Coupon   *string `json:"coupon,omitempty"`
}

// A message is an order as it is sent. Its text may be broken.
type message struct {
	order
	partition int
	key, text string
	broken    bool
}

// makeOrders returns orders that are mostly within the grace, and now and then late, broken or without a time. No two
// share a time or an amount, so no aggregate has a tie to break.
func makeOrders(n int) []message {
	const start, step = 1_700_000_000_000, 20
	random := rand.New(rand.NewPCG(seed, 1))
	amounts, taken := random.Perm(n), map[int64]bool{}
	messages := make([]message, n)
	for i := range messages {
		customer := random.IntN(1 + random.IntN(200))
		o := order{
			ID: i, At: start + int64(i)*step - random.Int64N(1500), Region: fmt.Sprint("r", customer%7),
			Customer: fmt.Sprint("c", customer), Item: random.IntN(5), Amount: amounts[i],
		}
		if random.IntN(3) == 0 {
			o.Coupon = new("été")
		}
		fault := random.IntN(200)
		if fault < 4 {
			o.At -= random.Int64N(20_000)
		}
		for taken[o.At] {
			o.At--
		}
		taken[o.At] = true
		if fault == 4 {
			o.At = 0
		}
		m := message{order: o, partition: random.IntN(partitions), key: fmt.Sprint("o", i), text: toJSON(o), broken: fault == 5}
		if m.broken {
			m.text = m.text[:1+random.IntN(len(m.text)-1)]
		}
		messages[i] = m
	}
	return messages
}

// An outcome holds, for each output topic, a line for each record in any order.
type outcome map[string][]string

func (o outcome) add(topic, key, value string) { o[topic] = append(o[topic], key+" "+value) }

type row = map[string]any

type group struct {
	region, customer string
	start            int64
}

func expectedOutcome(messages []message) outcome {
	const grace = 2000
	want := outcome{}
	totals, short, long := map[string][]order{}, map[group][]order{}, map[group][]order{}
	var latest [partitions]int64
	var offsets [partitions]int
	for _, m := range messages {
		origin := fmt.Sprintf("%d@%d %s", m.partition, offsets[m.partition], m.text)
		offsets[m.partition]++
		switch {
		case m.broken:
			want.add(deadLetters, m.key, "decode orders "+origin)
			continue
		case m.At == 0:
			want.add(deadLetters, m.key, "time orders "+origin)
			continue
		}
		want.add("-copy", m.key, m.text)
		totals[m.Customer] = append(totals[m.Customer], m.order)

		s, l := group{m.Region, m.Customer, m.At / 10_000 * 10_000}, group{m.Region, "", m.At / 60_000 * 60_000}
		if latest[m.partition]-grace >= s.start+10_000 {
			want.add(deadLetters, m.key, "late short "+origin)
		} else {
			short[s], long[l] = append(short[s], m.order), append(long[l], m.order)
		}
		latest[m.partition] = max(latest[m.partition], m.At)
	}
	for customer, orders := range totals {
		want.add("-totals", customer, toJSON(row{"customer": customer, "orders": len(orders), "spent": spent(orders)}))
	}
	for g, orders := range short {
		want.add("-short", toJSON([]string{g.region, g.customer}), toJSON(shortRow(g, orders)))
	}
	for g, orders := range long {
		want.add("-long", g.region, toJSON(longRow(g, orders)))
	}
	return want
}

func shortRow(g group, orders []order) row {
	slices.SortFunc(orders, func(a, b order) int { return cmp.Compare(a.At, b.At) })
	var ids []int
	var coupons, even int
	items := map[int]bool{}
	for _, o := range orders {
		ids, items[o.Item] = append(ids, o.ID), true
		even += 1 - o.Amount%2
		if o.Coupon != nil {
			coupons++
		}
	}
	least, most := slices.MinFunc(orders, byAmount), slices.MaxFunc(orders, byAmount)
	return row{
		"region": g.region, "customer": g.customer, "window_start": g.start, "window_end": g.start + 10_000,
		"orders": len(orders), "coupons": coupons, "even": even, "items": len(items),
		"spent": spent(orders), "least": least.Amount, "most": most.Amount, "mean": float64(spent(orders)) / float64(len(orders)),
		"first_id": ids[0], "last_id": ids[len(ids)-1], "ids": ids, "cheapest": least.ID, "dearest": most.ID,
	}
}

func longRow(g group, orders []order) row {
	customers := map[string]bool{}
	for _, o := range orders {
		customers[o.Customer] = true
	}
	return row{
		"region": g.region, "window_start": g.start, "window_end": g.start + 60_000,
		"orders": len(orders), "most": slices.MaxFunc(orders, byAmount).Amount, "customers": len(customers),
	}
}

func byAmount(a, b order) int { return cmp.Compare(a.Amount, b.Amount) }

func spent(orders []order) (sum int) {
	for _, o := range orders {
		sum += o.Amount
	}
	return sum
}

// toJSON is given only values that always encode. It sorts a map's keys.
func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
