package use

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/record"
)

// draft is an operator.Record. Its text lies in the input or in the call's arena, so what it hands out is copied.
type draft struct {
	call  *call
	meta  record.Meta // its Headers are the draft's own
	body  record.Value
	edits []edit // at most one for each name, in the order in which they were first made
	fresh bool   // the body is the operator's, and its size is yet to be checked
}

type edit struct {
	name  string
	value record.Value
	drop  bool
	done  bool // while rendering
}

func (d *draft) find(name string) *edit {
	for i := range d.edits {
		if d.edits[i].name == name {
			return &d.edits[i]
		}
	}
	return nil
}

func (d *draft) field(name string) record.Value {
	if e := d.find(name); e != nil {
		return e.value
	}
	return d.body.Member(name, &d.call.arena)
}

func (d *draft) Text(field string) (string, bool) {
	if v := d.field(field); v.Kind() == record.Text {
		return strings.Clone(v.Text()), true
	}
	return "", false
}

func (d *draft) Int(field string) (int64, bool) {
	v := d.field(field)
	if arena := &d.call.arena; v.IsNumber() && v.Kind() != record.Int { // as a key, 7.0 is 7
		v, _, _ = record.ReadKey(record.Bytes(arena.Keep(record.AppendKey(arena.Buffer(), v, arena))))
	}
	if v.Kind() != record.Int {
		return 0, false
	}
	return v.Int(), true
}

func (d *draft) Float(field string) (float64, bool) {
	if v := d.field(field); v.IsNumber() && !math.IsInf(v.AsFloat(), 0) {
		return v.AsFloat(), true
	}
	return 0, false
}

func (d *draft) Bool(field string) (value, ok bool) {
	v := d.field(field)
	return v.Kind() == record.Bool && v.Bool(), v.Kind() == record.Bool
}

func (d *draft) Decode(into any) error {
	decoder := json.NewDecoder(bytes.NewReader(d.value().AppendJSON(nil)))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("decoding the record: %w", err)
	}
	return nil
}

func (d *draft) Set(field string, value any) {
	v, err := valueOf(value, &d.call.arena)
	if err != nil {
		d.call.refuse(fmt.Errorf("setting the field %q: %w", field, operatorError(err)))
		return
	}
	d.note(edit{name: field, value: v})
}

func (d *draft) Drop(field string) { d.note(edit{name: field, drop: true}) }

func (d *draft) note(e edit) {
	switch earlier := d.find(e.name); {
	case earlier != nil:
		*earlier = e
	case !utf8.ValidString(e.name):
		d.call.refuse(fmt.Errorf("the field name %q is not UTF-8", e.name))
	case len(d.edits) == maxEdits:
		d.call.refuse(fmt.Errorf("it set or dropped more than the limit of %d fields of one record; pass a map to New instead", maxEdits))
	default:
		d.edits = append(d.edits, e)
	}
}

func (d *draft) Key() (string, bool) {
	if d.meta.Key.IsNull() {
		return "", false
	}
	return string(d.meta.Key.AppendText(nil)), true
}

func (d *draft) SetKey(key string) {
	d.meta.Key = record.OfText(strings.ToValidUTF8(key, "\ufffd"))
	d.meta.RawKey = []byte(key)
	d.meta.Group = record.Value{}
}

func (d *draft) Time() time.Time { return time.UnixMilli(d.meta.Time).UTC() }

func (d *draft) SetTime(t time.Time) {
	if own := time.UnixMilli(d.call.input.Time); t.Before(own) || t.After(lastTime) {
		d.call.refuse(fmt.Errorf("SetTime got %s; the time must be from the record's own, %s, to the year 9999", formatTime(t), formatTime(own)))
		return
	}
	if !t.Equal(d.Time()) { // or setting what Time gave would lose the finer digits
		d.meta.Time = t.UnixMilli()
		d.meta.Nanos = int32(t.Nanosecond() % int(time.Millisecond))
	}
}

func (d *draft) Header(name string) (string, bool) {
	for _, h := range slices.Backward(d.meta.Headers) {
		if h.Name == name {
			return string(h.Value), true
		}
	}
	return "", false
}

func (d *draft) SetHeader(name, value string) {
	others := slices.DeleteFunc(d.meta.Headers, func(h record.Header) bool { return h.Name == name })
	d.meta.Headers = append(others, record.Header{Name: name, Value: []byte(value)})
}

// value renders the body with its edits. As in a record, edits turn a body that is no object into one.
func (d *draft) value() record.Value {
	if len(d.edits) == 0 {
		return d.body
	}
	c := d.call
	c.text = append(c.text[:0], '{')
	members := d.body.Members()
	for name, v, ok := members.Next(&c.arena); ok; name, v, ok = members.Next(&c.arena) {
		if e := d.find(name); e == nil {
			c.text = appendMember(c.text, name, v)
		} else {
			c.text = e.appendOnce(c.text)
		}
	}
	for i := range d.edits {
		c.text = d.edits[i].appendOnce(c.text)
		d.edits[i].done = false
	}
	return record.OfObject(c.arena.Keep(append(append(c.arena.Buffer(), c.text...), '}')))
}

func (e *edit) appendOnce(object []byte) []byte {
	if e.drop || e.done {
		return object
	}
	e.done = true
	return appendMember(object, e.name, e.value)
}

func appendMember(object []byte, name string, v record.Value) []byte {
	if len(object) > 1 {
		object = append(object, ',')
	}
	return v.AppendTyped(append(record.OfText(name).AppendJSON(object), ':'))
}

// valueOf converts the commonest types itself, and leaves the rest, with every error, to encoding/json.
func valueOf(value any, arena *record.Arena) (record.Value, error) {
	switch v := value.(type) {
	case nil:
		return record.Value{}, nil
	case bool:
		return record.OfBool(v), nil
	case int:
		return record.OfInt(int64(v)), nil
	case int64:
		return record.OfInt(v), nil
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return record.OfFloat(v), nil
		}
	case string:
		if utf8.ValidString(v) {
			return record.OfText(v), nil
		}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return record.Value{}, err
	}
	return record.ParseJSON(text.String(), arena)
}
