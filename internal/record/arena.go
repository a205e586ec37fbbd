package record

import "unsafe"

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
		grown := make([]byte, len(b), max(2*len(b), min(2*cap(a.block), 1<<20), 1<<10))
		copy(grown, b)
		b, a.block = grown, grown[:0]
	}
	a.free = b[len(b):]
	return String(b)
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
