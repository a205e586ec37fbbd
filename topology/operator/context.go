package operator

import "time"

// Context is what one call of an operator may do. It is valid until that call returns, and is not for concurrent use.
// Only weir implements it, and may add methods.
//
// State and timers belong to the record's group, so they need `by` on the step; without it, using them fails the call.
type Context interface {
	// Emit passes on r as it now is. r may be changed and emitted again.
	Emit(r Record)
	// New returns a record of value, as encoding/json writes it, or with no fields if that is nil. It has the key, time
	// and headers with which the call's own record came.
	New(value any) Record

	// Get returns a copy of a state entry, or nil if there is none. Entry is its typed form.
	Get(name string) []byte
	// Put sets a state entry, which stays until it is deleted.
	Put(name string, value []byte)
	// Delete removes a state entry, if there is one.
	Delete(name string)

	// SetTimer sets the timer of that name, or moves it, to an event time. The operator must be Timed. A time that the
	// watermark has passed stands for the watermark. In a call of Timer, it must be later than that timer's own.
	SetTimer(name string, at time.Time)
	// ClearTimer removes a timer, if it is set.
	ClearTimer(name string)
}

// Record is a value with its key, event time and headers. It is valid until the call that got it returns, but whatever
// its methods return may be kept. Only weir implements it, and may add methods.
//
// A field is a top-level name. Its readers report false where it is absent, null or of another type.
type Record interface {
	Text(field string) (string, bool)
	// Int reads a whole number that fits, exactly: 7 or 7.0, but not 7.5.
	Int(field string) (int64, bool)
	// Float reads any number, as the nearest float.
	Float(field string) (float64, bool)
	Bool(field string) (value, ok bool)
	// Decode reads the whole value as encoding/json does, but that a number in an `any` is an exact json.Number.
	Decode(into any) error

	// Set replaces a field in place, or adds it at the end, with value as encoding/json writes it.
	Set(field string, value any)
	// Drop removes a field.
	Drop(field string)

	// Key returns the text of $key, and false where there is none.
	Key() (string, bool)
	SetKey(key string)
	// Time returns the event time, in UTC and whole milliseconds.
	Time() time.Time
	// SetTime changes the event time. It may not be earlier than that of the call's own record, since the steps that
	// follow may have closed that time's windows. Digits past the millisecond only break ties in event-time order.
	SetTime(t time.Time)
	// Header returns the last header of that name.
	Header(name string) (string, bool)
	// SetHeader replaces every header of that name.
	SetHeader(name, value string)
}
