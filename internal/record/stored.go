package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// A stored value is a tag and a payload. These bytes are in state and in topics, so they never change.
//
//	Null, Bool                    nothing; true is Bool|tagMark
//	Int                           a zigzag varint
//	Float                         eight bytes, big-endian
//	Int|tagMark, Float|tagMark    a varint length, and the spelling
//	Decimal, Text, List, Object   a varint length, and the text, which for the last two is typed JSON
//	tagMillis                     a stored Int or Decimal, which is declared to be epoch milliseconds
//
// A group key is the stored form of a canonical value.
const (
	tagMark   = 0x10
	tagMillis = 0x20
)

var errCutShort = errors.New("damaged stored value: it is cut short")

// AppendValue appends v, with its kind and spelling, for ReadValue.
func AppendValue(dst []byte, v Value) []byte {
	if v.needsMillisMark() {
		dst = append(dst, tagMillis)
	}
	tag := byte(v.kind)
	switch {
	case v.kind >= Decimal:
		return appendSized(dst, tag, v.text)
	case v.text != "" && (v.kind != Int || v.bits == 0): // an integer has one spelling, but for -0
		return appendSized(dst, tag|tagMark, v.text)
	case v.kind == Int:
		return binary.AppendVarint(append(dst, tag), v.Int())
	case v.kind == Float:
		return binary.BigEndian.AppendUint64(append(dst, tag), v.bits)
	case v.Bool():
		tag |= tagMark
	}
	return append(dst, tag)
}

func appendSized(dst []byte, tag byte, s string) []byte {
	return append(binary.AppendUvarint(append(dst, tag), uint64(len(s))), s...)
}

// Copy appends v's text to room, which must have the capacity, and returns v with its text there.
func (v Value) Copy(room []byte) (Value, []byte) {
	start := len(room)
	room = append(room, v.text...)
	v.text = String(room[start:])
	return v, room
}

// ReadValue reads what AppendValue wrote at the start of b. The value aliases b.
func ReadValue(b []byte) (v Value, rest []byte, err error) {
	if len(b) == 0 {
		return Value{}, nil, errCutShort
	}
	tag, b := Kind(b[0]), b[1:]
	switch tag {
	case tagMillis:
		if len(b) > 0 && b[0] == tagMillis {
			break
		}
		v, rest, err = ReadValue(b)
		return v.AsMillis(), rest, err
	case Null:
		return Value{}, b, nil
	case Bool, Bool | tagMark:
		return OfBool(tag != Bool), b, nil
	case Int:
		n, size := binary.Varint(b)
		if size <= 0 {
			return Value{}, nil, errCutShort
		}
		return OfInt(n), b[size:], nil
	case Float:
		if len(b) < 8 {
			return Value{}, nil, errCutShort
		}
		f := math.Float64frombits(binary.BigEndian.Uint64(b))
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return Value{}, nil, errors.New("damaged stored value: a float is not finite")
		}
		return OfFloat(f), b[8:], nil
	case Int | tagMark, Float | tagMark, Decimal, Text, List, Object:
		n, size := binary.Uvarint(b)
		if size <= 0 || n > uint64(len(b)-size) {
			return Value{}, nil, errCutShort
		}
		end := size + int(n)
		v, ok := spelled(tag&^tagMark, String(b[size:end]))
		if !ok {
			return Value{}, nil, fmt.Errorf("damaged stored value: it is not a valid %s", tag&^tagMark)
		}
		return v, b[end:], nil
	}
	return Value{}, nil, fmt.Errorf("damaged stored value: unknown tag 0x%02x", byte(tag))
}

// spelled checks stored text, because all that walks a Value trusts it.
func spelled(kind Kind, s string) (Value, bool) {
	switch kind {
	case Text:
		return OfText(s), true
	case List, Object:
		start := skipSpace(s, 0)
		if c := peek(s, start); kind == List && c != '[' || kind == Object && c != '{' {
			return Value{}, false
		}
		end, f := checkValue(s, start, ownText)
		return Value{kind: kind, text: s[start:end]}, f == sound && skipSpace(s, end) == len(s)
	}
	if end, f := checkNumber(s, 0); f != sound || end < len(s) {
		return Value{}, false
	}
	if kind == Decimal {
		return OfDecimal(s), true
	}
	v := numberOf(s)
	return v, v.kind == kind
}

// AppendKey appends v as a typed key, which is the same for 7 and 7.0, but not for "7"; AppendEqualityKey joins all
// three. No key is a prefix of another. dst may be a's Buffer.
func AppendKey(dst []byte, v Value, a *Arena) []byte {
	switch v.kind {
	case Int:
		return binary.AppendVarint(append(dst, byte(Int)), v.Int())
	case Text:
		return appendSized(dst, byte(Text), v.text)
	case Float, Decimal:
		var room [64]byte
		number, _ := canonicalNumber(v, room[:0])
		return AppendValue(dst, number)
	case List, Object:
		return appendSized(dst, byte(v.kind), String(a.canon.rewrite(v.text)))
	}
	return AppendValue(dst, v)
}

// ReadKey reads the key at the start of b as its canonical value: 7 for 7.0. The value aliases b.
func ReadKey(b []byte) (v Value, rest []byte, err error) { return ReadValue(b) }
