package record

import (
	"runtime"
	"unsafe"
)

// maxOwnBlock is the largest block that an Arena keeps after Trim.
const maxOwnBlock = 1 << 20

// largeBlocks has the larger ones that are free. They are shared and not dropped, because steps keep stale strings in the
// last block that they used, so each task would still hold one of its own. A sync.Pool would drop them when memory is short.
var largeBlocks = make(chan []byte, runtime.GOMAXPROCS(0))

// Arena holds the text that is built while one record is processed, so that building it allocates nothing once the
// arena has grown to its working size.
type Arena struct {
	free  []byte
	block []byte

	canon canonizer // working space apart from the text, so that a key may be appended to Buffer
}

// Buffer returns an empty slice to append to and pass to Keep. Nothing else may use the arena between the two
// calls, so evaluate every operand first.
func (a *Arena) Buffer() []byte { return a.free }

// Keep turns b, which Buffer began, into a string that is valid until Reset.
func (a *Arena) Keep(b []byte) string {
	if cap(b) > cap(a.free) { // append moved it; what was kept before stays alive in the old block
		grown := append(newBlock(max(2*len(b), min(2*cap(a.block), maxOwnBlock), 1<<10)), b...)
		b, a.block = grown, grown[:0]
	}
	a.free = b[len(b):]
	return String(b)
}

func newBlock(size int) []byte {
	if size > maxOwnBlock {
		select {
		case block := <-largeBlocks:
			if cap(block) >= size {
				return block
			}
		default:
		}
	}
	return make([]byte, 0, size)
}

// Trim is for when a record is done with. If that needed a large block, it ends the life of all that was kept, and gives
// the block up.
func (a *Arena) Trim() {
	if cap(a.block) > maxOwnBlock {
		a.shareBlock()
	}
}

func (a *Arena) shareBlock() {
	select {
	case largeBlocks <- a.block:
	default:
	}
	*a = Arena{}
}

// Reset ends the life of all that was kept.
func (a *Arena) Reset() { a.free = a.block }

// ArenaMark is a point to which Release goes back.
type ArenaMark struct {
	free  []byte
	block *byte
}

// Mark returns the present point.
func (a *Arena) Mark() ArenaMark { return ArenaMark{a.free, unsafe.SliceData(a.block)} }

// Release ends the life of all that was kept since m.
func (a *Arena) Release(m ArenaMark) {
	if a.free = a.block; m.block == unsafe.SliceData(a.block) { // a later block holds nothing from before m
		a.free = m.free
	}
}
