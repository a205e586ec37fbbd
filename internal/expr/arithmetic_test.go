package expr

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/apd/v3"

	"github.com/weirstream/weir/internal/record"
)

func anyInt(random *rand.Rand) int64 {
	edges := []int64{0, 1, -1, 2, math.MaxInt64, math.MinInt64, 1 << 32, -1 << 31, 3037000500}
	if random.IntN(3) == 0 {
		return edges[random.IntN(len(edges))]
	}
	return int64(random.Uint64()) >> random.IntN(64)
}

func TestIntegersAgreeWithBigIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	exact := map[string]func(z, x, y *big.Int) *big.Int{
		"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul,
		"**": func(z, x, y *big.Int) *big.Int { return z.Exp(x, y, nil) },
	}
	for range 5000 {
		a, b := anyInt(random), anyInt(random)
		for _, operator := range []string{"+", "-", "*", "**"} {
			if operator == "**" {
				b &= 63
			}
			want := exact[operator](new(big.Int), big.NewInt(a), big.NewInt(b))
			got, err := arithmetic[operator](nil, record.OfInt(a), record.OfInt(b))
			if want.IsInt64() != (err == nil) || err == nil && got.Int() != want.Int64() {
				t.Fatalf("%d %s %d: got %s, want %s", a, operator, b, show(got, err), want)
			}
		}
	}
}

func TestSmallDecimalsAgreeWithLargeOnes(t *testing.T) {
	random, arena := rand.New(rand.NewPCG(3, 4)), new(record.Arena)
	anyDecimal := func() record.Value { return record.OfDecimal(apd.New(anyInt(random), -random.Int32N(20)).Text('f')) }
	for range 5000 {
		a, b := anyDecimal(), anyDecimal()
		for _, operator := range []string{"+", "-", "*"} {
			if got, want := show(decimalArithmetic(arena, operator, a, b)), show(largeArithmetic(arena, operator, a, b)); got != want {
				t.Fatalf("%s %s %s: got %s, want %s", a.Text(), operator, b.Text(), got, want)
			}
		}
		if signOf(a) == 0 { // written with an exponent, zero has no scale to compare
			continue
		}
		places := random.Int64N(8)
		for _, mode := range []apd.Rounder{apd.RoundHalfUp, apd.RoundDown, apd.RoundFloor, apd.RoundCeiling} {
			large := record.OfDecimal(a.Text() + "e0")
			if got, want := show(roundDecimal(arena, a, places, mode)), show(roundDecimal(arena, large, places, mode)); got != want {
				t.Fatalf("%s to %d places, %s: got %s, want %s", a.Text(), places, mode, got, want)
			}
		}
	}
}
