package avro

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/linkedin/goavro/v2"
)

// shape is a random type, with a way to make its values as goavro has them. It shares no code with the codec.
type shape struct {
	schema string
	name   string // as a branch of a union
	family string // no two branches of a union share one, so that a value says which it is of
	make   func() any
}

type shaper struct {
	*rand.Rand
	names int
}

func (g *shaper) whole() int64 { return int64(g.Uint64()) >> g.IntN(64) }

func (g *shaper) blob(n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(g.Uint32())
	}
	return b
}

func (g *shaper) text() string {
	return []string{"", "plain", "q\"\\\n\x01", "é☃😀", "a text that is longer than sixteen bytes"}[g.IntN(5)]
}

func (g *shaper) scalar(name string) shape {
	finite := func(f float64) float64 {
		if math.IsNaN(f) {
			return 0.1
		}
		return f
	}
	all := []shape{
		{"'null'", "null", "null", func() any { return nil }},
		{"'boolean'", "boolean", "boolean", func() any { return g.IntN(2) == 0 }},
		{"'int'", "int", "number", func() any { return int32(g.whole()) }},
		{"'long'", "long", "number", func() any { return g.whole() }},
		{"'float'", "float", "float", func() any { return float32(finite(float64(math.Float32frombits(g.Uint32())))) }},
		{"'double'", "double", "float", func() any { return finite(math.Float64frombits(g.Uint64())) }},
		{"'string'", "string", "text", func() any { return g.text() }},
		{"'bytes'", "bytes", "text", func() any { return g.blob(g.IntN(5)) }},
		{"{'type':'fixed','size':3,'name':'" + name + "'}", name, "text", func() any { return g.blob(3) }},
		{"{'type':'enum','symbols':['A','B'],'name':'" + name + "'}", name, "text", func() any { return "AB"[g.IntN(2):][:1] }},
		{logical("long", "timestamp-micros"), "long.timestamp-micros", "number", func() any { return time.UnixMicro(g.whole() >> 11) }},
		{logical("long", "timestamp-millis"), "long.timestamp-millis", "number", func() any { return time.UnixMilli(g.whole() >> 21) }},
		{"{'type':'bytes','logicalType':'decimal','precision':80,'scale':4}", "bytes.decimal", "number", func() any {
			n := new(big.Int).SetBytes(g.blob(g.IntN(30)))
			return new(big.Rat).SetFrac(n, big.NewInt(int64(g.IntN(2)*20_000-10_000)))
		}},
	}
	return all[g.IntN(len(all))]
}

func (g *shaper) shape(depth int, inUnion bool) shape {
	g.names++
	name := fmt.Sprint("N", g.names)
	switch kind := g.IntN(7); {
	case depth == 0 || kind > 3 || kind == 3 && inUnion:
		return g.scalar(name)
	case kind == 0:
		item := g.shape(depth-1, false)
		return shape{"{'type':'array','items':" + item.schema + "}", "array", "list", func() any {
			list := make([]any, g.IntN(4))
			for i := range list {
				list[i] = item.make()
			}
			return list
		}}
	case kind == 1:
		item := g.shape(depth-1, false)
		return shape{"{'type':'map','values':" + item.schema + "}", "map", "object", func() any {
			entries := map[string]any{}
			for range g.IntN(3) {
				entries[g.text()] = item.make()
			}
			return entries
		}}
	case kind == 2:
		return g.record(name, depth)
	}
	return g.union(depth)
}

func (g *shaper) record(name string, depth int) shape {
	parts := make([]shape, g.IntN(6))
	fields := []string{}
	for i := range parts {
		parts[i] = g.shape(depth-1, false)
		fields = append(fields, fmt.Sprintf("f%d:%s", i, parts[i].schema))
	}
	return shape{recordOf(name, fields...), name, "object", func() any {
		values := map[string]any{}
		for i, part := range parts {
			values[fmt.Sprint("f", i)] = part.make()
		}
		return values
	}}
}

func (g *shaper) union(depth int) shape {
	var branches []shape
	schema := ""
	taken := map[string]bool{}
	for range 1 + g.IntN(4) {
		if b := g.shape(depth-1, true); !taken[b.family] && !taken[beneath(b.name)] {
			taken[beneath(b.name)] = true
			branches = append(branches, b)
			schema = schema + "," + b.schema
			taken[b.family] = true
		}
	}
	return shape{schema: "[" + schema[1:] + "]", make: func() any {
		b := branches[g.IntN(len(branches))]
		return goavro.Union(b.name, b.make())
	}}
}

// beneath takes the logical type off goavro's name for a branch.
func beneath(name string) string { return strings.Split(name, ".")[0] }

func randomShape(seed uint64) shape {
	g := &shaper{Rand: rand.New(rand.NewPCG(seed, 1))}
	if seed%4 == 0 {
		return g.shape(4, false)
	}
	return g.record("Top", 4)
}
