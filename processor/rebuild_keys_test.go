package processor_test

import (
	"fmt"
	"testing"
)

// Without headers, the step before the sink stores only keys. With them it stores rows, and each form rebuilds from the other.
func TestARebuildDeletesTheVanishedKeysOfAJoin(t *testing.T) {
	const joined = "{id: pairs, join: {with: in, key: g, with_key: $key, as: o}}, {filter: n < %d}, {select: {n: o.n}}"
	const headers = "headers: {h: n}"
	for name, sinks := range map[string][2]string{"keys": {}, "keys to rows": {"", headers}, "rows to keys": {headers, ""}} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 2, overTable(fmt.Sprintf(joined, 9), sinks[0]))
			j.change("a b 1", "b c 2", "c a 3", "d a 4")
			j.drain()
			j.change("b a 2")
			j.edit(overTable(fmt.Sprintf(joined, 3), sinks[1]))
			j.drain()
			j.wantTable("out", "a={n:2} b={n:1}")
			j.change("a")
			j.moveElsewhere()
			j.drain()
			j.wantTable("out", "")
			j.wantLetters()
		})
	}
}
