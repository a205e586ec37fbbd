package large

import "testing"

func TestOnlyTheRightResultsPass(t *testing.T) {
	for _, c := range []struct {
		name          string
		updates       bool
		records       []string
		wrong, passes bool
	}{
		{name: "right", records: []string{`{"k":1,"v":2}`}, passes: true},
		{name: "missing"},
		{name: "twice", records: []string{`{"k":1,"v":2}`, `{"k":1,"v":2}`}, wrong: true},
		{name: "too low", records: []string{`{"k":1,"v":1}`}, wrong: true},
		{name: "of another key", records: []string{`{"k":0,"v":2}`}, wrong: true},
		{name: "of no key", records: []string{`{"k":7,"v":2}`}, wrong: true},
		{name: "null", records: []string{`{"k":1,"v":null}`}, wrong: true},
		{name: "updated", updates: true, records: []string{`{"k":1,"v":1}`, `{"k":1,"v":2}`}, passes: true},
		{name: "updated too far", updates: true, records: []string{`{"k":1,"v":3}`}, wrong: true},
	} {
		r := newResults(job{results: 2, read: keyAndValue, updates: c.updates})
		r.add(1, 2)
		for _, record := range c.records {
			r.check([]byte(record))
		}
		if c.wrong != (r.err != nil) || r.decided() != (c.wrong || c.passes) {
			t.Errorf("%s: %d are missing, and the error is %v", c.name, r.missing, r.err)
		}
	}
}
