package aggregate_test

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
)

func withKey(r *record.Record) string {
	if r.Tombstone {
		return fmt.Sprintf("%s gone", r.RawKey)
	}
	return fmt.Sprintf("%s %s", r.RawKey, r.AppendJSON(nil))
}

func TestEqualValuesShareAGroupThatKeepsItsTypesInEveryWindow(t *testing.T) {
	for _, window := range []string{"tumbling: 10ms", "hopping: 10ms, every: 5ms", "session: 10ms", "sliding: 10ms", "count: 2"} {
		for _, c := range []struct{ first, second, want string }{
			{`7`, `7.0`, `7`},
			{`"7"`, `"7"`, `"7"`},
			{`7`, `"7"`, `"7"`},
			{`"true"`, `true`, `"true"`},
			{`[{"a":"7"}]`, `[{"a":7}]`, `[{"a":"7"}]`},
		} {
			r := steptest.New(t, "{id: a, aggregate: {by: k, window: {"+window+"}, fields: {n: count(), d: count_distinct(k)}}}")
			results := map[string]bool{}
			r.Format = func(result *record.Record) string {
				member := func(name string) []byte { return result.Value().Member(name, result.Arena).AppendJSON(nil) }
				results[fmt.Sprintf("%s %s %s", member("k"), member("n"), member("d"))] = true
				return ""
			}
			r.Add(1, `{"k":`+c.first+`}`)
			r.EndBatch(0)
			r.Add(1, `{"k":`+c.second+`}`)
			r.Close()
			if len(results) != 1 || !results[c.want+" 2 1"] {
				t.Errorf("%s over %s and %s gives %v", window, c.first, c.second, results)
			}
		}
	}
}

func TestAnUpdatedGroupKeepsTheKeyThatItWasFirstEmittedUnder(t *testing.T) {
	r := steptest.New(t, "{id: a, aggregate: {by: [a, b], ttl: 10ms, fields: {n: count()}}}")
	r.Format = withKey
	r.Add(1, `{"a":7,"b":"8"}`)
	r.Want(0, `[7,"8"] {"a":7,"b":"8","n":1}`)
	r.Add(2, `{"a":"7","b":8}`)
	r.Want(0, `[7,"8"] {"a":7,"b":"8","n":2}`)
	r.WantHeld(`["7",8]`, `{"a":7,"b":"8","n":2}`)

	r.Add(50, `{"a":"7","b":"8"}`) // the key has lapsed, but no tombstone has gone out
	r.Want(0, `[7,"8"] {"a":7,"b":"8","n":1}`)
	r.Want(60, `[7,"8"] gone`)
}

func TestAStepWithTypedKeysKeepsANumberAndItsTextApart(t *testing.T) {
	r := steptest.New(t, "{id: a, aggregate: {by: k, fields: {d: count_distinct(v)}}}")
	r.TypedKeys = true
	r.Restart(nil)
	for _, value := range []string{`{"k":7,"v":1}`, `{"k":7,"v":"1"}`, `{"k":"7","v":1}`} {
		r.Add(1, value)
	}
	r.Want(0, `{"k":7,"d":2} {"k":"7","d":1}`)
	r.WantHeld("7", `{"k":7,"d":2} {"k":"7","d":1}`)
}

func TestTheNullGroupIsQueriedByItsKafkaKey(t *testing.T) {
	r := steptest.New(t, "{id: a, aggregate: {by: k}}")
	for _, value := range []string{`{}`, `{"k":"null"}`, `{"k":"\"null\""}`} {
		r.Add(1, value)
	}
	r.EndBatch(0)
	r.WantHeld(`null`, `{"k":null}`)
	r.WantHeld(`"null"`, `{"k":"null"}`)
	r.WantHeld(`""null""`, `{"k":"\"null\""}`)

	total := steptest.New(t, "{id: a, aggregate: {fields: {n: count()}}}")
	total.Add(1, `{}`)
	total.EndBatch(0)
	total.WantHeld(`null`, `{"n":1}`)
}
