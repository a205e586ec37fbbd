package steptest

import (
	"bytes"

	"github.com/weirstream/weir/internal/step"
)

// Ask returns what the step holds under the exact readings of a sink's key, or under no key given nil.
func (r *Harness) Ask(key []byte) (all step.Answer) {
	r.Helper()
	readings, err := step.Readings(r.Node.Traits, r.TypedKeys, key)
	r.must(err)
	for _, reading := range readings {
		if !reading.Exact {
			continue
		}
		answer, err := step.Ask(r.Node.Step.(step.Queryable), r.env(r.Node.ID, nil), r.State, append([]byte{0, 0}, reading.Key...))
		r.must(err)
		all.Rows = append(all.Rows, answer.Rows...)
		all.Truncated = all.Truncated || answer.Truncated
	}
	return all
}

// Held describes the answer for a key as EndBatch does results.
func (r *Harness) Held(key string) string {
	r.Helper()
	return string(bytes.Join(r.Ask([]byte(key)).Rows, []byte(" ")))
}

// WantHeld checks what Held returns.
func (r *Harness) WantHeld(key, want string) {
	r.Helper()
	if got := r.Held(key); got != want {
		r.Errorf("under %s:\n got %s\nwant %s", key, got, want)
	}
}
