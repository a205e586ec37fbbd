package record

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// digits is a number taken apart where it lies: 0.<head><tail> times ten to the power of point. Together head and
// tail neither start nor end with a zero, and for zero they are empty. Nothing here costs more for a great exponent.
type digits struct {
	negative   bool
	head, tail string
	point      int64
}

// maxExponent is where reading an exponent stops. Numbers that reach it are ordered as if it were theirs.
const maxExponent = 1e17

// splitNumber takes apart a valid JSON number.
func splitNumber(s string) digits {
	var d digits
	s, d.negative = strings.CutPrefix(s, "-")
	i := skipDigits(s, 0)
	d.head = strings.TrimLeft(s[:i], "0")
	d.point = int64(len(d.head))
	if peek(s, i) == '.' {
		end := skipDigits(s, i+1)
		d.tail, i = s[i+1:end], end
	}
	if d.head == "" {
		significant := strings.TrimLeft(d.tail, "0")
		d.tail, d.point = significant, int64(len(significant)-len(d.tail))
	}
	if d.tail = strings.TrimRight(d.tail, "0"); d.tail == "" {
		d.head = strings.TrimRight(d.head, "0")
	}
	if d.len() == 0 {
		return digits{}
	}
	var exponent int64
	for j := i; j < len(s); j++ {
		if isDigit(s[j]) {
			exponent = min(exponent*10+int64(s[j]-'0'), maxExponent)
		}
	}
	if peek(s, i+1) == '-' {
		exponent = -exponent
	}
	d.point += exponent
	return d
}

// digitsOf takes apart any number, and may use room to spell it. A float that is no int64 counts as its shortest
// digits, which keeps its order among floats and integers.
func digitsOf(v Value, room []byte) digits {
	switch v.kind {
	case Int:
		return splitNumber(String(strconv.AppendInt(room, v.Int(), 10)))
	case Float:
		if n, ok := wholeFloat(v.Float()); ok {
			return splitNumber(String(strconv.AppendInt(room, n, 10)))
		}
		return splitNumber(String(strconv.AppendFloat(room, v.Float(), 'e', -1, 64)))
	}
	return splitNumber(v.text)
}

func (d digits) len() int { return len(d.head) + len(d.tail) }

// at returns digit i, which past the last is '0'.
func (d digits) at(i int) byte {
	if i < len(d.head) {
		return d.head[i]
	}
	return max(peek(d.tail, i-len(d.head)), '0')
}

func (d digits) sign() int {
	if d.negative {
		return -1
	}
	return min(d.len(), 1)
}

func (d digits) compare(e digits) int {
	if d.sign() != e.sign() {
		return cmp.Compare(d.sign(), e.sign())
	}
	order := cmp.Compare(d.point, e.point)
	for i := 0; order == 0 && i < max(d.len(), e.len()); i++ {
		order = cmp.Compare(d.at(i), e.at(i))
	}
	return order * d.sign()
}

func (d digits) whole() bool { return d.point >= int64(d.len()) }

// floor returns the greatest integer that is not above d, where an int64 holds it.
func (d digits) floor() (int64, bool) {
	if d.point > 19 {
		return 0, false
	}
	var n uint64
	for i := range int(max(d.point, 0)) {
		n = n*10 + uint64(d.at(i)-'0')
	}
	if !d.negative {
		return int64(n), n <= math.MaxInt64
	}
	if !d.whole() {
		n++
	}
	return int64(-n), n <= 1<<63
}

// appendTo appends the one spelling of a number other than zero: plain, unless that takes too many zeros.
func (d digits) appendTo(dst []byte) []byte {
	const zeros = "0000000000000000000000000000000000000000"
	if d.negative {
		dst = append(dst, '-')
	}
	n, point, exponent := int64(d.len()), d.point, int64(0)
	if point > n+int64(len(zeros)) || point < -int64(len(zeros)) {
		point, exponent = 1, point-1
	}
	if point <= 0 {
		dst = append(append(dst, "0."...), zeros[:-point]...)
	}
	for i := range n {
		if i == point && i > 0 {
			dst = append(dst, '.')
		}
		dst = append(dst, d.at(int(i)))
	}
	dst = append(dst, zeros[:max(point-n, 0)]...)
	if exponent != 0 {
		dst = strconv.AppendInt(append(dst, 'e'), exponent, 10)
	}
	return dst
}
