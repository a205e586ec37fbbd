// Package rows is the step that the planner puts behind an updating source. It stores each key's current row, and turns
// the source's upserts, tombstones and truncates into retractions and insertions.
//
// A retraction is always made from the stored row. What a change event says of the row before it cannot be used: by
// default, PostgreSQL gives only the primary key there.
package rows

import (
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/step"
)

// Kind is the step's kind in a plan and in the manifest.
const Kind = "rows"

// Config describes the source.
type Config struct {
	Topic string
	// Key, unless nil, identifies the rows that have no Kafka key.
	Key *expr.Expr
	// Truncates says that the topic may hold them.
	Truncates bool
}

type rows struct{ Config }

// New returns the step for a source.
func New(c Config) step.Step { return rows{c} }

func (s rows) Traits() step.Traits {
	return step.Traits{
		Key: []*expr.Expr{expr.OfKey()}, Cost: 900, Stores: true, Definition: "of " + s.Topic,
		Updates: true, KeyIsIdentity: true, PairsChanges: true, Replays: true, Yields: true, Broadcasts: s.Truncates,
		Timed: s.Key != nil, // see receiver.remove
	}
}

func (rows) Single() bool { return true }

// Query shows the key's row.
func (s rows) Query(q *step.Query) error {
	_, err := s.Receiver(q.Env, q.State).(*receiver).Replay(q.Key, q.State.Get(q.Key), nil)
	return err
}
