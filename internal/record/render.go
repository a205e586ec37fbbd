package record

import (
	"strings"
	"unsafe"
)

// longBody is the length from which a body is not searched for escapes as a whole. An exploded record is written once
// for each element, so the work must not grow with the members that are left out.
const longBody = 2 << 10

// outcome is what a record's edits come to. It is worked out when the record is written, so that Set and Undo stay
// a few stores each.
type outcome struct {
	fates []fate // by column, and meaningful only for the columns that have an edit
	used  uint64 // the buckets of the edited names
	heads [buckets]*Field
	name  []byte // room to unescape a member's name
	typed bool   // the fields are being written as typed JSON
}

// fate is what becomes of one edited field.
type fate struct {
	next    *Field // the next edited field in its bucket
	first   int    // its first edit, which holds the value as decoded
	placing int    // the edit that puts it at the end; negative if it is dropped or has been written
	dropped bool   // it has lost its place in the body
	known   bool
}

func (o *outcome) resolve(edits []edit, columns int) {
	if len(o.fates) < columns {
		o.fates = make([]fate, columns)
	}
	for i := range edits {
		o.fates[edits[i].field.Column].known = false
	}
	o.used = 0
	for i := range edits {
		f := edits[i].field
		fa := &o.fates[f.Column]
		if !fa.known {
			*fa = fate{first: i, placing: -1, known: true}
			if o.used>>f.bucket&1 != 0 {
				fa.next = o.heads[f.bucket]
			}
			o.heads[f.bucket] = f
			o.used |= 1 << f.bucket
		}
		if edits[i].drop {
			fa.placing, fa.dropped = -1, true
		} else if fa.placing < 0 {
			fa.placing = i
		}
	}
}

// find returns the edited field of that name, or nil.
func (o *outcome) find(name string) *Field {
	bucket := bucketOf(name) % buckets
	if o.used>>bucket&1 == 0 {
		return nil
	}
	f := o.heads[bucket]
	for f != nil && f.Name != name {
		f = o.fates[f.Column].next
	}
	return f
}

// AppendJSON appends the body with the edits applied. A field that is set keeps its first place in the body, unless
// it was dropped before; the others follow in the order in which they were set. It writes plain JSON, and does not
// use the Arena.
func (r *Record) AppendJSON(dst []byte) []byte {
	if r.Tombstone {
		return append(dst, "null"...)
	}
	if r.settle(); !r.edited() {
		return r.Body.AppendJSON(dst)
	}
	start := len(dst)
	if dst = r.appendEdited(dst, false); r.Body.kind == Object && !r.Body.plain {
		dst = appendUnmarked(dst[:start], String(dst[start:])) // in place: the text only moves down
	}
	return dst
}

// appendEdited copies what is left of the body as it is, with any marks.
func (r *Record) appendEdited(dst []byte, typed bool) []byte {
	r.settle()
	o := &r.outcome
	// Every member is written with a comma behind it, and the last comma becomes the brace.
	o.typed, dst = typed, append(dst, '{')
	if r.Body.kind != Object && setOnce(r.edits) {
		for i := range r.edits {
			dst = r.appendField(dst, r.edits[i].field)
		}
		return closeObject(dst)
	}
	o.resolve(r.edits, len(r.Columns))
	if r.Body.kind == Object {
		dst = r.appendBody(dst)
	}
	for i := range r.edits {
		if f := r.edits[i].field; o.fates[f.Column].placing == i {
			dst = r.appendField(dst, f)
		}
	}
	return closeObject(dst)
}

// setOnce reports true only if each edit sets another field, as those of select and of a result do.
func setOnce(edits []edit) bool {
	var seen uint64
	for i := range edits {
		column := uint64(1) << (edits[i].field.Column & 63)
		if edits[i].drop || seen&column != 0 {
			return false
		}
		seen |= column
	}
	return true
}

func closeObject(dst []byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, '}')
}

func (r *Record) appendField(dst []byte, f *Field) []byte {
	if dst = append(dst, f.label...); r.outcome.typed {
		return append(r.Columns[f.Column].AppendTyped(dst), ',')
	}
	return append(r.Columns[f.Column].AppendJSON(dst), ',')
}

// appendBody appends the body's members, copying each run of untouched ones whole.
func (r *Record) appendBody(dst []byte) []byte {
	o, s := &r.outcome, r.Body.text
	start, more := nextItem(s, 0)
	if more && o.used&^r.Body.bits == 0 { // the scanner saw no name that could be an edited one
		return append(append(dst, s[start:len(s)-1]...), ',')
	}
	escapes := len(s) >= longBody || strings.IndexByte(s, '\\') >= 0
	from, to := start, start
	for more {
		end := skipText(s, start)
		name := s[start+1 : end-1]
		if escapes {
			o.name = appendUnescaped(o.name[:0], name)
			name = String(o.name)
		}
		f := o.find(name)
		if end = afterName(s, end); f == nil {
			end = skipValue(s, end)
		} else {
			end = r.skipEdited(end, f)
		}
		if s[end] == ',' && s[end+1] == '"' {
			start = end + 1
		} else {
			start, more = nextItem(s, end)
		}
		if f == nil {
			to = end
			continue
		}
		dst = appendRun(dst, s[from:to])
		from, to = start, start
		if fa := &o.fates[f.Column]; !fa.dropped && fa.placing >= 0 {
			fa.placing = -1
			dst = r.appendField(dst, f)
		}
	}
	return appendRun(dst, s[from:to])
}

// skipEdited is skipValue for an edited field in the body. It does not walk a list or an object that was decoded from
// that very place, or that the Memo has seen.
func (r *Record) skipEdited(i int, f *Field) int {
	s := r.Body.text
	was := &r.edits[r.outcome.fates[f.Column].first].was
	if was.kind >= List && unsafe.StringData(was.text) == unsafe.StringData(s[i:]) {
		return i + len(was.text)
	}
	if r.Meta != nil && r.Memo != nil {
		return r.Memo.skipValue(s, i, f)
	}
	return skipValue(s, i)
}

func appendRun(dst []byte, members string) []byte {
	if members == "" {
		return dst
	}
	return append(append(dst, members...), ',')
}

// Value returns the record as it now is, which for a tombstone is null. An edited record is rendered into the Arena.
func (r *Record) Value() Value {
	switch {
	case r.Tombstone:
		return Value{}
	case r.edited():
		return OfObject(r.Arena.Keep(r.appendEdited(r.Arena.Buffer(), true)))
	}
	return r.Decoded()
}

// Text returns the content of Value where that is a Text. It renders nothing.
func (r *Record) Text() (string, bool) {
	if r.Tombstone || r.Body.kind != Text || r.edited() {
		return "", false
	}
	return r.Body.text, true
}

// IsObject reports whether Value is one. It renders nothing.
func (r *Record) IsObject() bool { return !r.Tombstone && (r.Body.kind >= Object || r.edited()) }

// HidesFields reports whether the value is no object, but may have objects inside: a list of them, or JSON as text.
func (r *Record) HidesFields() bool {
	kind := r.Body.kind
	if kind != List && kind != Text || r.edited() {
		return false
	}
	first := peek(r.Body.text, skipSpace(r.Body.text, 0))
	return (first == '{' || first == '[') && strings.IndexByte(r.Body.text, '{') >= 0
}

// edited reports whether an edit bears on the body. Dropping a field from what is no object does not.
func (r *Record) edited() bool {
	for i := range r.edits {
		if !r.edits[i].drop || r.Body.kind >= Object {
			return true
		}
	}
	return false
}
