package avro

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/linkedin/goavro/v2"

	"github.com/weirstream/weir/internal/record"
)

// decodeBothWays returns what Value gives, once Decode has given the same in its columns and its deferred body.
func decodeBothWays(t *testing.T, g *Reading, body []byte) (record.Value, error) {
	t.Helper()
	var fields record.Fields
	var reads []*record.Field
	for _, name := range strings.Fields("a b c n v new f0 f1 f3 plain") {
		reads = append(reads, fields.Named(name))
	}
	d := g.NewDecoder(reads)
	r := record.New(&fields, &record.Meta{Arena: new(record.Arena)})
	want, err := d.Value(body, new(record.Arena))
	if other := d.Decode(body, r); (other == nil) != (err == nil) {
		t.Fatalf("%x: Value says %v, and Decode says %v", body, err, other)
	}
	same := func(what string, got, want record.Value) {
		if got.Kind() != want.Kind() || !bytes.Equal(got.AppendTyped(nil), want.AppendTyped(nil)) {
			t.Fatalf("%x: %s is the %v %s, want the %v %s", body, what, got.Kind(), shown(got), want.Kind(), shown(want))
		}
	}
	same("the body", r.Value(), want)
	for _, f := range reads {
		same(f.Name, r.Columns[f.Column], want.Member(f.Name, r.Arena))
	}
	return want, err
}

// agrees reports whether v is the documented form of what goavro has decoded.
func agrees(n *node, v record.Value, native any) bool {
	a := new(record.Arena)
	isText := func(s string) bool { return v.Kind() == record.Text && v.Text() == s }
	isFloat := func(f float64, size int) bool {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return isText(strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(f)))
		}
		return v.Kind() == record.Float && strconv.FormatFloat(v.Float(), 'e', -1, 64) == strconv.FormatFloat(f, 'e', -1, size)
	}
	isExactly := func(want *big.Rat) bool {
		got, ok := new(big.Rat).SetString(string(v.AppendJSON(nil)))
		return ok && v.Kind() != record.Float && got.Cmp(want) == 0
	}
	switch x := native.(type) {
	case nil:
		return v.IsNull()
	case bool:
		return v.Kind() == record.Bool && v.Bool() == x
	case int32, int64:
		return v.Kind() == record.Int && fmt.Sprint(v.Int()) == fmt.Sprint(x)
	case float32:
		return isFloat(float64(x), 32)
	case float64:
		return isFloat(x, 64)
	case string:
		return isText(x)
	case []byte:
		return isText(base64.StdEncoding.EncodeToString(x))
	case *big.Rat:
		return v.Kind() == record.Decimal && isExactly(x)
	case time.Time:
		ms := new(big.Rat).Mul(big.NewRat(x.Unix(), 1), big.NewRat(1000, 1))
		return isExactly(ms.Add(ms, big.NewRat(int64(x.Nanosecond()), 1e6)))
	case []any:
		elements := v.Elements()
		for _, item := range x {
			if got, _ := elements.Next(a); !agrees(n.item, got, item) {
				return false
			}
		}
		return v.Kind() == record.List && v.Len() == len(x)
	}
	return agreesInMembers(n, v, native.(map[string]any))
}

func agreesInMembers(n *node, v record.Value, members map[string]any) bool {
	for name, member := range members {
		for _, b := range n.branches {
			if b.name == name || b.name == "" && b.base.String() == beneath(name) {
				return agrees(b, v, member)
			}
		}
		of := n.item
		if n.base == tRecord {
			of = n.fields[n.index[name]].node
		}
		if !agrees(of, v.Member(name, new(record.Arena)), member) {
			return false
		}
	}
	return v.Kind() == record.Object && v.Len() >= len(members) // a map may repeat a key
}

func TestRandomSchemasAgreeWithGoavro(t *testing.T) {
	for seed := range uint64(1000) {
		shape := randomShape(seed)
		s := parse(t, shape.schema)
		oracle := must(goavro.NewCodec(quoted(shape.schema)))
		reading := must(Resolve(s, nil, false))
		encoder := s.NewEncoder()
		for range 5 {
			native := shape.make()
			body := must(oracle.BinaryFromNative(nil, native))
			v, err := decodeBothWays(t, reading, body)
			if err != nil || !agrees(s.root, v, native) {
				t.Fatalf("seed %d, %s: got %s, %v; want %v", seed, shape.schema, v.AppendJSON(nil), err, native)
			}
			if back, err := encoder.Append(nil, v, nil); !bytes.Equal(back, body) {
				t.Fatalf("seed %d, %s: wrote %x, %v; want %x", seed, shape.schema, back, err, body)
			}
			for cut := max(len(body)-20, 0); cut < len(body); cut++ {
				if _, err := decodeBothWays(t, reading, body[:cut]); err == nil {
					t.Fatalf("seed %d, %s: %d bytes of %x were taken for a value", seed, shape.schema, cut, body)
				}
			}
		}
	}
}

// Only what the walk accepts is shown to goavro, which has no budgets.
func FuzzWalk(f *testing.F) {
	for seed := range uint64(40) {
		shape := randomShape(seed)
		f.Add(uint8(seed), must(must(goavro.NewCodec(quoted(shape.schema))).BinaryFromNative(nil, shape.make())))
	}
	var schemas [256]*Schema
	var oracles [256]*goavro.Codec
	f.Fuzz(func(t *testing.T, seed uint8, body []byte) {
		if schemas[seed] == nil {
			schemas[seed] = parse(t, randomShape(uint64(seed)).schema)
			oracles[seed] = must(goavro.NewCodec(schemas[seed].Text()))
		}
		s := schemas[seed]
		v, err := decodeBothWays(t, must(Resolve(s, nil, false)), body)
		if err != nil {
			return
		}
		native, rest, err := oracles[seed].NativeFromBinary(body)
		if err != nil && strings.Contains(err.Error(), "duplicate key") {
			return
		}
		if err != nil || len(rest) > 0 || !agrees(s.root, v, native) {
			t.Fatalf("%s: got %s; goavro has %v, %v, and %d bytes left", s.Text(), v.AppendJSON(nil), native, err, len(rest))
		}
	})
}

func TestSizedBlocksAreRead(t *testing.T) {
	if v, err := read(parse(t, longs), unhex("03 04 0204 02 06 00")); v.Text() != "[1,2,3]" {
		t.Errorf("got %s, %v", v.Text(), err)
	}
}
