package step

import "math"

// Buffer is the claim on the instance's memory of something that a step holds back, and can send or store at any time.
// The instance sets its Limit between turns, from the Peak of all buffers.
type Buffer struct {
	Limit int
	// Peak is the most that the buffer has held since it last let go of its memory.
	Peak int
}

// NewBuffer returns a Buffer, which has no limit until the instance sets one.
func (e *Env) NewBuffer() *Buffer {
	b := &Buffer{Limit: math.MaxInt}
	if e.AddBuffer != nil {
		e.AddBuffer(b)
	}
	return b
}

// Full takes about how much memory is in use, and reports whether it is time to empty the buffer.
func (b *Buffer) Full(bytes int) bool {
	if bytes > b.Peak { // other workers' buffers may be in the same cache line
		b.Peak = bytes
	}
	return bytes >= b.Limit
}

// Shrink is for a buffer that has been emptied. It reports whether the buffer must let go of its memory, and not use it again.
func (b *Buffer) Shrink() bool {
	if b.Peak-b.Peak/4 <= b.Limit {
		return false
	}
	b.Peak = 0
	return true
}
