package aggregate_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/cespare/xxhash/v2"
)

// Only state from the release that hashed a key's own text into the id of an accumulator goes on doing so.
func TestAccumulatorsOfTheFirstFormatAreFoundByTheirKey(t *testing.T) {
	t.Setenv("PEPPER", "hunter2")
	firstID := binary.BigEndian.AppendUint64(nil, xxhash.Sum64String("m\x00"+`max(hmac_sha256(k, "hunter2"))`))[:5]
	for _, firstFormat := range []bool{true, false} {
		j := start(t, `fields: {m: 'max(hmac_sha256(k, secret("PEPPER")))'}`)
		j.TypedKeys = firstFormat
		j.Restart(nil)
		j.Add(1, `{"k":"a"}`)
		j.EndBatch(0)
		if len(j.Row) == 0 || bytes.Contains(j.Row, firstID) != firstFormat {
			t.Errorf("first format: %v; the row is %x, and the first format's id is %x", firstFormat, j.Row, firstID)
		}
	}
}
