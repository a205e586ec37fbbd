package avro

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/record"
)

// floatValue gives text for the floats that JSON and expressions do not have.
func floatValue(f float64) record.Value {
	switch {
	case math.IsNaN(f):
		return record.OfText("NaN")
	case math.IsInf(f, 1):
		return record.OfText("Infinity")
	case math.IsInf(f, -1):
		return record.OfText("-Infinity")
	}
	return record.OfFloat(f)
}

// unbounded returns the float that floatValue gives this text for.
func unbounded(text string) (float64, bool) {
	const javaNaN = 0x7ff8 << 48
	switch text {
	case "NaN":
		return math.Float64frombits(javaNaN), true
	case "Infinity":
		return math.Inf(1), true
	case "-Infinity":
		return math.Inf(-1), true
	}
	return 0, false
}

// widen returns the double that has the shortest digits of f.
func widen(f float32) float64 { return reformat(float64(f), 32, 64) }

// reformat reads the shortest digits of a float of one size as a float of another.
func reformat(f float64, from, to int) float64 {
	var room [32]byte
	f, _ = strconv.ParseFloat(record.String(strconv.AppendFloat(room[:0], f, 'e', -1, from)), to) // out of range is an infinity
	return f
}

func appendFloat(dst []byte, b base, f float64) []byte {
	if b == tFloat {
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f)))
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

// appendUnscaled appends the digits of b, a big-endian two's complement of at most maxDecimalBytes.
func appendUnscaled(dst, b []byte) []byte {
	var fill uint64
	if len(b) > 0 && b[0] >= 0x80 {
		fill = math.MaxUint64
	}
	if len(b) <= 8 {
		for _, c := range b {
			fill = fill<<8 | uint64(c)
		}
		return strconv.AppendInt(dst, int64(fill), 10)
	}
	// math/big would allocate. The words hold the magnitude, least significant first.
	var room [maxDecimalBytes / 8]uint64
	words := room[:(len(b)+7)/8]
	for i := range b {
		words[i/8] |= uint64(b[len(b)-1-i]^byte(fill)) << (i % 8 * 8)
	}
	if fill != 0 {
		dst = append(dst, '-')
		for i, carry := 0, uint64(1); carry != 0; i++ {
			words[i], carry = bits.Add64(words[i], 0, carry)
		}
	}
	start := len(dst)
	for len(words) > 0 {
		var rest uint64
		for i := len(words) - 1; i >= 0; i-- {
			words[i], rest = bits.Div64(rest, words[i], 1e18)
		}
		for range 18 {
			dst = append(dst, '0'+byte(rest%10))
			rest = rest / 10
		}
		if last := len(words) - 1; words[last] == 0 {
			words = words[:last]
		}
	}
	for len(dst) > start+1 && dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	slices.Reverse(dst[start:])
	return dst
}

// placePoint divides the integer that is spelled in dst[start:] by ten to the power of scale.
func placePoint(dst []byte, start, scale int) []byte {
	if scale == 0 {
		return dst
	}
	if scale < 0 {
		return strconv.AppendInt(append(dst, 'e'), int64(-scale), 10)
	}
	if dst[start] == '-' {
		start++
	}
	if digits := len(dst) - start; digits <= scale {
		zeros := scale + 1 - digits
		dst = append(dst, make([]byte, zeros)...)
		copy(dst[start+zeros:], dst[start:])
		for i := range zeros {
			dst[start+i] = '0'
		}
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}
