package record

import (
	"strings"
	"testing"
)

func TestReleaseKeepsWhatCameBeforeTheMark(t *testing.T) {
	var a Arena
	keep := func(s string) string { return a.Keep(append(a.Buffer(), s...)) }
	for _, size := range []int{0, 10, 5000, 10, 100_000} {
		before := keep("before")
		mark := a.Mark()
		keep(strings.Repeat("x", size))
		a.Release(mark)
		if room := cap(a.Buffer()); room < size {
			t.Errorf("%d bytes were released, and %d are free", size, room)
		}
		if after := keep("later"); before != "before" || after != "later" {
			t.Errorf("after %d bytes: %q and %q", size, before, after)
		}
	}
}
