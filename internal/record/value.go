// Package record holds the values and records that flow through a topology, and their encodings as JSON, as keys
// and in state. It imports no other package of weir.
package record

import (
	"math"
	"unsafe"
)

// Kind is the type of a Value. The numbers are stored in state, so they never change.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Int
	Float
	Decimal
	Text
	List
	Object
)

var kindNames = [...]string{"null", "boolean", "integer", "float", "decimal", "text", "list", "object"}

func (k Kind) String() string { return kindNames[k] }

// Value is one tagged value. The zero Value is null.
//
// Lists and objects are kept as typed JSON (see typed.go) and walked on demand, so a Value has one pointer and
// nothing to free. A number read from JSON keeps its spelling beside its value, and is written back digit for digit.
// An integer too long for 64 bits is a Decimal.
//
// The text usually aliases a fetch buffer or an Arena, and is valid only until the task takes its next record.
// Whatever outlives that is copied. A fifth field would keep the compiler from holding a Value in registers.
type Value struct {
	text  string
	bits  uint64 // a scalar; for an Object, the buckets known to hold none of its names
	kind  Kind
	plain bool // the text of a Text or an Object is known to be fit for JSON as it is: nothing to escape, no decimalMark. For a number, see IsMillis
}

// OfBool returns b as a Value.
func OfBool(b bool) Value {
	if b {
		return Value{kind: Bool, bits: 1}
	}
	return Value{kind: Bool}
}

// OfInt returns n as a Value.
func OfInt(n int64) Value { return Value{kind: Int, bits: uint64(n)} }

// OfFloat returns f, which must be finite, as a Value.
func OfFloat(f float64) Value { return Value{kind: Float, bits: math.Float64bits(f)} }

// OfDecimal returns the exact number that digits, a valid JSON number, spells.
func OfDecimal(digits string) Value { return Value{kind: Decimal, text: digits} }

// OfText returns s as a Value.
func OfText(s string) Value { return Value{kind: Text, text: s} }

// OfList returns the list that json, a valid array in plain or typed JSON, spells.
func OfList(json string) Value { return Value{kind: List, text: json} }

// OfObject returns the object that json, a valid object in plain or typed JSON, spells.
func OfObject(json string) Value { return Value{kind: Object, text: json} }

// Kind returns the type of v.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.kind == Null }

// IsNumber reports whether v is an Int, a Float or a Decimal.
func (v Value) IsNumber() bool { return v.kind >= Int && v.kind <= Decimal }

// Bool returns the value of a Bool.
func (v Value) Bool() bool { return v.bits != 0 }

// Int returns the value of an Int.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns the value of a Float.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Text returns the content of a Text, the typed JSON of a List or an Object (which must not leave weir), and the
// digits of a Decimal. For an Int or a Float it is the spelling that the number was read with, or empty where it was computed.
func (v Value) Text() string { return v.text }

// String views b as a string without copying. The string is valid for as long as b is left unchanged.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes views s as bytes without copying. They must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
