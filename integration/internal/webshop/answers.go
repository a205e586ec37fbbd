package webshop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// A Question is what one sink answers.
type Question struct {
	// Sink is the end of its topic's name, and key is the column that is its key.
	Sink, key, query string
}

// Questions has one for each sink of the topology.
var Questions = []Question{
	{".open-orders", "id", `select id, customer_id, total from orders where status = 'open'`},
	{".order-details", "id", `select o.id, total, name, country, notes from orders o left join customers c on c.id = o.customer_id`},
	{".revenue", "country", `select country, count(*) as orders, sum(total) as revenue
		from orders o join customers c on c.id = o.customer_id where country is not null group by country`},
	{".top-customers", "rank", `select customer_id, sum(total) as spent,
		row_number() over (order by sum(total) desc, customer_id desc nulls last) as rank
		from orders group by customer_id order by rank limit 3`},
}

// Table has rows in JSON, by the text of their keys.
type Table map[string]string

// Apply takes a sink's record.
func (t Table) Apply(key, value []byte) {
	if value == nil {
		delete(t, string(key))
	} else {
		t[string(key)] = string(value)
	}
}

// Answer returns PostgreSQL's answer.
func (d *Database) Answer(ctx context.Context, q Question) (Table, error) {
	lines, err := d.Run(ctx, fmt.Sprintf("select %s, to_jsonb(answer) from (%s) answer", q.key, q.query))
	answer := Table{}
	for line := range strings.Lines(lines) {
		key, row, _ := strings.Cut(strings.TrimSpace(line), "|")
		answer[key] = row
	}
	return answer, err
}

// Compare returns an error that lists the first rows that differ. It compares numbers as floats, which tell apart any
// two amounts here.
func (t Table) Compare(want Table) error {
	const mostListed = 10
	var differences []error
	for key, row := range t {
		if !sameJSON(row, want[key]) {
			differences = append(differences, fmt.Errorf("key %s has %.200q, want %.200q", key, row, want[key]))
		}
	}
	for key, row := range want {
		if _, found := t[key]; !found {
			differences = append(differences, fmt.Errorf("key %s has no row, want %.200q", key, row))
		}
	}
	return errors.Join(differences[:min(len(differences), mostListed)]...)
}

func sameJSON(a, b string) bool {
	var x, y any
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}
