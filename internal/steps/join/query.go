package join

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

func (*pairing) Single() bool { return false }

// Query shows the records that can still find a match, by side and time.
func (*interval) Query(q *step.Query) error {
	return describeRows(q, func(entry []byte) ([]byte, error) {
		packed, _, err := readEntry(entry)
		return packed, err
	})
}

// Query shows the current rows of both inputs, by side.
func (*regular) Query(q *step.Query) error {
	return describeRows(q, func(stored []byte) ([]byte, error) {
		row, err := readStoredRow(stored)
		return row.packed, err
	})
}

func describeRows(q *step.Query, packedOf func(entry []byte) ([]byte, error)) (err error) {
	unpacker := record.NewUnpacker(q.Env.Fields, nil)
	for _, s := range [...]side{fromSide, withSide} {
		q.Each(byte(s), func(_, entry []byte) bool {
			var packed []byte
			var r *record.Record
			packed, err = packedOf(entry)
			if err == nil {
				r, err = unpacker.Unpack(packed)
			}
			if err == nil {
				q.Describe(step.Member{Name: s.String(), Value: r.Value()}, step.Member{Name: "time", Value: record.OfInt(r.Time)})
			}
			return err == nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
