// Package shop is a job over two changing tables, with its input and the check of its results. Only tests use it: the
// reference model, the simulation and the chaos run.
//
// Orders are placed, and after that they only move between customers, who only move between countries. So the grand
// total never falls or passes its last value, and no order or customer is ever deleted. A change that is half applied
// breaks one of these. The package imports nothing of weir.
package shop

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

const file = `name: NAME
shards: 2
sources:
  orders: {topic: NAME-orders, table: true}
  customers: {topic: NAME-customers, table: true}
steps:
  - {id: placed, from: orders, join: {with: customers, key: customer, with_key: $key, as: buyer, type: left}}
  - {id: revenue, aggregate: {by: {country: 'buyer.country ?? "none"'}, fields: {orders: count(), total: sum(amount)}}}
  - {id: total, aggregate: {fields: {orders: sum(orders), total: sum(total)}}}
  - {id: spent, from: orders, aggregate: {by: customer, fields: {total: sum(amount)}}}
  - {id: best, top: {n: 3, highest: [total, customer]}}
  - {id: busy, from: customers, join: {with: orders, key: id, with_key: customer, as: order, type: semi}}
  - {id: idle, from: customers, join: {with: orders, key: id, with_key: customer, as: order, type: anti}}
sinks:
  - {topic: NAME-placed, from: placed, key: id}
  - {topic: NAME-revenue, from: revenue}
  - {topic: NAME-total, from: total}
  - {topic: NAME-best, from: best, key: rank}
  - {topic: NAME-everyone, from: [busy, idle], key: id}
`

const countries = 4

// Job has the rows that its input has left so far. Its methods return that input, whose records name their partitions.
type Job struct {
	name       string
	partitions int
	random     *rand.Rand
	most       int   // orders
	buyers     []int // the customer of each order
	homes      []int // the country of each customer
}

// New returns a job that will come to so many orders. It has half as many customers, so that some have no order.
func New(name string, seed uint64, partitions, orders int) *Job {
	return &Job{name: name, partitions: partitions, random: rand.New(rand.NewPCG(seed, 1)), most: orders, homes: make([]int, orders/2)}
}

// File returns the topology.
func (j *Job) File() []byte { return []byte(strings.ReplaceAll(file, "NAME", j.name)) }

// Sources returns the topics of the orders and of the customers.
func (j *Job) Sources() []string { return []string{j.name + "-orders", j.name + "-customers"} }

// Customers returns every customer's row, which must be written before the other input.
func (j *Job) Customers() (records []*kgo.Record) {
	for id := range j.homes {
		records = append(records, j.SetCountry(id, id%countries))
	}
	return records
}

// ChangeOrder places or moves an order.
func (j *Job) ChangeOrder() *kgo.Record {
	customer := j.random.IntN(len(j.homes))
	if len(j.buyers) == 0 || len(j.buyers) < j.most && j.random.IntN(4) > 0 {
		j.buyers = append(j.buyers, customer)
		return j.SetCustomer(len(j.buyers)-1, customer)
	}
	return j.SetCustomer(j.random.IntN(len(j.buyers)), customer)
}

// ChangeCustomer moves a customer.
func (j *Job) ChangeCustomer() *kgo.Record {
	return j.SetCountry(j.random.IntN(len(j.homes)), j.random.IntN(countries))
}

// SetCustomer moves an order that has been placed.
func (j *Job) SetCustomer(order, customer int) *kgo.Record {
	j.buyers[order] = customer
	return j.record("-orders", order, "{"+j.orderFields(order)+"}")
}

// SetCountry moves a customer.
func (j *Job) SetCountry(customer, country int) *kgo.Record {
	j.homes[customer] = country
	return j.record("-customers", customer, j.customer(customer))
}

func (j *Job) record(topic string, id int, value string) *kgo.Record {
	return &kgo.Record{Topic: j.name + topic, Partition: int32(id % j.partitions), Key: fmt.Append(nil, id), Value: []byte(value)}
}

func amountOf(order int) int { return 100 + order }

func (j *Job) orderFields(id int) string {
	return fmt.Sprintf(`"id":%d,"customer":%d,"amount":%d`, id, j.buyers[id], amountOf(id))
}

func (j *Job) customer(id int) string { return fmt.Sprintf(`{"id":%d,"country":%d}`, id, j.homes[id]) }
