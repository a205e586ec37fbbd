package memory

import "testing"

func TestTheSharesLeaveTheCollectorRoom(t *testing.T) {
	for _, total := range []int64{128 << 20, 200 << 20, 256 << 20, 16 << 30} {
		b := Divide(total)
		if b.Heap+binaryBytes > total {
			t.Errorf("of %d bytes, the heap gets %d", total, b.Heap)
		}
		if shares := b.State + b.Input + b.Changelogs + b.Output + b.Buffers; Spare(b.Heap, shares) <= 0 {
			t.Errorf("the shares take %d bytes of a heap of %d", shares, b.Heap)
		}
	}
}

func TestBusyBuffersGetWhatOthersLeaveAndGiveItBack(t *testing.T) {
	const pool, count = 16 << 20, 32
	held := make([]int64, count)
	fill := func(busy int) (all int64) {
		for range 200 {
			all = 0
			for _, own := range held {
				all += own
			}
			for i := range busy {
				held[i] = BufferLimit(pool, all, held[i], count)
			}
		}
		return all
	}
	if all := fill(2); all > pool || held[0] < pool/3 {
		t.Errorf("two busy buffers hold %d bytes, and one of them %d", all, held[0])
	}
	if all := fill(count); all > pool+pool/100 || held[count-1] < pool/count/2 {
		t.Errorf("all buffers hold %d bytes, and the last %d", all, held[count-1])
	}
}
