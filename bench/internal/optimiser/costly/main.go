// Command costly is weir with an operator that only burns CPU, for the optimiser benchmark.
package main

import (
	"github.com/weirstream/weir/cmd"
	"github.com/weirstream/weir/topology/operator"
)

// stir hashes a field into another. Its work is a count of rounds and not a time, which a busy machine would shorten.
type stir struct {
	From, To string
	Rounds   int
}

func (s stir) Process(c operator.Context, r operator.Record) error {
	n, _ := r.Int(s.From)
	x := uint64(n)
	for range s.Rounds {
		x = (x ^ x>>30 + 1) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
	}
	r.Set(s.To, int64(x>>1))
	c.Emit(r)
	return nil
}

func main() {
	cmd.Main(operator.Define("stir", func(s stir) (operator.Operator, error) { return s, nil }))
}
