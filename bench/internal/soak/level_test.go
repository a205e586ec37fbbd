package soak

import "testing"

func TestLevel(t *testing.T) {
	for _, c := range []struct {
		name string
		at   func(second int) int
		want bool
	}{
		{"constant", func(int) int { return 100 }, true},
		{"a warm-up", func(s int) int { return min(s, 200) }, true},
		{"a sawtooth", func(s int) int { return 100 + s%70 }, true},
		{"a short spike", func(s int) int { return 100 + 900*(s/990) }, true},
		{"falling", func(s int) int { return 2000 - s }, true},
		{"a rise within the slack", func(s int) int { return 1 + s/400 }, true},
		{"a slow leak", func(s int) int { return 100 + s/40 }, false},
		{"a leak from nothing", func(s int) int { return s / 100 }, false},
		{"a late step", func(s int) int { return 100 + 20*(s/850) }, false},
		{"a hump", func(s int) int { return 100 + 50*(s/400%2) }, false},
	} {
		values := make([]float64, 1000)
		for s := range values {
			values[s] = float64(c.at(s))
		}
		if medians := fifths(values); level(medians, 2) != c.want {
			t.Errorf("%s, with the medians %v: level is %t", c.name, medians, !c.want)
		}
	}
}
