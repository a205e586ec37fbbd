package refmodel

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
)

// scope is the size of the input of a job over changing tables. It is zero for any other job.
//
// The engine keeps the order of a row's changes and of a partition's events. With one shard, or before a join, it keeps
// that of a partition's changes too. Those are the sequences of the input, and a state of the input is a prefix of each.
type scope int

const (
	// oneShard has one partition for each source, and so at most two sequences.
	oneShard scope = iota + 1
	// fewRows has a sequence for each of a few rows, most of which are short.
	fewRows
	// manyRows has too many states to evaluate, so only its last results are checked.
	manyRows
)

// sequenceOf names the sequence that a message belongs to.
func (j *job) sequenceOf(m *message) string {
	if j.scope == oneShard || !m.source.changes || m.source.joined {
		return fmt.Sprint(m.source.name, m.partition)
	}
	return m.source.name + " " + string(m.key)
}

// markJoined finds the sources whose rows reach a join.
func (j *job) markJoined() {
	joined := map[string]bool{}
	for _, s := range slices.Backward(j.steps) {
		if s.with != nil {
			joined[s.with.name()] = true
		}
		if s.with != nil || slices.ContainsFunc(s.outputs, func(out stream) bool { return joined[out.name()] }) {
			for _, name := range s.from {
				joined[name] = true
			}
		}
	}
	for _, s := range j.sources {
		s.joined = joined[s.name]
	}
}

// inputWriter writes changes to tables, and events.
type inputWriter struct {
	*generator
	messages []*message
	rows     map[*source]map[string]map[string]string // the JSON of each field of each live row
	offsets  map[string]int
}

// changingInput returns inserts, updates and deletes. The last deletes of them remove every row that is left.
func (g *generator) changingInput(j *job) (input []*message, deletes int) {
	w := &inputWriter{generator: g, rows: map[*source]map[string]map[string]string{}, offsets: map[string]int{}}
	keys := []string{"7", "p", "1", "q", "2", "u1", "r7", "r8", "r9", "r10", "r11", "r12"}
	count := 60 + g.IntN(140)
	switch {
	case j.scope == fewRows:
		keys = append(keys[:6/len(j.sources)], slices.Repeat(keys[:1], 8)...)
		count = 12 + g.IntN(10)
	case j.scope == oneShard && len(j.sources) > 1:
		keys = keys[:5]
		count = 32
	case j.scope == oneShard:
		keys = keys[:7]
	}
	for _, s := range j.sources {
		w.rows[s] = map[string]map[string]string{}
	}
	for range count {
		s := pick(g, j.sources...)
		if !s.changes && count > 60 && !g.oneIn(4) { // events stay for ever
			s = j.sources[0]
		}
		w.change(s, pick(g, keys...))
	}
	for _, s := range j.sources {
		for _, key := range slices.Sorted(maps.Keys(w.rows[s])) {
			w.write(s, key, nil)
		}
	}
	return w.messages, len(w.messages) - count
}

func (w *inputWriter) change(s *source, key string) {
	fields, live := w.rows[s][key]
	if s.changes && (live && w.oneIn(5) || w.oneIn(30)) {
		delete(w.rows[s], key)
		w.write(s, key, nil)
		return
	}
	if !live {
		fields = map[string]string{}
	}
	var parts []string
	for _, f := range [][2]string{
		{"k", pick(w.generator, "7", "7.0", `"7"`, "1", "1", "2", `"p"`, "null")},
		{"s", pick(w.generator, `"p"`, `"p"`, `"q"`, `"\u0071"`, `"é"`, "null")},
		{"u", fmt.Sprintf(`"u%d"`, w.IntN(4))}, {"a", w.numeral()}, {"b", pick(w.generator, "1", "2", "7", w.numeral())},
		{"xs", pick(w.generator, "[]", "null", "[3]", "[2, 1, 2]", "[null,7]", "[4,3]", "[1,0.5]", "5")},
	} {
		if !live || w.oneIn(3) {
			fields[f[0]] = fmt.Sprintf(`"%s":%s`, f[0], f[1])
		}
		if !w.oneIn(30) {
			parts = append(parts, fields[f[0]])
		}
	}
	if s.changes {
		w.rows[s][key] = fields
	} else if w.oneIn(2) {
		key = ""
	}
	w.write(s, key, []byte("{"+strings.Join(parts, ",")+"}"))
}

// write gives each message a later time than the one before, so that the newest of some rows is the last written.
func (w *inputWriter) write(s *source, key string, value []byte) {
	m := &message{source: s, value: value, timestamp: epoch + int64(len(w.messages))}
	if key != "" {
		m.key = []byte(key)
	}
	m.partition = int(crc32.ChecksumIEEE(m.key) % uint32(s.partitions))
	m.fields, _ = parseObject(value)
	place := fmt.Sprint(s.name, m.partition)
	m.offset = w.offsets[place]
	w.offsets[place]++
	w.messages = append(w.messages, m)
}

// current returns a source's events, or the rows that its changes leave.
func (s *source) current(input []*message) (rows []row) {
	for _, m := range input {
		if m.source != s {
			continue
		}
		if s.changes {
			rows = slices.DeleteFunc(rows, func(r row) bool { return string(r.key) == string(m.key) })
		}
		if m.value != nil {
			rows = append(rows, row{fields: m.fields, key: m.key, time: m.timestamp, from: m, origin: s.name})
		}
	}
	return rows
}
