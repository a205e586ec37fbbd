package refmodel

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	epoch     = 1_700_000_000_000
	farFuture = 9_000_000_000_000
	// mostDisorder is how far a time may lie behind an earlier message's, but for 1 ms.
	mostDisorder = 2500
)

// padding makes the keys of a bulky input long.
var padding = strings.Repeat("u", 400)

type source struct {
	name       string
	partitions int
	grace      int64
	timed      bool // by the field t, and otherwise by the Kafka timestamp
	keyedBy    []string
	changes    bool // it is a table that changes
	joined     bool // its rows reach a join, and so wait for their epoch
}

// message is an input record.
type message struct {
	source     *source
	partition  int
	offset     int
	key, value []byte
	fields     object // nil unless value is a JSON object
	header     string
	timestamp  int64
}

// calendar slows the input down until it spans days, and starts it shortly before the clocks of a zone change.
func (g *generator) calendar() (err error) {
	changes := map[string]time.Time{
		"Europe/Berlin":      time.Date(2023, 10, 29, 1, 0, 0, 0, time.UTC),
		"America/New_York":   time.Date(2023, 3, 12, 7, 0, 0, 0, time.UTC),
		"Australia/Adelaide": time.Date(2023, 4, 1, 16, 30, 0, 0, time.UTC),
	}
	name := pick(g, slices.Sorted(maps.Keys(changes))...)
	g.scale, g.origin = 36_000, changes[name].Add(-4*time.Hour).UnixMilli()
	g.zone, err = time.LoadLocation(name)
	return err
}

func (g *generator) source(name string) *source {
	return &source{
		name: name, partitions: pick(g, 1, 2, 3, 5), grace: g.scale * pick[int64](g, 0, 50, 200, 2000), timed: !g.oneIn(4),
		keyedBy: pick(g, nil, nil, nil, []string{"k"}, []string{"k"}, []string{"s", "k"}, []string{"u"}),
	}
}

func (s *source) stream() stream {
	return stream{id: s.name, fields: []string{"k", "s", "u", "a", "b", "xs"}, keys: s.keyedBy, roots: []string{s.name}}
}

func (s *source) yaml() string {
	options := fmt.Sprintf("grace: %dms, idle_after: never", s.grace)
	if s.changes {
		options = "table: true"
	}
	if s.timed {
		options += ", time: t"
	}
	if s.keyedBy != nil {
		options += ", keyed_by: [" + commas(s.keyedBy) + "]"
	}
	return "  " + s.name + ": {" + options + "}"
}

// input returns messages in the order in which they are written. Times mostly lie on a coarse grid, so that they often
// tie with each other, with a window's bound and with a watermark.
func (g *generator) input(sources []*source) (all []*message) {
	count := 30 + g.IntN(300)
	pace := pick(g, 2, 5)
	if g.bulky {
		count = 3000
		pace = 40
	}
	now := g.origin
	offsets := map[string]int{}
	for range count {
		if g.oneIn(pace) {
			now += 50 * g.scale
		}
		time := now - g.scale*pick[int64](g, 0, 0, 0, 0, 0, 0, 0, 0, 50, 50, 100, 250, mostDisorder)
		if g.oneIn(13) {
			time--
		}
		m := &message{source: pick(g, sources...), timestamp: time, header: pick(g, "", "", "one", "two")}
		m.key = keyOf(pick[any](g, nil, "", "p", "q", "7"))
		if m.source.timed {
			m.timestamp = epoch + g.Int64N(9000)
		}
		m.value = g.payload(time)
		m.partition = g.IntN(m.source.partitions)
		m.fields, _ = parseObject(m.value)
		if m.fields != nil && m.source.keyedBy != nil {
			m.partition = int(crc32.ChecksumIEEE(keyOf(untyped(each(m.source.keyedBy, m.fields.get)))) % uint32(m.source.partitions))
		}
		place := fmt.Sprint(m.source.name, m.partition)
		m.offset = offsets[place]
		offsets[place]++
		all = append(all, m)
	}
	return all
}

func (g *generator) payload(time int64) []byte {
	if g.oneIn(30) {
		return nil
	}
	t := fmt.Sprint(time)
	u := fmt.Sprintf(`"u%d"`, g.IntN(20))
	t += pick(g, "", "", "", ".25", ".5")
	if g.oneIn(40) {
		t = pick(g, "null", `"soon"`, "true", fmt.Sprint(farFuture))
	}
	if g.bulky {
		u = fmt.Sprintf(`"%s%d"`, padding, g.IntN(1500))
	}
	fields := []string{`"t":` + t}
	for _, f := range [][2]string{
		{"k", pick(g, "7", "7.0", `"7"`, "7e0", "2.5", "-1", `"p"`, "true", "null")},
		{"s", pick(g, `"p"`, `"q"`, `"\u0071"`, `"é"`, `""`, "null")},
		{"u", u}, {"a", g.numeral()}, {"b", g.numeral()},
		{"xs", pick(g, "[]", "null", "[3]", "[2, 1, 2]", "[null,"+g.numeral()+"]", "["+g.numeral()+",0.5,4]", "[4,3]", "5")},
	} {
		if !g.oneIn(15) {
			fields = append(fields, fmt.Sprintf(`"%s":%s%s`, f[0], pick(g, "", "", " "), f[1]))
		}
	}
	g.Shuffle(len(fields), func(a, b int) { fields[a], fields[b] = fields[b], fields[a] })
	whole := "{" + strings.Join(fields, ",") + "}"
	if g.oneIn(30) {
		whole = pick(g, "", whole[:g.IntN(len(whole))], whole+"}", `{"unread":tru,`+whole[1:])
	}
	return []byte(whole)
}

func (g *generator) numeral() string {
	if g.oneIn(50) {
		return `"7"`
	}
	return pick(g, "null", "0", "7", "7.0", "-2", "0.25", "1.5", fmt.Sprint(g.IntN(10)), fmt.Sprint(g.IntN(1000)))
}
