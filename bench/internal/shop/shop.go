// Package shop generates two changing tables, orders and customers, as a change-capture tool would write them. The same
// seed gives the same changes.
package shop

import (
	"fmt"
	"math/rand/v2"
)

// The tables, as the ends of their topics' names.
const (
	Orders    = "orders"
	Customers = "customers"
)

const (
	ordersPerCustomer = 10
	ordersPerProduct  = 1000
	countries         = 200
	mostAmount        = 1_000_000
	firstPlacedAt     = 1_700_000_000_000
)

var statuses = []string{"open", "paid", "shipped"}

// Order is a row of orders. Its customer may have been deleted.
type Order struct {
	ID, Customer, Product, Amount int64
	Status                        string
}

// Customer is a row of customers, unless it is deleted.
type Customer struct {
	Name    string
	Country int64
	Deleted bool
}

// A Change is a row's new value in JSON, or nil for a delete. The value is valid until the next change.
type Change struct {
	Table string
	ID    int64
	Value []byte
}

// Shop holds the tables as the changes so far have left them.
type Shop struct {
	Orders []Order
	// Customers is indexed by id.
	Customers []Customer

	random        *rand.Rand
	products      int64
	nextID        int64
	emit          func(Change)
	emitted       int
	withCustomers bool
	value         []byte
}

// LoadSize returns the number of changes that New makes.
func LoadSize(orders int, withCustomers bool) int {
	if withCustomers {
		return orders + customersFor(orders)
	}
	return orders
}

func customersFor(orders int) int { return max(orders/ordersPerCustomer, 1) }

// New inserts the customers, and then so many orders. Every change, now and later, goes to emit. Without
// withCustomers, the changes of customers are neither emitted nor counted.
func New(seed uint64, orders int, withCustomers bool, emit func(Change)) *Shop {
	s := &Shop{
		Orders:        make([]Order, orders),
		Customers:     make([]Customer, customersFor(orders)),
		random:        rand.New(rand.NewPCG(seed, 0)),
		products:      int64(max(orders/ordersPerProduct, 2)),
		emit:          emit,
		withCustomers: withCustomers,
	}
	for id := range s.Customers {
		s.Customers[id] = Customer{Name: fmt.Sprint("Customer ", id), Country: s.random.Int64N(countries)}
		s.emitCustomer(id)
	}
	for i := range s.Orders {
		s.insert(&s.Orders[i])
	}
	return s
}

// Change makes exactly so many changes, to rows chosen evenly. The number of orders stays the same.
func (s *Shop) Change(count int) {
	for end := s.emitted + count; s.emitted < end; {
		order := &s.Orders[s.random.IntN(len(s.Orders))]
		switch percent := s.random.IntN(100); {
		case percent < 5:
			s.changeCustomer(s.random.IntN(len(s.Customers)))
		case percent < 20 && s.emitted+2 <= end:
			s.send(Change{Table: Orders, ID: order.ID})
			s.insert(order)
		case percent < 45:
			s.move(order)
			s.emitOrder(order)
		default:
			s.reprice(order)
			s.emitOrder(order)
		}
	}
}

func (s *Shop) insert(o *Order) {
	o.ID = s.nextID
	s.nextID++
	s.move(o)
	s.reprice(o)
	s.emitOrder(o)
}

func (s *Shop) move(o *Order) {
	o.Customer = s.random.Int64N(int64(len(s.Customers)))
	o.Product = s.random.Int64N(s.products)
}

func (s *Shop) reprice(o *Order) {
	o.Amount = 1 + s.random.Int64N(mostAmount)
	o.Status = statuses[s.random.IntN(len(statuses))]
}

// changeCustomer deletes one in ten, and gives the others a country. That brings a deleted one back.
func (s *Shop) changeCustomer(id int) {
	c := &s.Customers[id]
	c.Deleted = !c.Deleted && s.random.IntN(10) == 0
	c.Country = s.random.Int64N(countries)
	s.emitCustomer(id)
}

func (s *Shop) emitOrder(o *Order) {
	s.value = fmt.Appendf(s.value[:0], `{"id":%d,"customer_id":%d,"product":%d,"amount":%d,"status":"%s","placed_at":%d}`,
		o.ID, o.Customer, o.Product, o.Amount, o.Status, firstPlacedAt+o.ID)
	s.send(Change{Table: Orders, ID: o.ID, Value: s.value})
}

func (s *Shop) emitCustomer(id int) {
	if !s.withCustomers {
		return
	}
	change := Change{Table: Customers, ID: int64(id)}
	if c := s.Customers[id]; !c.Deleted {
		s.value = fmt.Appendf(s.value[:0], `{"id":%d,"name":"%s","country":%d,"email":"customer-%[1]d@example.com"}`, id, c.Name, c.Country)
		change.Value = s.value
	}
	s.send(change)
}

func (s *Shop) send(c Change) {
	s.emitted++
	s.emit(c)
}
