package record

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// term reads a JSON number. Behind a "d" it is a decimal, and behind an "f" a computed float.
func term(text string) Value {
	if digits, ok := strings.CutPrefix(text, "d"); ok {
		return OfDecimal(digits)
	}
	if digits, ok := strings.CutPrefix(text, "f"); ok {
		return OfFloat(numberOf(digits).AsFloat())
	}
	return numberOf(text)
}

// sumInAnyOrder merges the terms pairwise at random, and takes each partial sum through its stored form.
func sumInAnyOrder(t *testing.T, random *rand.Rand, terms []string) *Sum {
	t.Helper()
	var sums []*Sum
	for _, text := range terms {
		s := &Sum{}
		if err := s.Set(term(text)); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		sums = append(sums, s)
	}
	for len(sums) > 1 {
		random.Shuffle(len(sums), func(i, j int) { sums[i], sums[j] = sums[j], sums[i] })
		stored := sums[0].Append(nil)
		size, err := sums[0].Read(stored)
		if err != nil || size != len(stored) {
			t.Fatalf("read %d bytes of %x: %v", size, stored, err)
		}
		sums[1].Add(sums[0])
		sums = sums[1:]
	}
	return sums[0]
}

func TestSumsAreSpelledExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for terms, want := range map[string]string{
		"0.1 0.2":                      "float 0.3",
		"f0.1 f0.2":                    "float 0.3",
		"0.10 0.90 2":                  "float 3.0",
		"0.1 -0.1":                     "float 0.0",
		"-0.0":                         "float 0.0",
		"1e-7 2E-7":                    "float 3e-7",
		"1e-20 -3e-20":                 "float -2e-20",
		"1e20 1e20":                    "float 200000000000000000000.0",
		"1e300 1e300":                  "float 2e+300",
		"1e308 1e308 -1e308 0.5e308":   "float 1.5e+308",
		"1e100 0.1 -1e100":             "float 0.1",
		"1e22 0.5":                     "float 1.00000000000000000000005e+22",
		"12345678901234567.89 0.02":    "float 12345678901234567.91",
		"9007199254740993 0.0":         "float 9007199254740993.0",
		"f0.30000000000000004 1":       "float 1.30000000000000004",
		"0e999999999999 d0.10 0.2":     "float 0.3",
		"d0.10 d0.20 1":                "decimal 1.30",
		"d-0.05 d0.01":                 "decimal -0.04",
		"d15.0e-1 d1e2":                "decimal 101.50",
		"1e999 -1e999 7":               "decimal 7",
		"9223372036854775807 1 -2":     "integer 9223372036854775806",
		"9223372036854775807 1":        errSumOverflow.Error(),
		"1e308 1e308":                  ErrSumRange.Error(),
		"-10000000000000000000001 d-1": "decimal -10000000000000000000002",
	} {
		for range 8 {
			total, err := sumInAnyOrder(t, random, strings.Fields(terms)).Total(&Arena{})
			got := fmt.Sprintf("%v %s", total.Kind(), total.AppendJSON(nil))
			if err != nil {
				got = err.Error()
			}
			if got != want {
				t.Fatalf("the sum of %s is %s, want %s", terms, got, want)
			}
		}
	}
}

func randomTerm(random *rand.Rand) string {
	switch random.IntN(6) {
	case 0:
		return strconv.FormatInt(int64(random.Uint64())>>random.IntN(64), 10)
	case 1:
		return fmt.Sprintf("%d.%02d", random.IntN(2000)-1000, random.IntN(100))
	case 2:
		return fmt.Sprintf("d%d.%0*d", random.Int64()-math.MaxInt64/2, 1+random.IntN(24), random.Int64())
	case 3:
		return fmt.Sprintf("%d.%de%d", random.IntN(20)-10, random.Uint32(), random.IntN(80)-40)
	case 4:
		return "f" + strconv.FormatFloat(float64(random.IntN(1e9))/1e3, 'e', -1, 64)
	}
	return "f" + strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(30)-15), 'e', -1, 64)
}

func TestSumsAndMeansAgreeWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		terms := []string{"0.5"}
		want := big.NewRat(1, 2)
		for range random.IntN(6) {
			text := randomTerm(random)
			value, _ := new(big.Rat).SetString(strings.TrimLeft(text, "df"))
			want.Add(want, value)
			terms = append(terms, text)
		}
		sum := sumInAnyOrder(t, random, terms)
		total, err := sum.Total(&Arena{})
		spelling := string(total.AppendJSON(nil))
		got, ok := new(big.Rat).SetString(spelling)
		if err != nil || !ok || got.Cmp(want) != 0 {
			t.Fatalf("the sum of %v is %s (%v), want %s", terms, spelling, err, want.FloatString(60))
		}
		again, _ := sumInAnyOrder(t, random, terms).Total(&Arena{})
		if other := string(again.AppendJSON(nil)); other != spelling {
			t.Fatalf("the sum of %v is %s in one order, and %s in another", terms, spelling, other)
		}
		count := int64(len(terms))
		wantMean, _ := want.Quo(want, big.NewRat(count, 1)).Float64()
		mean, err := sum.FloatMean(count)
		if err != nil || mean.Float() != wantMean {
			t.Fatalf("the mean of %v is %v (%v), want %v", terms, mean.Float(), err, wantMean)
		}
	}
}

func TestSumRefusesTermsWithTooManyDigits(t *testing.T) {
	for _, text := range []string{"1e1000", "1e-1001", "-1e999999999999999999999", "1e-999999999", "0." + strings.Repeat("1", 1_000_000)} {
		var s Sum
		if err := s.Set(term(text)); err == nil {
			t.Errorf("%.30s was taken", text)
		}
	}
}

func TestSumAllocatesNothingForEachTerm(t *testing.T) {
	var terms []Value
	for _, text := range strings.Fields("7 19.99 d0.125 1.5e-3 f0.25 f0.3333333333333333 f5.551115123125783e-17 1e40") {
		terms = append(terms, term(text))
	}
	var sum, one Sum
	allocations := testing.AllocsPerRun(100, func() {
		for _, v := range terms {
			if err := one.Set(v); err != nil {
				t.Fatal(err)
			}
			sum.Add(&one)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations for %d terms", allocations, len(terms))
	}
}

// Whatever is read as a sum can be added to, spelled, and stored again with the same total.
func FuzzStoredSum(f *testing.F) {
	for _, text := range []string{"1.5", "d-1e30", "-1e300"} {
		var s Sum
		if err := s.Set(term(text)); err != nil {
			f.Fatal(err)
		}
		f.Add(s.Append(nil))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var s, again Sum
		if _, err := s.Read(stored); err != nil {
			return
		}
		if _, err := again.Read(s.Append(nil)); err != nil {
			t.Fatal(err)
		}
		want, _ := s.Total(&Arena{})
		got, _ := again.Total(&Arena{})
		if got != want {
			t.Errorf("%v has become %v", want, got)
		}
		s.Add(&again)
	})
}
