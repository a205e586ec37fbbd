package record

import (
	"slices"
	"strings"
	"unsafe"
)

// Memo keeps what has been worked out from the long values of a record, for as long as a step emits that record over
// and over, as explode does. Without it, whatever reads the list would walk it again for each element.
//
// Comparing long values would take as long as walking them, so they are told apart by where they lie in memory. That
// holds only for memory that is not written meanwhile: the values that the record had when a scope was opened, which
// are pinned, and the Memo's own results. Work on any other long value is not kept.
type Memo struct {
	pins    []pin
	scopes  []int // where the pins of each open scope start
	entries []*MemoEntry
}

type pin struct {
	text string
	copy string // made on demand, for another goroutine
}

// MemoEntry is the latest run of one piece of work.
type MemoEntry struct {
	work   any
	inputs []Value
	short  []byte // the text of the inputs that are not long
	depth  int    // the number of scopes that must stay open for its inputs and result to be valid

	repeated bool // the inputs have been seen before
	known    bool
	result   Value
	err      error
}

// HasLongValue reports whether a Memo could save any work on r.
func (r *Record) HasLongValue() bool {
	return isLong(r.Body) || slices.ContainsFunc(r.Columns, isLong)
}

func isLong(v Value) bool { return len(v.text) >= longText }

// Open pins r's values. The caller must leave their memory as it is until Close. Scopes nest.
func (m *Memo) Open(r *Record) {
	m.scopes = append(m.scopes, len(m.pins))
	m.pin(r.Body.text)
	for i := range r.Columns {
		m.pin(r.Columns[i].text)
	}
}

// Close ends the latest scope, and forgets all that depends on it.
func (m *Memo) Close() {
	last := len(m.scopes) - 1
	m.pins = slices.Delete(m.pins, m.scopes[last], len(m.pins))
	m.scopes = m.scopes[:last]
	for _, e := range m.entries {
		if e.depth > last {
			e.forget()
		}
	}
}

func (m *Memo) pin(text string) {
	if len(text) >= longText && m.pinOf(text) < 0 {
		m.pins = append(m.pins, pin{text: text})
	}
}

// pinOf returns the index of the first pin that holds text, or -1.
func (m *Memo) pinOf(text string) int {
	for i := range m.pins {
		if contains(m.pins[i].text, text) {
			return i
		}
	}
	return -1
}

// depthOf returns the number of scopes that must stay open for long text to stay as it is. It reports false for text
// that may change at any time.
func (m *Memo) depthOf(text string) (depth int, ok bool) {
	if at := m.pinOf(text); at >= 0 {
		for depth < len(m.scopes) && m.scopes[depth] <= at {
			depth++
		}
		return depth, true
	}
	for _, e := range m.entries {
		if e.known && contains(e.result.text, text) { // it is in no pin, so it is a copy that nothing writes to
			return 0, true
		}
	}
	return 0, false
}

// Entry returns the entry for a piece of work, named by a pointer, whose result depends on nothing but inputs. It returns
// nil where the work is not worth keeping, or cannot be kept.
func (m *Memo) Entry(work any, inputs []Value) *MemoEntry {
	if !slices.ContainsFunc(inputs, isLong) {
		return nil
	}
	e := m.entryOf(work)
	if slices.EqualFunc(e.inputs, inputs, isSame) {
		e.repeated = true
		return e
	}
	e.forget()
	size := 0
	for _, v := range inputs {
		if !isLong(v) {
			size += len(v.text)
			continue
		}
		depth, ok := m.depthOf(v.text)
		if !ok {
			return nil
		}
		e.depth = max(e.depth, depth, 1)
	}
	e.short = slices.Grow(e.short[:0], size)
	for _, v := range inputs {
		if !isLong(v) {
			v, e.short = v.Copy(e.short)
		}
		e.inputs = append(e.inputs, v)
	}
	return e
}

func (m *Memo) entryOf(work any) *MemoEntry {
	for _, e := range m.entries {
		if e.work == work {
			return e
		}
	}
	e := &MemoEntry{work: work}
	m.entries = append(m.entries, e)
	return e
}

// isSame reports whether a value is the input that an entry has kept.
func isSame(kept, v Value) bool {
	if kept.kind != v.kind || kept.bits != v.bits || len(kept.text) != len(v.text) {
		return false
	}
	if isLong(v) {
		return unsafe.StringData(kept.text) == unsafe.StringData(v.text)
	}
	return kept.text == v.text
}

// Keep notes the outcome of an entry's work, and returns the result to go on with. A result that has to be copied is
// kept only from the second run on the same inputs, so work on the element itself allocates nothing.
func (m *Memo) Keep(e *MemoEntry, result Value, err error) Value {
	if result.text != "" {
		depth, unchanging := m.depthOf(result.text)
		switch {
		case unchanging:
			e.depth = max(e.depth, depth)
		case e.repeated:
			result.text = strings.Clone(result.text)
		default:
			return result
		}
	}
	e.known = true
	e.result = result
	e.err = err
	return result
}

// Known reports whether the entry has an outcome.
func (e *MemoEntry) Known() bool { return e.known }

// Outcome returns what was given to Keep.
func (e *MemoEntry) Outcome() (Value, error) { return e.result, e.err }

func (e *MemoEntry) forget() {
	clear(e.inputs)
	*e = MemoEntry{work: e.work, inputs: e.inputs[:0], short: e.short}
}

// lasting returns long text in memory that is never written again, and the number of bytes that it had to copy. A pin is
// copied at most once. It reports false for text that the Memo does not know.
func (m *Memo) lasting(text string) (lasting string, copied int, ok bool) {
	at := m.pinOf(text)
	if at < 0 {
		_, ok = m.depthOf(text)
		return text, 0, ok
	}
	p := &m.pins[at]
	if p.copy == "" {
		p.copy = strings.Clone(p.text)
		copied = len(p.copy)
	}
	return p.copy[offsetIn(p.text, text):][:len(text)], copied, true
}

// offsetIn returns how far into whole part starts, by where they lie in memory. For a part that lies before it, that is huge.
func offsetIn(whole, part string) uintptr {
	return uintptr(unsafe.Pointer(unsafe.StringData(part))) - uintptr(unsafe.Pointer(unsafe.StringData(whole)))
}

// contains reports whether all of part lies in whole's memory.
func contains(whole, part string) bool {
	return len(part) <= len(whole) && offsetIn(whole, part) <= uintptr(len(whole)-len(part))
}

// adopt makes m the Memo of a record that has come from another goroutine. Such a record's text is never written
// again, so the entries stay valid from one record to the next.
func (m *Memo) adopt(r *Record) {
	m.pins = m.pins[:0]
	m.scopes = m.scopes[:0]
	m.Open(r)
	for i := range m.pins {
		m.pins[i].copy = m.pins[i].text
	}
	r.Memo = m
}

// skipValue is the function of that name, for the value of a field in a body.
func (m *Memo) skipValue(body string, i int, f *Field) int {
	e := m.Entry(f, []Value{{text: body[i:]}})
	if e == nil {
		return skipValue(body, i)
	}
	if !e.known {
		m.Keep(e, OfInt(int64(skipValue(body, i)-i)), nil)
	}
	return i + int(e.result.Int())
}
