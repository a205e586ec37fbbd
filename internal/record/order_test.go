package record

import (
	"bytes"
	"testing"
)

func TestOrderGoesByNanosBeforeOriginAndOffset(t *testing.T) {
	rising := []Meta{
		{Time: -1, Nanos: 999_999, Origin: "z"},
		{Origin: "a", Offset: 9},
		{Origin: "\U0010ffff"},
		{Nanos: 1, Origin: "z", Partition: 9},
		{Nanos: 256, Origin: "a", Offset: 1},
		{Nanos: 256, Origin: "a", Offset: 2},
		{Nanos: 999_999, Result: true},
		{Time: 1},
	}
	var last []byte
	for _, m := range rising {
		order := m.AppendOrder(nil)
		if bytes.Compare(last, order) >= 0 || OrderNanos(order) != m.Nanos {
			t.Errorf("%+v has the order %x, after %x", m, order, last)
		}
		last = order
	}
}
