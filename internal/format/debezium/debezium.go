// Package debezium takes rows and keys out of Debezium's change events. It imports only record.
//
// Kafka Connect's JSON converter may wrap an event as {"schema": ..., "payload": ...}. That schema tells which columns
// are decimals, dates, times and timestamps, and they become the values that Avro's logical types do. Without the
// wrapper nothing is known, and values stay as they are: a decimal is Base64 text, which the function
// decimal_from_base64 reads, a date is a count of days, and a timestamp counts in the unit of its column.
package debezium

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/record"
)

// Unwrapper reads the events of one task. The zero value is ready. It is not safe for concurrent use.
type Unwrapper struct {
	rows, keys schemas
	converter  converter
	// The event that Row has last read, and the schema in its wrapper.
	last   parts
	schema record.Value
}

// ErrTruncate is what Row returns for a truncate, which only a reader that stores the rows can apply.
var ErrTruncate = errors.New(`the Debezium event is a truncate (op "t"), which names no row; leave these out with the connector's skipped.operations`)

// parts are the members of an event, or of its wrapper, that matter.
type parts struct {
	op, before, after, source, time record.Value
	schema, payload                 record.Value

	members    int
	hasPayload bool
	hasSchema  bool
}

func partsOf(v record.Value, a *record.Arena) (p parts) {
	for members := v.Members(); ; p.members++ {
		name, member, ok := members.Next(a)
		if !ok {
			return p
		}
		switch name {
		case "op":
			p.op = member
		case "before":
			p.before = member
		case "after":
			p.after = member
		case "source":
			p.source = member
		case "ts_ms":
			p.time = member
		case "schema":
			p.schema = member
			p.hasSchema = member.IsNull() || member.Kind() == record.Object
		case "payload":
			p.payload = member
			p.hasPayload = true
		}
	}
}

// Row returns the row as an event leaves it, which is an object that aliases event or a, or else says that it is deleted.
// A deleted row is as much of it as the event still tells, and may be null.
func (u *Unwrapper) Row(event record.Value, a *record.Arena) (row record.Value, deleted bool, err error) {
	var schema record.Value
	p := partsOf(event, a)
	if p.hasPayload && p.hasSchema && p.op.IsNull() {
		schema = p.schema
		event = p.payload
		p = partsOf(event, a)
	}
	u.last = p
	u.schema = schema
	if event.IsNull() {
		return row, true, nil
	}
	if p.op.Kind() != record.Text {
		return row, false, notAChange(event, a)
	}
	switch op := p.op.Text(); op {
	case "c", "r", "u":
	case "d":
		return u.lastRow(p.before, schema, a), true, nil
	case "t":
		return row, false, ErrTruncate
	case "m":
		return row, false, errors.New(`the Debezium event is a logical decoding message (op "m"), not a change to a row; read its topic without unwrap`)
	default:
		return row, false, fmt.Errorf(`the Debezium event has op %.20q, which is none of "c", "r", "u" and "d"`, op)
	}
	if p.after.Kind() != record.Object {
		row, err = document(p.after, a)
		return row, false, err
	}
	shape, err := u.rows.shapeOf(schema, a)
	if err != nil {
		return row, false, err
	}
	row, err = u.converter.convert(p.after, shape.field("after"), a)
	return row, false, err
}

// lastRow returns null rather than an error, since a deletion holds whatever its row was.
func (u *Unwrapper) lastRow(before, schema record.Value, a *record.Arena) (row record.Value) {
	if shape, err := u.rows.shapeOf(schema, a); err == nil && before.Kind() == record.Object {
		if converted, err := u.converter.convert(before, shape.field("before"), a); err == nil {
			return converted
		}
	}
	return row
}

// Key returns a record's key without its wrapper, and the object of its columns. A key of one column is that column's
// value.
func (u *Unwrapper) Key(wrapped record.Value, a *record.Arena) (key, columns record.Value, err error) {
	columns = wrapped
	if p := partsOf(wrapped, a); p.hasPayload && p.hasSchema && p.members == 2 {
		shape, err := u.keys.shapeOf(p.schema, a)
		if err != nil {
			return key, key, err
		}
		columns, err = u.converter.convert(p.payload, shape, a)
		if err != nil {
			return key, key, err
		}
	}
	members := columns.Members()
	_, first, some := members.Next(a)
	if _, _, more := members.Next(a); some && !more {
		return first, columns, nil
	}
	return columns, columns, nil
}

// document reads an `after` that is no object. MongoDB's connector gives the document as JSON in a string.
func document(after record.Value, a *record.Arena) (record.Value, error) {
	switch after.Kind() {
	case record.Null:
		return after, errors.New(`the Debezium event has no row in "after"; for MongoDB, set capture.mode to change_streams_update_full`)
	case record.Text:
		row, err := record.ParseJSON(after.Text(), a)
		if err != nil {
			return record.Value{}, fmt.Errorf(`the Debezium event's "after" is text, but no document in JSON: %w`, err)
		}
		after = row
		if row.Kind() == record.Object {
			return row, nil
		}
	}
	return record.Value{}, fmt.Errorf(`the Debezium event's "after" is of type %s, and a row is an object`, after.Kind())
}

// notAChange knows the other records that a connector writes.
func notAChange(event record.Value, a *record.Arena) error {
	has := func(name string) bool { return !event.Member(name, a).IsNull() }
	var what string
	switch {
	case event.Kind() != record.Object:
		return fmt.Errorf("the record is of type %s, and a Debezium change event is an object", event.Kind())
	case has("ddl") || has("tableChanges"):
		what = "schema change"
	case has("status") && has("id") && (has("event_count") || event.Member("status", a).Text() == "BEGIN"):
		what = "transaction boundary"
	case has("ts_ms") && event.Len() == 1:
		what = "heartbeat"
	default:
		return errors.New(`the record has no "op", so it is no Debezium change event; if the connector flattens its events, remove unwrap`)
	}
	return fmt.Errorf("the record is a Debezium %s, not a change to a row; read the topic of a table", what)
}
