package aggregate_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/step"
)

// Each value's event time is its place in the list. Neither the order of arrival nor the cuts between rows may show.
func TestFunctions(t *testing.T) {
	const most, least = "9223372036854775807", "-9223372036854775808"
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range [][3]string{
		{"[count(), count(v), count_if(v > 1)]", "1 null 2", "[3,2,1]"},
		{"[count(v), count_distinct(v), collect(v), sum(v), avg(v), min(v), last(v)]", "null", "[0,0,[],null,null,null,null]"},
		{"sum(v)", most + " " + most + " " + least + " 1", most},
		{"sum(v)", least + " -1 1", least},
		{"sum(v)", most + " 1", "eval: r: overflow"},
		{"sum(v)", least + " -1", "eval: r: overflow"},
		{"sum(v)", "1e308 1e308", "eval: r: overflow"},
		{"sum(v)", "1 0.5 0.25", "1.75"},
		{"sum(v)", `"a"`, "eval: sum: needs a number"},
		{"avg(v) > 9e18", most + " " + most, "true"},
		{"sum(decimal(v))", "0.1 0.2 0.30", "0.60"},
		{"sum(v)", "100000000000000000000 " + most + " " + most, "118446744073709551614"},
		{"avg(decimal(v))", "0 0 1", "0." + strings.Repeat("3", 34)},
		{"sum(v) / count()", "1 2", "1.5"},
		{"[min(v), max(v)]", "2 -1.50 10 null", "[-1.50,10]"},
		{"[min(v), max(v)]", "4.0 4 4.00", "[4,4]"},
		{"[min(v), max(v)]", `"b" "\u00e9" "a"`, `["a","é"]`},
		{"min(v)", `1 "a" 0`, "eval: r: cannot compare values of different types"},
		{"min(v)", `[1]`, "eval: min: needs a number, text or boolean"},
		{"[first(v), last(v), collect(v)]", `null "x" {"a":1} 7 null`, `["x",7,["x",{"a":1},7]]`},
		{"[min_by(v, len(v)), max_by(v, len(v))]", `"bb" "c" "aa" "a"`, `["c","bb"]`},
		{"count_distinct(v)", fmt.Sprintf(`7 7.0 "7" "%0100d" "%0100d" "%0100d"`, 1, 1, 2), "4"},
	} {
		call, values, want := c[0], strings.Fields(c[1]), c[2]
		if !strings.HasPrefix(want, "eval") {
			want = `{"window_start":0,"window_end":1000,"r":` + want + "}"
		}
		for range 20 {
			j := join(t, "window: {tumbling: 1s}, fields: {r: '"+call+"'}", newState())
			for _, i := range random.Perm(len(values)) {
				if j.add(int64(i), `{"v":`+values[i]+"}"); random.IntN(2) == 0 {
					j.sender.Flush()
				}
			}
			if got := j.endBatch(1000); !strings.HasPrefix(got, want) {
				t.Errorf("%s of %s: got %s, want %s", call, values, got, want)
				break
			}
			j.wantNothingKept()
		}
	}
}

func TestWindowsAreHalfOpenAndCloseForGood(t *testing.T) {
	j := join(t, "window: {tumbling: 10ms}, fields: {n: count()}", newState())
	for _, time := range []int64{-10, -1, 0, 9} {
		j.add(time, "{}")
	}
	j.want(-1, "")
	j.want(9, `{"window_start":-10,"window_end":0,"n":2}`)
	j.want(10, `{"window_start":0,"window_end":10,"n":2}`)
	if err := j.receiver.Receive(j.key, j.row); !errors.Is(err, step.ErrLate) {
		t.Errorf("a row for a closed window gives %v", err)
	}
	j.wantNothingKept()
}

func TestTTL(t *testing.T) {
	j := join(t, "ttl: 10ms, fields: {n: count(), vs: collect(v)}", newState())
	j.add(0, `{"v":1}`)
	j.want(0, `{"n":1,"vs":[1]}`)
	j.add(9, `{"v":2}`)
	j.want(18, `{"n":2,"vs":[1,2]}`)
	j.want(19, "gone")
	j.wantNothingKept()

	j.add(20, `{"v":3}`)
	j.add(30, `{"v":4}`) // the key has lapsed within one batch, before any watermark says so
	j.want(40, `{"n":1,"vs":[4]} gone`)
	j.wantNothingKept()
}

func TestChangedFieldsStartEmptyAndOthersGoOn(t *testing.T) {
	s := newState()
	for _, c := range [][2]string{
		{"n: count(), x: max(v), d: count_distinct(v)", `{"n":1,"x":5,"d":1}`},
		{"added: sum(v), d: count_distinct(v), x: sum(v), n: count()", `{"added":5,"d":1,"x":5,"n":2}`},
		{"n: count() * 10, added: sum( v )", `{"n":30,"added":10}`},
	} {
		j := join(t, "fields: {"+c[0]+"}", s)
		j.add(0, `{"v":5}`)
		j.want(0, c[1])
	}
}

func TestHugeWindowIsSweptByMoreThanOneTimer(t *testing.T) {
	const values = 5000
	j := join(t, "window: {tumbling: 1s}, fields: {d: count_distinct(v), n: len(collect(v))}", newState())
	for v := range values {
		j.add(0, fmt.Sprintf(`{"v":%d}`, v))
	}
	j.add(1000, `{"v":1}`)
	j.want(0, "")
	j.watermark = 1000
	for before := len(j.entries); j.fire(); before = len(j.entries) {
		if deleted := before - len(j.entries); deleted > 4096+1 {
			t.Errorf("one timer deleted %d entries", deleted)
		}
	}
	j.want(1000, `{"window_start":0,"window_end":1000,"d":5000,"n":5000}`)
	j.want(2000, `{"window_start":1000,"window_end":2000,"d":1,"n":1}`)
	j.wantNothingKept()
}
