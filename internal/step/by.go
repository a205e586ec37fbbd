package step

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
)

// ByOption declares the key by which a step groups.
var ByOption = spec.Option{Name: "by", Type: spec.Projections, Doc: "the group key; without it, all records form one group"}

// Assignment is a field and the expression that gives its value.
type Assignment struct {
	Field *record.Field
	Expr  *expr.Expr
}

// Assignments returns what a file has written, without the nodes that it was read from.
func Assignments(written []spec.Named) (all []Assignment) {
	for _, named := range written {
		all = append(all, Assignment{named.Field, named.Expr})
	}
	return all
}

// Tuple is a key of one or more expressions.
type Tuple struct {
	Parts []*expr.Expr
	// Whole is the only part, or else an expression that gives the list of them.
	Whole *expr.Expr
}

// By is what a step groups by.
type By []Assignment

// Exprs returns the expressions, for Traits.Key.
func (by By) Exprs() (exprs []*expr.Expr) {
	for _, part := range by {
		exprs = append(exprs, part.Expr)
	}
	return exprs
}

// String describes the expressions, for Traits.Definition.
func (by By) String() string {
	var parts []string
	for _, part := range by {
		parts = append(parts, part.Expr.String())
	}
	return "by [" + strings.Join(parts, ", ") + "]"
}

// Key returns the key of r's group, in buffer's room. No such key is a prefix of another. null says that some part of
// it is. Where there is no key, it has failed r.
func (by By) Key(buffer []byte, r *record.Record, env *Env) (key []byte, null, ok bool) {
	key, null, _, ok = by.key(buffer, r, env)
	return key, null, ok
}

// KeyAndTypedKey returns what Key and TypedKey do. It skips the work of the second where it can.
func (by By) KeyAndTypedKey(buffer, typedBuffer []byte, r *record.Record, env *Env) (key, typedKey []byte, ok bool) {
	key, _, mayDiffer, ok := by.key(buffer, r, env)
	if !ok || !mayDiffer {
		return key, typedBuffer[:0], ok
	}
	return key, by.TypedKey(typedBuffer, key, r), true
}

// key is Key, and also reports whether the typed key may differ from it.
func (by By) key(buffer []byte, r *record.Record, env *Env) (key []byte, null, mayDiffer, ok bool) {
	key = buffer[:0]
	for i := range by {
		v, err := by[i].Expr.Eval(r)
		if err != nil {
			env.Fail(r, Eval, fmt.Errorf("by %s: %w", by[i].Field.Name, err))
			return key, false, false, false
		}
		tag := len(key)
		key = env.AppendKey(key, v, r.Arena)
		switch v.Kind() {
		case record.Null:
			null = true
		case record.Text:
			mayDiffer = mayDiffer || record.Kind(key[tag]) != record.Text
		case record.List, record.Object:
			mayDiffer = true
		}
	}
	return key, null, mayDiffer, env.fits(key, r)
}

// TypedKey returns, in buffer's room, r's group with the types that r gives its parts, or nothing if key has those
// types itself. key is what Key returned for r.
//
// A key holds the text "7" as the number 7. A step that emits its group stores the typed key too, so that ids which
// came in as text go out as text.
func (by By) TypedKey(buffer, key []byte, r *record.Record) []byte {
	typed := buffer[:0]
	for i := range by {
		v, _ := by[i].Expr.Eval(r) // Key has evaluated it without an error
		typed = record.AppendKey(typed, v, r.Arena)
	}
	if bytes.Equal(typed, key) {
		return typed[:0]
	}
	return typed
}

// Fields returns the fields that the expressions read.
func (by By) Fields() (fields []*record.Field) {
	for _, part := range by {
		for _, use := range part.Expr.Fields() {
			if !slices.Contains(fields, use.Field) {
				fields = append(fields, use.Field)
			}
		}
	}
	return fields
}

// AppendKey appends v as a part of a group's key or as a distinct value, in the step's key encoding.
func (e *Env) AppendKey(dst []byte, v record.Value, arena *record.Arena) []byte {
	if e.TypedKeys {
		return record.AppendKey(dst, v, arena)
	}
	return record.AppendEqualityKey(dst, v, arena)
}

func (e *Env) fits(key []byte, r *record.Record) bool {
	if len(key) > MaxKeyBytes {
		e.Fail(r, TooLarge, fmt.Errorf("the key has %d bytes, and the limit is %d", len(key), MaxKeyBytes))
	}
	return len(key) <= MaxKeyBytes
}

// Group is the values of a By, which alias the key that they were read from.
type Group []record.Value

// Read fills the group from the front of a state key, and returns what follows.
func (g Group) Read(stateKey []byte) (rest []byte, err error) {
	if len(stateKey) < SlotBytes {
		return nil, fmt.Errorf("the key %q lacks its slot", stateKey)
	}
	return g.readParts(stateKey[SlotBytes:])
}

// ReadTyped is Read, except that it takes the values from typedKey, which is from By.TypedKey, unless that is empty.
func (g Group) ReadTyped(stateKey, typedKey []byte) (err error) {
	if len(typedKey) == 0 {
		_, err = g.Read(stateKey)
	} else {
		_, err = g.readParts(typedKey)
	}
	return err
}

func (g Group) readParts(key []byte) (rest []byte, err error) {
	for i := range g {
		g[i], key, err = record.ReadKey(key)
		if err != nil {
			return nil, err
		}
	}
	return key, nil
}

// AppendPlace appends what orders a step's results by group.
func (g Group) AppendPlace(dst []byte) []byte {
	for _, v := range g {
		dst = record.AppendSortKey(dst, v)
	}
	return dst
}

// SetKey makes the group a result's key, with its text in m's Arena.
func (g Group) SetKey(m *record.Meta) {
	m.Group = (record.Value{})
	if len(g) == 1 {
		m.Group = g[0]
	} else if len(g) > 1 {
		list := m.Arena.Buffer()
		for _, v := range g {
			list = v.AppendTyped(append(list, ','))
		}
		list[0] = '['
		m.Group = record.OfList(m.Arena.Keep(append(list, ']')))
	}
	m.Key = (record.Value{})
	m.RawKey = nil
	if !m.Group.IsNull() {
		text := m.Arena.Keep(m.Group.AppendText(m.Arena.Buffer()))
		m.Key = record.OfText(text)
		m.RawKey = []byte{}
		if text != "" {
			m.RawKey = record.Bytes(text)
		}
	}
}
