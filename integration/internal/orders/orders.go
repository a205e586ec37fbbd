// Package orders is the input of testdata/orders.yaml, a naive model of what the file should make of it, and the
// reading of what it did make. It may import internal/harness and no other package of weir.
package orders

import (
	"fmt"
	"math/rand/v2"
)

// Partitions is the number that the source topic must have.
const Partitions = 4

const customers, items = 200, 5

type order struct {
	ID       int     `json:"id"`
	At       int64   `json:"at,omitempty"`
	Region   string  `json:"region"`
	Customer string  `json:"customer"`
	Item     int     `json:"item"`
	Amount   int     `json:"amount"`
	Coupon   *string `json:"coupon,omitempty"`
}

// A Message is an order as it is sent. Its text may be broken.
type Message struct {
	order
	Partition int
	Key, Text string
	broken    bool
	customer  int
}

// Generator makes orders that are mostly within the grace, and now and then late, broken or without a time. No two
// share a time or an amount, so no aggregate has a tie to break.
type Generator struct {
	random *rand.Rand
	taken  map[int64]bool
	made   int
}

// NewGenerator returns a generator whose sequence depends on the seed alone.
func NewGenerator(seed uint64) *Generator {
	return &Generator{random: rand.New(rand.NewPCG(seed, 1)), taken: map[int64]bool{}}
}

// Take returns the next n messages.
func (g *Generator) Take(n int) []Message {
	messages := make([]Message, n)
	for i := range messages {
		messages[i] = g.next()
	}
	return messages
}

func (g *Generator) next() Message {
	const start, step = 1_700_000_000_000, 20
	// Multiples of stride do not repeat modulo a prime, and are in no order.
	const stride, prime = 61_803_399, 100_000_007
	random, i := g.random, g.made
	g.made++
	customer := random.IntN(1 + random.IntN(customers))
	o := order{
		ID: i, At: start + int64(i)*step - random.Int64N(1500), Region: fmt.Sprint("r", customer%7),
		Customer: fmt.Sprint("c", customer), Item: random.IntN(items), Amount: i * stride % prime,
	}
	if random.IntN(3) == 0 {
		o.Coupon = new("été")
	}
	fault := random.IntN(200)
	if fault < 4 {
		o.At -= random.Int64N(20_000)
	}
	for g.taken[o.At] {
		o.At--
	}
	g.taken[o.At] = true
	if fault == 4 {
		o.At = 0
	}
	m := Message{order: o, Partition: random.IntN(Partitions), Key: fmt.Sprint("o", i), Text: toJSON(o), broken: fault == 5, customer: customer}
	if m.broken {
		m.Text = m.Text[:1+random.IntN(len(m.Text)-1)]
	}
	return m
}
