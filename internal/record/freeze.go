package record

import "strings"

const (
	slabBytes = 32 << 10
	// longText is the length from which it pays to find out whether a text has been copied already.
	longText = 256
)

// Frozen is a record on its way to another goroutine. Its text is never written again, and its slices are its own.
type Frozen struct {
	meta      Meta
	body      Value
	renderer  Renderer
	tombstone bool
	hasMemo   bool
	values    []Value // of the fields that it was frozen for, and then of each edit
	edits     []edit
}

// Freezer copies records out of the buffers that their task reuses. Copies go to slabs that are left to the garbage
// collector, so no goroutine has to know when another is done with them. Nothing is scanned again, and a short
// deferred body stays deferred.
type Freezer struct {
	// Bytes counts what has been copied. It is the caller's to reset.
	Bytes int

	slab []byte
	// Texts that need no further copy: the input's, and the latest long ones. An exploded record is frozen once for
	// each element, so the work must not grow with the list.
	input string
	long  [4]string
	turn  int

	freezing *Memo // of the record that is being frozen
	thawed   Memo  // for the thawed records that had one
}

// Message makes into a lasting copy of m. It reuses into's headers.
func (f *Freezer) Message(m, into *Message) {
	*into = Message{Key: f.bytes(m.Key), Value: f.bytes(m.Value), Headers: f.headers(m.Headers, into.Headers), Timestamp: m.Timestamp, Offset: m.Offset}
}

// Input says that the records to come stem from a value that Message has made lasting.
func (f *Freezer) Input(value []byte) { f.input = String(value) }

// Freeze copies r, with the columns of live.
func (f *Freezer) Freeze(r *Record, live []*Field, into *Frozen) {
	if len(r.Body.text) >= longText || r.Memo != nil { // an exploded record must not be rendered once for each element
		r.settle()
	}
	into.renderer = r.renderer
	into.hasMemo = r.Memo != nil
	f.freezing = r.Memo
	m, headers, place := &into.meta, into.meta.Headers, into.meta.Place
	*m = *r.Meta
	m.Memo = nil
	m.Key, m.RawKey, m.Group, m.Topic, m.Origin = f.value(m.Key), f.bytes(m.RawKey), f.value(m.Group), f.text(m.Topic), f.text(m.Origin)
	m.Headers, m.Place, m.Arena, m.Locals = f.headers(r.Headers, headers), append(place[:0], r.Place...), nil, nil
	into.body, into.tombstone, into.values, into.edits = f.value(r.Body), r.Tombstone, into.values[:0], into.edits[:0]
	for _, field := range live {
		into.values = append(into.values, f.value(r.Columns[field.Column]))
	}
	for _, e := range r.edits {
		if !within(e.was.text, f.input) { // it only ever saves a walk over the body
			e.was = Value{}
		}
		into.values, into.edits = append(into.values, f.value(r.Columns[e.field.Column])), append(into.edits, e)
	}
	f.freezing = nil
}

// Thaw makes r what was frozen for live, until the Frozen is next used. f is the Freezer of r's goroutine.
func (f *Freezer) Thaw(frozen *Frozen, live []*Field, r *Record) {
	arena, locals := r.Arena, r.Locals
	*r.Meta = frozen.meta
	r.Arena, r.Locals, r.Body, r.renderer, r.Tombstone = arena, locals, frozen.body, frozen.renderer, frozen.tombstone
	for _, e := range r.edits { // a tombstone passes a step that sets a field, and must then find it null
		r.Columns[e.field.Column] = Value{}
	}
	for i, field := range live {
		r.Columns[field.Column] = frozen.values[i]
	}
	r.edits = append(r.edits[:0], frozen.edits...)
	for i, e := range r.edits {
		r.Columns[e.field.Column] = frozen.values[len(live)+i]
	}
	f.remember(frozen.body.text)
	for i := range frozen.values {
		f.remember(frozen.values[i].text)
	}
	if frozen.hasMemo {
		f.thawed.adopt(r)
	}
}

func (f *Freezer) remember(lasting string) {
	if len(lasting) >= longText && !within(lasting, f.input) {
		f.turn++
		f.long[f.turn%len(f.long)] = lasting
	}
}

func (f *Freezer) headers(headers, into []Header) []Header {
	into = into[:0]
	for _, h := range headers {
		into = append(into, Header{f.text(h.Name), f.bytes(h.Value)})
	}
	return into
}

func (f *Freezer) value(v Value) Value {
	if v.text != "" {
		v.text = f.text(v.text)
	}
	return v
}

// bytes keeps nil and empty apart.
func (f *Freezer) bytes(b []byte) []byte {
	if len(b) == 0 {
		return b[:0:0]
	}
	return Bytes(f.text(String(b)))
}

func (f *Freezer) text(s string) string {
	if s == "" || within(s, f.input) {
		return s
	}
	if len(s) >= longText && f.freezing != nil {
		if lasting, copied, ok := f.freezing.lasting(s); ok {
			f.Bytes += copied
			return lasting
		}
	}
	if len(s) >= longText {
		for _, known := range &f.long {
			if within(s, known) {
				return s
			}
			if s == known {
				return known
			}
		}
	}
	if f.Bytes += len(s); len(s) > slabBytes/4 {
		s = strings.Clone(s)
	} else {
		if len(s) > cap(f.slab)-len(f.slab) {
			f.slab = make([]byte, 0, slabBytes)
		}
		f.slab = append(f.slab, s...)
		s = String(f.slab[len(f.slab)-len(s):])
	}
	f.remember(s)
	return s
}

// within reports whether s is a part of whole, by where it lies in memory.
func within(s, whole string) bool {
	return offsetIn(whole, s) < uintptr(len(whole))
}
