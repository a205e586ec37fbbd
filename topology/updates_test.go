package topology_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/topology"
)

func TestTheAdviceOnShuffledUpdatesCanBeFollowedAsWritten(t *testing.T) {
	const sources = "{in: {unwrap: debezium}, rows: {table: true}}"
	const dedupe = "{id: s, from: in, dedupe: {by: id, within: 1h}}"
	const lookup = "{id: s, from: in, lookup: {table: rows, key: id, as: row}}"
	for _, c := range []struct{ step, wrong, advice string }{
		{dedupe, "by: id", "by: {key: $key}"},
		{lookup, "key: id", "key: $key"},
		{lookup, "table: true", "table: global"},
	} {
		text := withSources(sources, c.step)
		_, err := topology.Parse("t.yaml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), c.advice) {
			t.Errorf("%s: got %v, want the advice %s", c.step, err, c.advice)
		}
		if _, err := topology.Parse("t.yaml", []byte(strings.Replace(text, c.wrong, c.advice, 1))); err != nil {
			t.Errorf("with %s: %v", c.advice, err)
		}
	}
}
