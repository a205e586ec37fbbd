package ledger

import "testing"

func TestACountMustRise(t *testing.T) {
	l := New(2)
	for _, c := range []struct {
		key           int
		count, before int64
		ok            bool
	}{
		{1, 3, 0, true},
		{1, 3, 3, false},
		{1, 2, 3, false},
		{1, 5, 3, true},
		{2, 1, 0, false},
		{-1, 1, 0, false},
	} {
		if before, err := l.Raise(c.key, c.count); before != c.before || (err == nil) != c.ok {
			t.Errorf("%+v: got %d, %v", c, before, err)
		}
	}
	if l.Total() != 5 {
		t.Errorf("the total is %d, want 5", l.Total())
	}
}

func TestOnceRefusesARepeat(t *testing.T) {
	l := New(1)
	if err := l.Once(0); err != nil {
		t.Fatal(err)
	}
	if l.Once(0) == nil {
		t.Error("a repeat was accepted")
	}
}

func TestCheckComparesEachKey(t *testing.T) {
	l := New(2)
	l.Add(1, 1)
	l.Add(1, 2)
	if err := l.Check([]int64{0, 3}); err != nil {
		t.Error(err)
	}
	if l.Check([]int64{1, 2}) == nil {
		t.Error("wrong counts with the right sum were accepted")
	}
}
