package refmodel

import (
	"fmt"
	"hash/crc32"
)

// table is written whole before the first run. Messages with one Kafka key are versions of one row, even if the table's
// key differs between them, and all are on one partition.
type table struct {
	source
	sharing  string
	key      []expr
	messages []*message
	rows     map[string]object
}

func (g *generator) table(sharing string) *table {
	t := &table{
		source: source{name: fmt.Sprint("table", len(g.tables)), partitions: pick(g, 1, 2, 3)}, sharing: sharing, rows: map[string]object{},
		key: pick(g, []expr{keyExpr}, []expr{keyExpr}, []expr{read("k")}, []expr{read("k"), read("s")}),
	}
	foundBy := map[string]string{} // the table's key for each Kafka key
	for range 5 + g.IntN(30) {
		k := pick(g, "7", "7.0", `"7"`, "2.5", "-1", "0", "1", `"p"`, `"q"`, `"é"`, `"u3"`, "true")
		m := &message{source: &t.source, timestamp: g.origin}
		m.value = fmt.Appendf(nil, `{"k": %s, "s": %s, "a": %s}`, k, pick(g, `"p"`, `"q"`), g.numeral())
		fields, _ := parseObject(m.value)
		m.key = keyOf(fields.get("k"))
		m.partition = int(crc32.ChecksumIEEE(m.key) % uint32(t.partitions))
		text, _ := keyText(t.key, row{fields: fields, key: m.key})
		delete(t.rows, foundBy[string(m.key)])
		foundBy[string(m.key)] = text
		t.rows[text] = fields
		if len(t.key) == 1 && g.oneIn(6) {
			m.value = nil
			delete(t.rows, text)
		}
		t.messages = append(t.messages, m)
	}
	g.tables = append(g.tables, t)
	return t
}

func (t *table) yaml() string {
	if t.key[0].text == keyExpr.text {
		return fmt.Sprintf("  %s: {table: %s}", t.name, t.sharing)
	}
	return fmt.Sprintf("  %s: {table: %s, key: %s}", t.name, t.sharing, oneOrList(t.key))
}

func makeLookup(g *generator, in stream) *step {
	if len(g.tables) > 0 && g.oneIn(3) {
		return g.lookup(in, pick(g, g.tables...))
	}
	return g.lookup(in, g.table(pick(g, "true", "global")))
}

func (g *generator) lookup(in stream, t *table) *step {
	key := []expr{g.value(in, pick(g, mixed, mixed, text, number), 1), g.atom(in, text)}[:len(t.key)]
	as := pick(g, "o", "p")
	missing := pick(g, "keep", "keep", "drop", "dead_letter")
	sharded := t.sharing != "global"
	run := func(rows []row, fail failer) [][]row {
		var out []row
		for _, r := range rows {
			text, err := keyText(key, r)
			var found any
			if fields, ok := t.rows[text]; ok {
				found = fields
			}
			switch {
			case r.tombstone:
			case err != nil:
				fail(r, "eval")
			case found != nil || missing == "keep":
				r.fields = r.fields.with(as, found)
				r.shuffled = r.shuffled || sharded
				out = append(out, r)
			case missing == "dead_letter":
				fail(r, "missing")
			}
		}
		return [][]row{out}
	}
	out := in.adding(as)
	feature := "global table"
	if sharded {
		out = out.afterShuffle()
		feature = "sharded table"
	}
	yaml := fmt.Sprintf("{table: %s, key: %s, as: %s, missing: %s}", t.name, oneOrList(key), as, missing)
	return &step{yaml: yaml, outputs: []stream{out}, run: run, shuffles: sharded, features: []string{feature}}
}
