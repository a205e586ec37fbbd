package record

import "bytes"

// deferred is the kind of a Body that is an object still in the encoding that it came in, which its text holds. Since
// the mark is in the Body itself, assigning to Body ends the deferral. No other Value has this kind.
const deferred = Object + 1

// Renderer turns the bytes of a deferred body into typed JSON. It must be safe for concurrent use.
type Renderer interface {
	// Render appends the object that encoded stands for. It cannot fail, since encoded has been checked.
	Render(dst, encoded []byte) []byte
}

// Defer makes the body an object that is rendered only if something needs more of it than the columns.
func (r *Record) Defer(encoded []byte, by Renderer) {
	r.Body, r.renderer = Value{kind: deferred, text: String(encoded)}, by
}

// Decoded returns the body, without the edits. It does not use the Arena.
func (r *Record) Decoded() Value {
	r.settle()
	return r.Body
}

func (r *Record) settle() {
	if r.Body.kind == deferred {
		r.render()
	}
}

// render writes to the record's own buffer: its caller may be appending to the Arena, or be about to release it.
func (r *Record) render() {
	r.rendered = r.renderer.Render(r.rendered[:0], Bytes(r.Body.text))
	r.Body = Value{kind: Object, text: String(r.rendered), plain: bytes.IndexByte(r.rendered, decimalMark) < 0}
	if r.Meta != nil && r.Memo != nil {
		r.Memo.pin(r.Body.text)
	}
}
