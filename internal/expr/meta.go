package expr

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
)

var metaReaders = map[string]evalFunc{
	"$key":       func(r *record.Record) (record.Value, error) { return r.Key, nil },
	"$value":     func(r *record.Record) (record.Value, error) { return r.Value(), nil },
	"$time":      func(r *record.Record) (record.Value, error) { return record.OfMillis(r.Time), nil },
	"$headers":   allHeaders,
	"$topic":     func(r *record.Record) (record.Value, error) { return ifRead(r, record.OfText(r.Topic)), nil },
	"$partition": func(r *record.Record) (record.Value, error) { return ifRead(r, record.OfInt(int64(r.Partition))), nil },
	"$offset":    func(r *record.Record) (record.Value, error) { return ifRead(r, record.OfInt(r.Offset)), nil },
}

// ifRead returns v for a record that came from a topic, and null for the result of a step.
func ifRead(r *record.Record, v record.Value) record.Value {
	if r.Topic == "" {
		return record.Value{}
	}
	return v
}

func headerValue(h record.Header) record.Value {
	if h.Value == nil {
		return record.Value{}
	}
	return record.OfText(record.String(h.Value))
}

func allHeaders(r *record.Record) (record.Value, error) {
	b := newObject()
	defer b.release()
	for _, h := range r.Headers {
		b.set(h.Name, headerValue(h))
	}
	return b.finish(r.Arena)
}

func isHeaderLookup(n *node) bool { return n.op == opMember && n.args[0].isMeta("$headers") }

// headerCode finds one header without building the object of them all.
func headerCode(name code) code {
	eval := name.eval
	return code{eval: func(r *record.Record) (record.Value, error) {
		v, err := eval(r)
		if err != nil || v.IsNull() {
			return v, err
		}
		if v.Kind() != record.Text {
			return record.Value{}, fmt.Errorf("the name of a header is text, not %s", aKind(v.Kind()))
		}
		for i := len(r.Headers) - 1; i >= 0; i-- {
			if r.Headers[i].Name == v.Text() {
				return headerValue(r.Headers[i]), nil
			}
		}
		return record.Value{}, nil
	}}
}
