package aggregate_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

// These bytes stand in shuffles and changelogs, so a change to them needs a new version.
func TestGoldenBytes(t *testing.T) {
	j := join(t, "by: k, window: {tumbling: 1s}, fields: {n: count(), s: sum(v), l: last(k), d: count_distinct(v)}", newState())
	j.add(1001, `{"k":"a","v":3}`)
	j.add(1004, `{"k":"a","v":0.5}`)
	j.want(0, "")
	const cells = "04  ff8884c95d 01 04  0fd221e868 0b 04 06 3fe0000000000000" +
		"db34eb09b7 10 050161 00 1780000000000003ec696e00000000000000000000000002"
	key := record.AppendTime(j.key, 1000)
	for _, c := range []struct {
		name string
		got  []byte
		want string
	}{
		{"key", key, "0000 050161 80000000000003e8"},
		{"row", j.row, "d00f 02 06" + cells + "3b8f75ff56 00  3b8f75ff56 020206 00  3b8f75ff56 09033fe0000000000000 00"},
		{"entry", j.Get(key), "01 03 d80f" + cells + "3b8f75ff56 01 04"},
	} {
		if got := fmt.Sprintf("%x", c.got); got != strings.ReplaceAll(c.want, " ", "") {
			t.Errorf("the %s has become %s", c.name, got)
		}
	}
	j.Get(key)[0]++
	if err := j.receiver.Receive(j.key, j.row); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a newer entry gives %v", err)
	}
}

// Whatever a row or an entry holds, the receiver returns an error or emits JSON.
func FuzzRowsAndEntries(f *testing.F) {
	j := join(f, `by: k, ttl: 1s, fields: {n: count(), s: sum(v), e: avg(decimal(v)), m: min(v), l: last($value),
		b: 'max_by(k, v)', d: count_distinct(v)}`, newState())
	for _, value := range []string{`{"k":"a"}`, `{"k":"a","v":9223372036854775807}`, `{"k":"a","v":1.5}`} {
		j.add(1, value)
		j.endBatch(0)
		f.Add(j.row, j.Get(j.key))
	}
	f.Fuzz(func(t *testing.T, row, entry []byte) {
		*j.state, j.out = *newState(), nil
		if len(entry) > 0 {
			j.Put(j.key, entry)
		}
		if j.receiver.Receive(j.key, row) != nil {
			return
		}
		if err := j.receiver.Flush(); err != nil {
			t.Fatalf("the receiver cannot read what it stored: %v", err)
		}
		if len(j.out) != 1 || !json.Valid([]byte(j.out[0])) && !strings.HasPrefix(j.out[0], "eval: ") {
			t.Fatalf("emitted %q", j.out)
		}
	})
}
