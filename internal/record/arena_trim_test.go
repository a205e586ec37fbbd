package record

import (
	"strings"
	"testing"
)

func TestTrimGivesUpOnlyALargeBlock(t *testing.T) {
	for size, wantBlock := range map[int]bool{100: true, maxOwnBlock: false} {
		var a Arena
		for _, letter := range []string{"a", "b"} {
			want := strings.Repeat(letter, size)
			if got := a.Keep(append(a.Buffer(), want...)); got != want {
				t.Fatalf("a text of %d bytes has changed", size)
			}
			a.Trim()
			if hasBlock := cap(a.block) > 0; hasBlock != wantBlock {
				t.Errorf("after %d bytes, the arena has a block of %d", size, cap(a.block))
			}
		}
	}
}
