package record

import (
	"encoding/binary"
	"math"
	"strings"
	"sync"
)

// The first byte of a sort key. Sort keys order entries in state, so these never change.
const (
	sortEnd byte = iota // closes a list or an object, so that a shorter one comes first
	sortNull
	sortFalse
	sortTrue
	sortNumber
	sortText
	sortList
	sortObject
)

// AppendSortKey appends bytes that sort as null < false < true < numbers < text < lists < objects, numbers by exact
// value and lists element by element. No key is a prefix of another, so keys can be joined, or inverted to descend.
func AppendSortKey(dst []byte, v Value) []byte {
	switch v.kind {
	case List, Object:
		return appendSortNested(dst, v.text)
	default:
		return appendSortScalar(dst, v)
	}
}

func appendSortScalar(dst []byte, v Value) []byte {
	switch v.kind {
	case Null:
		return append(dst, sortNull)
	case Bool:
		return append(dst, sortFalse+byte(v.bits))
	case Text:
		dst = append(dst, sortText)
		for s := v.text; ; {
			before, after, found := strings.Cut(s, "\x00")
			if dst = append(dst, before...); !found {
				return append(dst, 0, 0)
			}
			dst, s = append(dst, 0, 1), after
		}
	}
	return appendSortNumber(dst, v)
}

// appendSortNumber appends the nearest float, then on which side of it v lies, and only if on either, v's digits.
func appendSortNumber(dst []byte, v Value) []byte {
	f := v.AsFloat()
	ordered := math.Float64bits(f) | 1<<63 // -0 joins 0
	if f < 0 {
		ordered = ^ordered
	}
	dst = binary.BigEndian.AppendUint64(append(dst, sortNumber), ordered)
	if v.kind == Float || v.kind == Int && math.Abs(f) < 1<<53 {
		return append(dst, 1)
	}
	var own, nearest [32]byte
	d := digitsOf(v, own[:0])
	side := -d.sign()
	if !math.IsInf(f, 0) {
		side = d.compare(digitsOf(OfFloat(f), nearest[:0]))
	}
	if dst = append(dst, byte(1+side)); side == 0 {
		return dst
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint64(dst, uint64(d.point)^1<<63)
	dst = append(append(append(dst, d.head...), d.tail...), 0)
	if d.negative {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

var sortArenas = sync.Pool{New: func() any { return new(Arena) }}

func appendSortNested(dst []byte, json string) []byte {
	a := sortArenas.Get().(*Arena)
	defer sortArenas.Put(a)
	s := String(a.canon.rewrite(json))
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '[':
			dst = append(dst, sortList)
		case '{':
			dst = append(dst, sortObject)
		case ']', '}':
			dst = append(dst, sortEnd)
		case ',', ':':
		default:
			end := skipValue(s, i)
			a.Reset()
			dst, i = appendSortScalar(dst, valueOf(s[i:end], a)), end-1
		}
	}
	return dst
}
