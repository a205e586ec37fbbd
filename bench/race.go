package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/weirstream/weir/internal/rig"
)

// race is what all heats share.
type race struct {
	options
	cluster *rig.Cluster
	scratch string
}

// runQuery lets the engines take turns, so that a drift in the machine's speed falls on all alike. In the first round
// an engine tries each of its setups; the one with most records per CPU-second counts, and runs the other rounds.
func (r race) runQuery(ctx context.Context, q query, engines []engine) (result, error) {
	res := result{query: q.name, entries: make([]entry, len(engines))}
	candidates := make([][]setup, len(engines))
	for i, e := range engines {
		candidates[i] = e.setups
	}
	for round := range r.runs {
		for i, e := range engines {
			var best sample
			for n, s := range candidates[i] {
				title := strings.TrimSpace(fmt.Sprintf("%s, run %d, %s %s", q.name, round+1, e.name, s.label))
				got, err := r.runHeat(ctx, q, s)
				if err != nil {
					return res, fmt.Errorf("%s: %w", title, err)
				}
				if got.cpu == 0 {
					return res, fmt.Errorf("%s: too little CPU time to measure: raise --records", title)
				}
				log.Printf("%s: %v", title, got)
				if n == 0 || got.perCPUSecond() > best.perCPUSecond() {
					best, candidates[i] = got, []setup{s}
				}
			}
			res.entries[i] = entry{e.name, candidates[i][0].label, append(res.entries[i].samples, best)}
		}
	}
	return res, nil
}
