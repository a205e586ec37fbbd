package dedupe

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

func (*dedupe) Single() bool { return true }

// Query shows the group and the time of its last record that was kept, which is all that is known of that record.
func (d *dedupe) Query(q *step.Query) error {
	c := &receiver{dedupe: d, state: q.State}
	last, known, err := c.lastKept(q.Key)
	if !known || c.expiry(last) <= q.State.Watermark() {
		return err
	}
	group := make(step.Group, len(d.by))
	row := []step.Member(nil)
	if _, err := group.Read(q.Key); err != nil {
		return err
	}
	for i, part := range d.by {
		row = append(row, step.Member{Name: part.Field.Name, Value: group[i]})
	}
	q.Describe(append(row, step.Member{Name: "$last_kept", Value: record.OfInt(last)})...)
	return nil
}
