package expr

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/redact"
)

// A new function whose error shows a value outside quotes would put records in the log.
func TestRedactedErrorsOfEveryFunctionShowNoValue(t *testing.T) {
	values := []string{`"canary"`, `"(canary \"7391\" %Q"`, `7391`, `-7391.5e300`, `["canary"]`, `{"canary":7391}`, `"%Y"`, `2`}
	failures := 0
	for _, theme := range themes {
		for _, f := range theme.functions {
			names := strings.Split("a b c d e f g h", " ")[:max(f.required(), min(len(f.params), 3))]
			source := f.name + "(" + strings.Join(names, ", ") + ")"
			fields := new(record.Fields)
			e, err := Compile(source, fields)
			if err != nil {
				continue // it takes only constants
			}
			for i := range len(values) * len(values) * len(values) {
				var members []string
				for place, name := range names {
					members = append(members, `"`+name+`":`+values[i>>(3*min(place, 2))%len(values)])
				}
				_, err := e.Eval(recordFor(t, e, fields, "{"+strings.Join(members, ",")+"}"))
				if err == nil {
					continue
				}
				failures++
				if logged := redact.Error(err, nil).Error(); strings.Contains(logged, "canary") || strings.Contains(logged, "7391") {
					t.Fatalf("%s on %s logs: %s", source, members, logged)
				}
			}
		}
	}
	if failures < 1000 {
		t.Errorf("only %d calls failed, so few errors were seen", failures)
	}
}
