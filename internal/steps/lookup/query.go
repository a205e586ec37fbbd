package lookup

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

func (sharded) Single() bool { return true }

// Query shows the table's row.
func (sharded) Query(q *step.Query) error {
	stored, err := loadRow(q.State, q.Key)
	if stored == nil {
		return err
	}
	row, _, err := record.ReadValue(stored[step.OriginBytes:])
	if err == nil {
		q.Show(&record.Record{Meta: &record.Meta{Arena: &record.Arena{}}, Body: row})
	}
	return err
}
