package optimiser

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// An input is the records of one source. Their times only rise, so that none is late and each job has one right output.
type input struct {
	source  string
	records int
	table   bool // its size is fixed, and it does not count as input
	value   maker
}

// A maker returns the ith record.
type maker func(rng *rand.Rand, i int) []byte

func stream(source string, records int, value maker) input {
	return input{source, records, false, value}
}
func table(source string, rows int, value maker) input { return input{source, rows, true, value} }

const (
	customers  = 10_000
	cards      = 5000
	categories = 1000
)

// at spaces records 20 ms apart.
func at(i int) string {
	return time.UnixMilli(1_700_000_000_000 + 20*int64(i)).UTC().Format("2006-01-02T15:04:05.000Z")
}

func oneOf(rng *rand.Rand, choices ...string) string { return choices[rng.IntN(len(choices))] }

func token(rng *rand.Rand) string { return fmt.Sprintf("%016x%016x", rng.Uint64(), rng.Uint64()) }

var vocabulary = func() (all []string) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 4000 {
		word := make([]byte, 3+rng.IntN(7))
		for i := range word {
			word[i] = 'a' + byte(rng.IntN(26))
		}
		all = append(all, string(word))
	}
	return all
}()

// words favours some, as language does.
func words(rng *rand.Rand, n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = vocabulary[rng.IntN(1+rng.IntN(len(vocabulary)))]
	}
	return strings.Join(all, " ")
}

func customer(rng *rand.Rand, i int) []byte {
	return fmt.Appendf(nil, `{"id":%d,"name":"%s","region":"r%d"}`, i, words(rng, 2), rng.IntN(50))
}

// wideOrder has about 1 KB of ids, numbers, words and fixed names, of which the job reads four fields.
func wideOrder(rng *rand.Rand, i int) []byte {
	b := fmt.Appendf(nil, `{"id":"%s","at":"%s","customer":%d,"status":"%s","cents":%d,"currency":"EUR","session":"%s","trace":"%s",`,
		token(rng), at(i), rng.IntN(customers), oneOf(rng, "paid", "paid", "paid", "shipped", "cancelled"), rng.IntN(50_000), token(rng), token(rng))
	b = fmt.Appendf(b, `"agent":"Mozilla/5.0 (%s) Gecko/20100101 Firefox/%d.0","address":{"name":"%s","street":"%s %d","city":"%s","postcode":"%05d"},"lines":[`,
		oneOf(rng, "X11; Linux x86_64", "Windows NT 10.0; Win64; x64", "Android 14; Mobile"), 100+rng.IntN(40),
		words(rng, 2), words(rng, 2), rng.IntN(200), words(rng, 1), rng.IntN(100_000))
	for range 2 + rng.IntN(5) {
		b = fmt.Appendf(b, `{"sku":"SKU-%07d","title":"%s","quantity":%d,"cents":%d},`, rng.IntN(10_000_000), words(rng, 5), 1+rng.IntN(4), rng.IntN(10_000))
	}
	return fmt.Appendf(b[:len(b)-1], `],"note":"%s"}`, words(rng, 10+rng.IntN(30)))
}

func sale(rng *rand.Rand, i int) []byte {
	return fmt.Appendf(nil, `{"id":%d,"at":"%s","sku":"SKU-%07d","price":%d,"quantity":%d,"discount":%s,"channel":"%s"}`,
		i, at(i), rng.IntN(10_000_000), rng.IntN(10_000), 1+rng.IntN(9), oneOf(rng, "null", "50", "200"), oneOf(rng, "web", "app", "store"))
}

func country(rng *rand.Rand) string { return oneOf(rng, "DE", "FR", "SE", "BR") }

func card(rng *rand.Rand, i int) []byte {
	return fmt.Appendf(nil, `{"card":"c%d","home":"%s"}`, i, country(rng))
}

func cardPayment(rng *rand.Rand, i int) []byte {
	return fmt.Appendf(nil, `{"at":"%s","card":"c%d","amount":%s,"country":"%s"}`,
		at(i), rng.IntN(cards), oneOf(rng, "0.99", "12.50", "23.40", "51.87", "87.96", "899.90"), country(rng))
}

func category(rng *rand.Rand, i int) []byte {
	if i == 0 {
		return []byte(`{"id":0,"name":"all"}`)
	}
	return fmt.Appendf(nil, `{"id":%d,"name":"%s","parent":%d}`, i, words(rng, 1), (i-1)/6)
}

func product(rng *rand.Rand, i int) []byte {
	return fmt.Appendf(nil, `{"sku":"p%d","category":%d}`, i, rng.IntN(categories))
}

// click repeats one in twenty exactly, so that it does not matter which of the two is kept.
func click(_ *rand.Rand, i int) []byte {
	if i%20 == 19 {
		i--
	}
	rng := rand.New(rand.NewPCG(uint64(i), 2))
	return fmt.Appendf(nil, `{"at":"%s","click":"k%d","visitor":"v%d","page":"%s"}`,
		at(i), i, i/10+rng.IntN(500), oneOf(rng, "/", "/teapots", "/cups", "/basket", "/thanks"))
}

func order(_ *rand.Rand, i int) []byte {
	return fmt.Appendf(nil, `{"at":"%s","order":"o%d","total":%d.90}`, at(i), i, i%200)
}

// payment is now and then for another order than its own.
func payment(rng *rand.Rand, i int) []byte {
	return fmt.Appendf(nil, `{"at":"%s","reference":"o%d","amount":%d.90}`, at(i+500), i+rng.IntN(10)/9, i%200)
}

func view(rng *rand.Rand, i int) []byte {
	return fmt.Appendf(nil, `{"at":"%s","page":"/p%d","visitor":"v%d","load_ms":%d,"bot":%t}`,
		at(i), rng.IntN(1+rng.IntN(100)), i/50+rng.IntN(300), 50+rng.IntN(900), rng.IntN(10) == 0)
}

func heartbeat(rng *rand.Rand, i int) []byte {
	return fmt.Appendf(nil, `{"at":"%s","device":"d%d","state":"on","battery":%d}`, at(i), rng.IntN(3000), rng.IntN(100))
}
