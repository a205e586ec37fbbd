package join

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

func (*join) Single() bool { return false }

// Query shows the records that can still find a match, by side and time.
func (*join) Query(q *step.Query) (err error) {
	unpacker := record.NewUnpacker(q.Env.Fields, nil)
	for s, name := range [...]string{fromSide: "from", withSide: "with"} {
		q.Each(byte(s), func(_, entry []byte) bool {
			var packed []byte
			var r *record.Record
			packed, _, err = readEntry(entry)
			if err == nil {
				r, err = unpacker.Unpack(packed)
			}
			if err == nil {
				q.Describe(step.Member{Name: name, Value: r.Value()}, step.Member{Name: "time", Value: record.OfInt(r.Time)})
			}
			return err == nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
