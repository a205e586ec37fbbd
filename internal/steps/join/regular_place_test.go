package join

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

func TestRowPlacesSortAsFullPlacesDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []int64{0, 1, 255, 256, 1 << 30}
	number := func() int64 { return numbers[random.IntN(len(numbers))] }
	meta := func(time int64) *record.Meta {
		m := &record.Meta{Time: time, Origin: []string{"a", "ab", "step", ""}[random.IntN(4)], Partition: int32(number() % 2), Offset: number()}
		if m.Origin == "" {
			return nil
		}
		m.Result = m.Origin == "step"
		for range random.IntN(3) {
			m.Place = append(m.Place, byte(random.IntN(3)))
		}
		return m
	}
	e := results{join: &regular{pairing: &pairing{kind: Outer}}}
	places := func() (full, short []byte) {
		from := meta(5)
		with := meta(number() - 1)
		e.setPlace(from, with)
		full = bytes.Clone(e.place)
		e.setRowPlace(from, with)
		return full, bytes.Clone(e.place)
	}
	for range 20_000 {
		fullA, a := places()
		fullB, b := places()
		if bytes.Compare(a, b) != bytes.Compare(fullA, fullB) || len(a) < len(b) && bytes.HasPrefix(b, a) {
			t.Fatalf("%x and %x stand for %x and %x", a, b, fullA, fullB)
		}
	}
}
