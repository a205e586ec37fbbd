package webshop

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Ids are drawn from these ranges, so that rows are often deleted and inserted again.
const customerIDs, orderIDs = 40, 400

// Generator writes random SQL. A statement whose row is missing, or whose new key is taken, changes nothing.
type Generator struct{ random *rand.Rand }

// NewGenerator returns a generator that writes the same statements for the same seed.
func NewGenerator(seed uint64) *Generator { return &Generator{rand.New(rand.NewPCG(seed, 0))} }

// Inserts returns statements that fill about half of each table.
func (g *Generator) Inserts() string {
	var sql strings.Builder
	for range customerIDs {
		fmt.Fprintln(&sql, g.insertCustomer())
	}
	for range orderIDs {
		fmt.Fprintln(&sql, g.insertOrder())
	}
	return sql.String()
}

// Changes returns so many statements, in transactions of up to ten. They pause for 20 ms after each, so that weir takes
// them in many batches.
func (g *Generator) Changes(count int) string {
	var sql strings.Builder
	for count > 0 {
		fmt.Fprintln(&sql, "begin;")
		for range min(1+g.random.IntN(10), count) {
			fmt.Fprintln(&sql, g.change())
			count--
		}
		fmt.Fprintln(&sql, "commit; select pg_sleep(0.02);")
	}
	return sql.String()
}

func (g *Generator) change() string {
	switch percent := g.random.IntN(100); {
	case percent < 22:
		return g.insertOrder()
	case percent < 34:
		return fmt.Sprintf("update orders set total = %s where id = %d;", g.total(), g.order())
	case percent < 46:
		return fmt.Sprintf("update orders set status = %s where id = %d;", g.status(), g.order())
	case percent < 58:
		return fmt.Sprintf("update orders set customer_id = %s where id = %d;", g.customerOrNull(), g.order())
	case percent < 60:
		return fmt.Sprintf("update orders set customer_id = %d where customer_id = %d;", g.customer(), g.customer())
	case percent < 66:
		return changeKey("orders", g.order(), g.order(), "")
	case percent < 74:
		return fmt.Sprintf("delete from orders where id = %d;", g.order())
	case percent < 82:
		return g.insertCustomer()
	case percent < 92:
		// Long notes stay as they are, and so reach Kafka as a placeholder.
		return fmt.Sprintf("update customers set country = %s where id = %d;", g.country(), g.customer())
	case percent < 94:
		return fmt.Sprintf("update customers set notes = %s where id = %d;", g.notes(), g.customer())
	case percent < 97:
		// The notes are written again. Otherwise the new key's first event would have a placeholder that nothing can fill.
		return changeKey("customers", g.customer(), g.customer(), ", notes = notes || '.'")
	default:
		return fmt.Sprintf("delete from customers where id = %d;", g.customer())
	}
}

func changeKey(table string, from, to int, more string) string {
	return fmt.Sprintf("update %s set id = %d%s where id = %d and not exists (select from %[1]s where id = %[2]d);", table, to, more, from)
}

func (g *Generator) insertOrder() string {
	return fmt.Sprintf("insert into orders values (%d, %s, %s, %s) on conflict do nothing;", g.order(), g.customerOrNull(), g.status(), g.total())
}

func (g *Generator) insertCustomer() string {
	return fmt.Sprintf("insert into customers values (%d, 'Customer %d', %s, %s) on conflict do nothing;",
		g.customer(), g.random.IntN(1000), g.country(), g.notes())
}

func (g *Generator) order() int    { return g.random.IntN(orderIDs) }
func (g *Generator) customer() int { return g.random.IntN(customerIDs) }

func (g *Generator) customerOrNull() string {
	if g.random.IntN(50) == 0 {
		return "null"
	}
	return fmt.Sprint(g.customer())
}

func (g *Generator) total() string {
	return fmt.Sprintf("%d.%02d", g.random.IntN(500), g.random.IntN(100))
}

func (g *Generator) status() string  { return g.oneOf("'open'", "'paid'", "'shipped'") }
func (g *Generator) country() string { return g.oneOf("'DE'", "'FR'", "'JP'", "'NO'", "'US'", "null") }

// notes are at times past the 2 kB at which PostgreSQL moves a value out of its row.
func (g *Generator) notes() string {
	return g.oneOf("null", "'short'", fmt.Sprintf("repeat('note %04d ', 250)", g.random.IntN(10_000)))
}

func (g *Generator) oneOf(choices ...string) string { return choices[g.random.IntN(len(choices))] }
