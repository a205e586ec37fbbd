package avro

import (
	"cmp"
	"encoding/binary"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/record"
)

// walker is a place in an encoded value. Its methods check what they pass over, but for those in render.go.
type walker struct {
	b     []byte
	i     int
	items int
	depth int
	most  int // the sum of plan.most over what has been passed

	spans []int // a stack of where the members of reordered records start in the output
}

func (w *walker) start(b []byte) {
	w.b = b
	w.i = 0
	w.items = 0
	w.depth = 0
	w.most = 0
}

func (w *walker) long() (int64, *fault) {
	var u uint64
	b := w.b[w.i:]
	for k, c := range b {
		if k == binary.MaxVarintLen64-1 && c > 1 {
			return 0, faultf("a number has more than 64 bits")
		}
		u |= uint64(c&0x7f) << (7 * uint(k) % 64)
		if c < 0x80 {
			w.i += k + 1
			return int64(u>>1) ^ -int64(u&1), nil
		}
	}
	return 0, faultf("the value is cut short")
}

func (w *walker) int() (int64, *fault) {
	start := w.i
	n, f := w.long()
	if n != int64(int32(n)) || w.i-start > binary.MaxVarintLen32 {
		return 0, faultf("an int has more than 32 bits")
	}
	return n, f
}

func badLength(n int64, left int) *fault {
	if n < 0 {
		return faultf("a length of %d is negative", n)
	}
	return faultf("the value is cut short: %d bytes are needed, and %d are left", n, left)
}

func (w *walker) take(n int64) ([]byte, *fault) {
	if left := len(w.b) - w.i; uint64(n) > uint64(left) {
		return nil, badLength(n, left)
	}
	w.i += int(n)
	return w.b[w.i-int(n) : w.i], nil
}

func (w *walker) bytes() ([]byte, *fault) {
	n, f := w.long()
	if f != nil {
		return nil, f
	}
	return w.take(n)
}

func (w *walker) text() (string, *fault) {
	n, f := w.long()
	rest := w.b[w.i:]
	if f != nil || uint64(n) > uint64(len(rest)) {
		return "", cmp.Or(f, badLength(n, len(rest)))
	}
	w.i += int(n)
	if b := rest[:n]; !ascii(b) && !utf8.Valid(b) {
		return "", faultf("the text is not valid UTF-8")
	}
	return record.String(rest[:n]), nil
}

// ascii is quicker than utf8.Valid on short text, since its last word overlaps where that goes on byte by byte.
func ascii(b []byte) bool {
	var seen uint64
	if len(b) < 8 {
		for _, c := range b {
			seen |= uint64(c)
		}
		return seen < utf8.RuneSelf
	}
	for seen = binary.LittleEndian.Uint64(b[len(b)-8:]); len(b) > 8; b = b[8:] {
		seen |= binary.LittleEndian.Uint64(b)
	}
	return seen&0x8080808080808080 == 0
}

// blob passes over bytes, a string or a fixed.
func (w *walker) blob(p *plan) ([]byte, *fault) {
	if p.base == tFixed {
		return w.take(int64(p.size))
	}
	return w.bytes()
}

func (w *walker) index(of string, choices int) (int, *fault) {
	n, f := w.long()
	if n < 0 || n >= int64(choices) {
		return 0, faultf("the %s's index is %d, and must be from 0 to %d", of, n, choices-1)
	}
	return int(n), f
}
