package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

// Every example gives the same with a Memo, when its result is first worked out, when it is kept, and when it is recalled.
func TestAMemoChangesNoResult(t *testing.T) {
	padded := strings.NewReplacer("[", "["+strings.Repeat(" ", 300), "{", "{"+strings.Repeat(" ", 300)).Replace(sample)
	for _, example := range examples(t) {
		fields := new(record.Fields)
		e, err := Compile(example[0], fields)
		if err != nil {
			continue
		}
		r := recordFor(t, e, fields, padded)
		want := show(e.Eval(r))
		r.Memo = new(record.Memo)
		r.Memo.Open(r)
		for run := range 3 {
			r.Arena.Reset()
			if got := show(e.Eval(r)); got != want {
				t.Errorf("%s, run %d: got %.200s, want %.200s", example[0], run, got, want)
			}
		}
	}
}

func TestAMemoStillMetersLoops(t *testing.T) {
	list := "[" + strings.Repeat("1,", 9_999) + "1]"
	e, r := compiled(t, "any(a, let x = #index; any(a, len(b) + x < 0))", fmt.Sprintf(`{"a":%s,"b":"%0300d"}`, list, 0))
	r.Memo = new(record.Memo)
	r.Memo.Open(r)
	if got := show(e.Eval(r)); !strings.Contains(got, "units of work") {
		t.Errorf("got %s", got)
	}
}
