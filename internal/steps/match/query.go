package match

import (
	"cmp"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

func (*match) Single() bool { return false }

// Query shows the open attempts, each as a result with null for the records that it lacks, and then the records that
// wait for the watermark.
func (m *match) Query(q *step.Query) (err error) {
	var deadline int64
	env := q.Env
	env.Outputs = []step.Emit{func(r *record.Record) {
		q.Describe(step.Member{Name: "attempt", Value: r.Value()}, step.Member{Name: "deadline", Value: record.OfInt(deadline)})
	}}
	v := m.Receiver(env, q.State).(*receiver)
	if _, err := v.group.Read(q.Key); err != nil {
		return err
	}
	if err := cmp.Or(v.queue.open(q.Key), v.attempts.load(len(m.elements))); err != nil {
		return err
	}
	for i := range v.attempts.open {
		if a := &v.attempts.open[i]; q.More() {
			deadline = a.deadline
			v.emit(a, deadline, 0, record.Value{})
		}
	}
	show := func(_, row []byte) bool {
		r, damage := unpack(v.arrivals, row)
		err = cmp.Or(err, damage)
		if err == nil {
			q.Describe(step.Member{Name: "waiting", Value: r.Value()}, step.Member{Name: "time", Value: record.OfInt(r.Time)})
		}
		return err == nil
	}
	for _, e := range v.queue.inline {
		show(nil, e.row)
	}
	if len(v.queue.first) > 0 {
		q.Each(tagRow, show)
	}
	return cmp.Or(err, v.attempts.damage)
}
