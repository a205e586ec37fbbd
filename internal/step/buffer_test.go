package step

import "testing"

func TestABufferLetsGoOfItsMemoryOnlyOnceItsLimitHasFallen(t *testing.T) {
	b := new(Env).NewBuffer()
	if b.Full(1000) || b.Shrink() {
		t.Error("a buffer without a limit is full, or shrinks")
	}
	b.Limit = 990
	if b.Full(10) || !b.Full(1000) || b.Shrink() {
		t.Errorf("%+v is not full at its limit, or shrinks for its last row", b)
	}
	b.Limit = 500
	if !b.Shrink() || b.Peak != 0 || b.Shrink() {
		t.Errorf("%+v does not shrink exactly once", b)
	}
}
