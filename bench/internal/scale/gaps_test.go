package scale

import (
	"reflect"
	"testing"
)

func readAt(moments ...int64) (line timeline) {
	for _, at := range moments {
		line = append(line, arrival{at: at})
	}
	return line
}

func TestLongestGap(t *testing.T) {
	for name, c := range map[string]struct {
		line timeline
		want int64
	}{
		"inside":                        {readAt(990, 1010, 1700, 1990, 2010), 690},
		"across the start, whole":       {readAt(100, 1010, 1500, 2000), 910},
		"across the end, cut":           {readAt(1000, 1300, 5000), 700},
		"across the window":             {readAt(500, 2500), 1500},
		"those that only touch it":      {readAt(0, 1000, 1600, 2000, 9000), 600},
		"results that came together":    {readAt(1000, 1500, 1500, 1500, 2000), 500},
		"no result before":              {readAt(1800, 2000), 800},
		"no result after":               {readAt(1000, 1100), 900},
		"the last was before it opened": {readAt(100, 400), 1600},
		"no result at all":              {nil, 1000},
	} {
		if got := c.line.longestGap(window{1000, 2000}); got != milliseconds(c.want) {
			t.Errorf("%s: got %v, want %d ms", name, got, c.want)
		}
	}
}

func TestLongestDelayGoesByTheTimeOfReading(t *testing.T) {
	line := timeline{{at: 1000, sent: 0}, {at: 1200, sent: 799}, {at: 2000, sent: 1900}, {at: 9000, sent: 1990}}
	if got := line.longestDelay(window{1000, 2000}); got != milliseconds(401) {
		t.Errorf("got %v, want 401 ms", got)
	}
}

func TestMeasureFailover(t *testing.T) {
	p := phase{window: window{1000, 9000}, moved: [shards]bool{true, true}, orphaned: [shards]bool{true, true}}
	lines := [mostShards]timeline{
		// The first result was on its way at the kill, and the second is of input from before it.
		{{at: 1020, sent: 950}, {at: 7000, sent: 990}, {at: 7500, sent: 1010}, {at: 9000, sent: 8900}},
		{{at: 990, sent: 900}, {at: 7200, sent: 1001}, {at: 9000, sent: 8900}},
	}
	for shard := 2; shard < shards; shard++ {
		lines[shard] = timeline{{at: 1000, sent: 900}, {at: 4000, sent: 3900}, {at: 9000, sent: 8900}}
	}
	ms := func(n int64) span { return span(milliseconds(n)) }
	want := phaseResult{
		Length: ms(8000), Moved: []span{ms(5980), ms(6210)}, Unmoved: []span{ms(5000), ms(5000), ms(5000), ms(5000)},
		Delay: ms(6490), Failover: new(ms(6500)),
	}
	if got := p.measure(lines); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	lines[1] = lines[1][:1]
	if got := p.measure(lines).Failover; got != nil {
		t.Errorf("a failover of %v, though one shard never worked again", got)
	}
}

func TestBalanced(t *testing.T) {
	for _, c := range []struct {
		placement placement
		instances int
		want      bool
	}{
		{placement{"a", "a", "a", "a", "a", "a"}, 1, true},
		{placement{"a", "b", "c", "a", "b", "c"}, 3, true},
		{placement{"a", "a", "a", "b", "b", "c"}, 3, false},
		{placement{"a", "a", "a", "b", "b", "b"}, 3, false},
		{placement{"a", "a", "b", "b", "", ""}, 3, false},
		{placement{}, 1, false},
	} {
		if got := c.placement.balanced(c.instances); got != c.want {
			t.Errorf("%q over %d instances: got %v", c.placement, c.instances, got)
		}
	}
}

func TestReshardPausesAreByWhetherAKeyMoved(t *testing.T) {
	const staying, moving = 1, 2
	lines := []timeline{
		{{500, 450, staying}, {1000, 990, staying}, {1100, 1090, moving}, {1700, 1300, staying}, {1900, 1010, moving}, {2000, 1990, staying}},
		{{1500, 1400, moving}}, // a shard that retires has no key that stays, and so no gap
	}
	var got reshardResult
	got.measure(lines, func(a arrival) bool { return a.key == moving }, window{0, 1000}, window{1000, 2000})
	ms := func(n int64) span { return span(milliseconds(n)) }
	if want := (reshardResult{SteadyGap: ms(500), StayingGap: ms(700), SteadyDelay: ms(50), StayingDelay: ms(400), MovingDelay: ms(890)}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
