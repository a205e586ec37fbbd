package record

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// wordDigits is the exponent of the greatest power of ten in an int64.
const wordDigits = 18

var wordPowers = [wordDigits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// int128 is a signed integer in two's complement.
type int128 struct {
	low  uint64
	high int64
}

func int128Of(n int64) int128 { return int128{low: uint64(n), high: n >> 63} }

func (x int128) isInt64() bool { return x.high == int64(x.low)>>63 }

func (x int128) negated() int128 {
	low, borrow := bits.Sub64(0, x.low, 0)
	return int128{low: low, high: -x.high - int64(borrow)}
}

// plus reports false if the sum does not fit.
func (x int128) plus(y int128) (int128, bool) {
	low, carry := bits.Add64(x.low, y.low, 0)
	high := x.high + y.high + int64(carry)
	return int128{low: low, high: high}, (x.high^high)&(y.high^high) >= 0
}

// shifted returns x times ten to the power of places, and reports false if that does not fit.
func (x int128) shifted(places int) (int128, bool) {
	negative := x.high < 0
	if negative {
		x = x.negated()
	}
	for ; places > 0; places -= wordDigits {
		factor := wordPowers[min(places, wordDigits)]
		carried, low := bits.Mul64(x.low, factor)
		over, high := bits.Mul64(uint64(x.high), factor)
		high, carry := bits.Add64(high, carried, 0)
		if over != 0 || carry != 0 || high > math.MaxInt64 {
			return int128{}, false
		}
		x = int128{low: low, high: int64(high)}
	}
	if negative {
		x = x.negated()
	}
	return x, true
}

// integer is an integer of any size. It stays in 128 bits for as long as it can, and past that reuses its memory.
type integer struct {
	small   int128
	isLarge bool
	large   *largeInteger // made on demand
}

type largeInteger struct {
	value        big.Int
	term, factor big.Int // working space
}

func (n *integer) set(x int128) {
	n.small = x
	n.isLarge = false
}

// setDigits sets n to the first count digits of d, with d's sign.
func (n *integer) setDigits(d digits, count int) {
	n.set(int128{})
	for from := 0; from < count; from += wordDigits {
		to := min(from+wordDigits, count)
		var word int64
		for i := from; i < to; i++ {
			word = word*10 + int64(d.at(i)-'0')
		}
		if d.negative {
			word = -word
		}
		n.shift(to - from)
		n.add(&integer{small: int128Of(word)}, 0)
	}
}

// enlarge moves n to its big.Int.
func (n *integer) enlarge() *largeInteger {
	if n.large == nil {
		n.large = &largeInteger{}
	}
	if !n.isLarge {
		n.big(&n.large.value)
		n.isLarge = true
	}
	return n.large
}

// big sets z to n, and returns z.
func (n *integer) big(z *big.Int) *big.Int {
	if n.isLarge {
		return z.Set(&n.large.value)
	}
	magnitude := n.small
	if n.small.high < 0 {
		magnitude = magnitude.negated()
	}
	var b [16]byte
	binary.BigEndian.PutUint64(b[:8], uint64(magnitude.high))
	binary.BigEndian.PutUint64(b[8:], magnitude.low)
	z.SetBytes(b[:])
	if n.small.high < 0 {
		z.Neg(z)
	}
	return z
}

// shift multiplies n by ten to the power of places.
func (n *integer) shift(places int) {
	if shifted, ok := n.small.shifted(places); ok && !n.isLarge {
		n.small = shifted
		return
	}
	large := n.enlarge()
	large.shift(&large.value, places)
}

func (l *largeInteger) shift(z *big.Int, places int) {
	for ; places > 0; places -= wordDigits {
		z.Mul(z, l.factor.SetUint64(wordPowers[min(places, wordDigits)]))
	}
}

// addSmall is the usual case of add, and is inlined. It reports false, and does nothing, past 128 bits.
func (n *integer) addSmall(other *integer) bool {
	sum, ok := n.small.plus(other.small)
	if !ok || n.isLarge || other.isLarge {
		return false
	}
	n.small = sum
	return true
}

// add adds other, times ten to the power of places.
func (n *integer) add(other *integer, places int) {
	term := other.small
	fits := !n.isLarge && !other.isLarge
	if fits && places > 0 {
		term, fits = term.shifted(places)
	}
	if sum, ok := n.small.plus(term); ok && fits {
		n.small = sum
		return
	}
	large := n.enlarge()
	large.shift(other.big(&large.term), places)
	large.value.Add(&large.value, &large.term)
}

func (n *integer) negate() {
	if !n.isLarge && n.small.high != math.MinInt64 {
		n.small = n.small.negated()
		return
	}
	value := &n.enlarge().value
	value.Neg(value)
}

// dropZero divides n by ten, if that leaves no remainder.
func (n *integer) dropZero() bool {
	if small, ok := n.int64(); ok {
		if small%10 == 0 {
			n.set(int128Of(small / 10))
		}
		return small%10 == 0
	}
	large := n.enlarge()
	var remainder big.Int
	large.term.QuoRem(&large.value, large.factor.SetUint64(10), &remainder)
	if remainder.Sign() == 0 {
		large.value.Set(&large.term)
	}
	return remainder.Sign() == 0
}

func (n *integer) int64() (int64, bool) {
	if n.isLarge {
		return n.large.value.Int64(), n.large.value.IsInt64()
	}
	return int64(n.small.low), n.small.isInt64()
}

// append appends n in decimal digits.
func (n *integer) append(dst []byte) []byte {
	if small, ok := n.int64(); ok {
		return strconv.AppendInt(dst, small, 10)
	}
	if n.isLarge {
		return n.large.value.Append(dst, 10)
	}
	magnitude := n.small
	if magnitude.high < 0 {
		dst = append(dst, '-')
		magnitude = magnitude.negated()
	}
	upper, lower := bits.Div64(uint64(magnitude.high), magnitude.low, 1e19) // 2^127 / 10^19 fits in 64 bits
	if upper == 0 {
		return strconv.AppendUint(dst, lower, 10)
	}
	dst = strconv.AppendUint(dst, upper, 10)
	for unit := uint64(1e18); unit > 0; unit /= 10 {
		dst = append(dst, byte('0'+lower/unit%10))
	}
	return dst
}
