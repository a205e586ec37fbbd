package debezium

import (
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// PostgreSQL keeps large values apart from their rows (TOAST), and an update's log entry leaves out those that it has not
// changed. Debezium then sends a placeholder, in a form that fits the column's type.
const (
	placeholder       = "__debezium_unavailable_value"
	placeholderBase64 = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="
	placeholderHex    = "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565"
	placeholderHstore = `{"` + placeholder + `":"` + placeholder + `"}`
	// placeholderUUID is the version 3 UUID of the placeholder's bytes.
	placeholderUUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
)

// Unchanged returns the first column of a row that has a placeholder for its value, or nothing.
func Unchanged(row record.Value, a *record.Arena) (column string) {
	text := row.Text()
	if !strings.Contains(text, placeholder) && !strings.Contains(text, placeholderBase64) &&
		!strings.Contains(text, placeholderHex) && !strings.Contains(text, "[") {
		return ""
	}
	members := row.Members()
	for name, v, ok := members.Next(a); ok; name, v, ok = members.Next(a) {
		if isPlaceholder(v, a) {
			return name
		}
	}
	return ""
}

// FillUnchanged returns an updated row with the values of stored, the row before it, in place of its placeholders. If
// stored lacks one of those columns, or is null, it returns that column's name instead.
func FillUnchanged(row, stored record.Value, a *record.Arena) (filled record.Value, missing string) {
	out := append(make([]byte, 0, len(row.Text())+len(stored.Text())), '{') // walking a value uses the arena
	members := row.Members()
	for name, v, ok := members.Next(a); ok; name, v, ok = members.Next(a) {
		if isPlaceholder(v, a) {
			v = stored.Member(name, a)
			if v.IsNull() { // a null is never kept apart
				return record.Value{}, name
			}
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = v.AppendTyped(append(record.OfText(name).AppendJSON(out), ':'))
	}
	return record.OfObject(record.String(append(out, '}'))), ""
}

func isPlaceholder(v record.Value, a *record.Arena) bool {
	switch v.Kind() {
	case record.Text:
		text := v.Text()
		return text == placeholder || text == placeholderBase64 || text == placeholderHex || text == placeholderHstore
	case record.Object: // an hstore, as a map
		return v.Member(placeholder, a).Text() == placeholder
	case record.List:
		switch v.Len() {
		case 1:
			only := v.Index(0, a)
			return only.Kind() == record.Text && (only.Text() == placeholderUUID || isPlaceholder(only, a))
		case len(placeholder):
			return spellsPlaceholder(v, a)
		}
	}
	return false
}

// spellsPlaceholder recognises an array of numbers, which has an element for each byte of the placeholder. Those may be
// decimals, dates or times, so it goes by which of them are equal.
func spellsPlaceholder(list record.Value, a *record.Arena) bool {
	var seen [len(placeholder)]record.Value
	elements := list.Elements()
	for i := range seen {
		seen[i], _ = elements.Next(a)
		for j := range i {
			if record.Equal(seen[i], seen[j], a) != (placeholder[i] == placeholder[j]) {
				return false
			}
		}
	}
	return true
}
