package avro

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
)

// Decoder reads values by one Reading. It is not safe for concurrent use.
type Decoder struct {
	root    *plan
	reads   []*record.Field
	columns [][]int // for the root, or each of its branches: the column of each member, or -1
	walker  walker
}

// NewDecoder returns a Decoder that fills the columns of reads.
func (g *Reading) NewDecoder(reads []*record.Field) *Decoder {
	d := &Decoder{root: g.root, reads: reads}
	tops := g.root.branches
	if tops == nil {
		tops = []*plan{g.root}
	}
	for _, p := range tops {
		columns := make([]int, len(p.members))
		for i, m := range p.members {
			columns[i] = -1
			for _, f := range reads {
				if f.Name == m.name && m.label != "" {
					columns[i] = f.Column
				}
			}
		}
		d.columns = append(d.columns, columns)
	}
	return d
}

// Decode checks all of body, and sets the decoder's columns and r's Body, which is deferred where it is a record. They
// alias body or r's Arena. After an error they are null.
func (d *Decoder) Decode(body []byte, r *record.Record) error {
	d.clear(r)
	if f := d.decode(body, r); f != nil {
		d.clear(r)
		return invalid(f)
	}
	return nil
}

// Value checks all of body, and returns its value, which aliases body or a.
func (d *Decoder) Value(body []byte, a *record.Arena) (record.Value, error) {
	v, f := d.value(body, a)
	if f != nil {
		return record.Value{}, invalid(f)
	}
	return v, nil
}

func invalid(f *fault) error { return fmt.Errorf("invalid Avro: %w", f) }

func tooLarge() *fault {
	return faultf("as JSON the value has more than the limit of %d bytes", record.MaxBytes)
}

func (d *Decoder) clear(r *record.Record) {
	r.Body = record.Value{}
	for _, f := range d.reads {
		r.Columns[f.Column] = record.Value{}
	}
}

func (w *walker) finish() *fault {
	if w.i < len(w.b) {
		return faultf("the value ends after %d of its %d bytes; was it written with another schema?", w.i, len(w.b))
	}
	return nil
}

func (d *Decoder) value(body []byte, a *record.Arena) (record.Value, *fault) {
	w := &d.walker
	w.start(body)
	f := w.check(d.root)
	if f == nil {
		f = w.finish()
	}
	if f != nil {
		return record.Value{}, f
	}
	w.start(body)
	v, ok := w.value(d.root, a)
	if !ok || len(v.Text()) > record.MaxBytes {
		return record.Value{}, tooLarge()
	}
	return v, nil
}

func (d *Decoder) decode(body []byte, r *record.Record) (f *fault) {
	w := &d.walker
	p := d.root
	top := 0
	w.start(body)
	if p.base == tUnion {
		top, f = w.index("union", len(p.branches))
		if f != nil {
			return f
		}
		p = p.branches[top]
	}
	if p.base != tRecord || p.kind != record.Object || p.refusal != nil {
		return d.decodeWhole(body, r)
	}
	fields := body[w.i:]
	w.depth = 1
	w.items = len(p.members)
	w.most = p.most
	for i, column := range d.columns[top] {
		m := &p.members[i]
		var v record.Value
		switch q := m.plan; {
		case q == nil:
			v = m.fallback
		case q.base == tLong && q.kind == record.Int:
			var n int64
			n, f = w.long()
			v = q.declared(record.OfInt(n))
			w.most = w.most + q.most
		case q.base == tString && q.as == tString:
			var s string
			s, f = w.text()
			v = record.OfText(s)
			w.most = w.most + q.most
		case column < 0:
			f = w.check(q)
		default:
			v, f = w.checkedValue(q, r.Arena)
		}
		if f != nil {
			return f.inField(m.name)
		}
		if column >= 0 {
			r.Columns[column] = v
		}
	}
	f = w.finish()
	if f != nil {
		return f
	}
	if w.most+maxEscape*len(body) <= record.MaxBytes {
		r.Defer(fields, p)
		return nil
	}
	w.start(fields) // only rendering it shows whether it is too large
	var ok bool
	r.Body, ok = w.value(p, r.Arena)
	if !ok {
		return tooLarge()
	}
	return nil
}

func (w *walker) checkedValue(p *plan, a *record.Arena) (record.Value, *fault) {
	start := w.i
	if f := w.check(p); f != nil {
		return record.Value{}, f
	}
	items := w.items
	most := w.most
	w.i = start
	v, ok := w.value(p, a)
	w.items = items
	w.most = most
	if !ok {
		return v, tooLarge()
	}
	return v, nil
}

// decodeWhole is for what is no record. Of that, only a map has fields.
func (d *Decoder) decodeWhole(body []byte, r *record.Record) (f *fault) {
	r.Body, f = d.value(body, r.Arena)
	for _, field := range d.reads {
		r.Columns[field.Column] = r.Body.Member(field.Name, r.Arena)
	}
	return f
}
