package debezium

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"github.com/weirstream/weir/internal/record"
)

// Limits on a decimal. Spelling one takes more than linear time, and a scale costs as many digits.
const (
	maxScale        = 1000
	maxDecimalBytes = 416 // holds any 1,000 digits
)

// decimal reads the two forms of Connect's decimal.format: the unscaled number in Base64, or a plain number.
func (c *converter) decimal(v record.Value, scale int, a *record.Arena) (err error) {
	var digits []byte
	switch {
	case v.IsNumber():
		digits = padded(v.AppendJSON(a.Buffer()), scale)
	case v.Kind() != record.Text:
		return wrongKind(v, decimal)
	case len(v.Text()) > base64.StdEncoding.EncodedLen(maxDecimalBytes):
		return fmt.Errorf("the decimal is longer than %d bytes", maxDecimalBytes)
	default:
		c.unscaled, err = base64.StdEncoding.AppendDecode(c.unscaled[:0], record.Bytes(v.Text()))
		if err != nil || len(c.unscaled) == 0 {
			return fmt.Errorf("the schema has a decimal, and the text %.40q is no number in Base64", v.Text())
		}
		digits = appendScaled(a.Buffer(), c.unscaled, scale)
	}
	c.out = record.OfDecimal(record.String(digits)).AppendTyped(c.out)
	return nil
}

// padded gives a plain number every digit of its scale, as the other form has.
func padded(number []byte, scale int) []byte {
	switch point := bytes.IndexByte(number, '.'); {
	case scale <= 0 || bytes.ContainsAny(number, "eE"):
		return number
	case point < 0:
		return appendZeros(append(number, '.'), scale)
	default:
		return appendZeros(number, scale-(len(number)-point-1))
	}
}

func (c *converter) variableDecimal(v record.Value, a *record.Arena) error {
	if v.Kind() != record.Object {
		return wrongKind(v, variableDecimal)
	}
	scale := v.Member("scale", a)
	if scale.Kind() != record.Int || scale.Int() < -maxScale || scale.Int() > maxScale {
		return errScale
	}
	return c.decimal(v.Member("value", a), int(scale.Int()), a)
}

var errScale = errors.New("the decimal's scale must be a whole number within ±" + strconv.Itoa(maxScale))

// appendScaled describes a big-endian number in two's complement, with scale digits after the point.
func appendScaled(dst, unscaled []byte, scale int) []byte {
	var room [40]byte
	digits := room[:0]
	if len(unscaled) <= 8 {
		n := int64(int8(unscaled[0]))
		for _, b := range unscaled[1:] {
			n = n<<8 | int64(b)
		}
		digits = strconv.AppendInt(digits, n, 10)
	} else {
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		digits = append(digits, n.String()...)
	}
	return appendPointed(dst, digits, scale)
}

// appendPointed describes a whole number with its last scale digits after the point.
func appendPointed(dst, digits []byte, scale int) []byte {
	if digits[0] == '-' {
		dst = append(dst, '-')
		digits = digits[1:]
	}
	switch whole := len(digits) - scale; {
	case scale <= 0 && digits[0] == '0':
		return append(dst, '0')
	case scale <= 0:
		return appendZeros(append(dst, digits...), -scale)
	case whole <= 0:
		return append(appendZeros(append(dst, "0."...), -whole), digits...)
	default:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}
