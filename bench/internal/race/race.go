package race

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
)

// race is what all comparisons share.
type race struct {
	options
	inputFiles map[input]*inputFile
}

// runAll goes on past a query that fails, which then has no result.
func (r *race) runAll(ctx context.Context, engines []engine) (results []result, failures error) {
	for i, q := range r.queries {
		entrants := slices.DeleteFunc(slices.Clone(engines), func(e engine) bool { return !e.runs(q) })
		if len(entrants) == 0 {
			log.Printf("%v is left out: none of --engines runs it", q)
			continue
		}
		if res, err := r.runQuery(ctx, q, entrants); err == nil {
			results = append(results, res)
		} else {
			log.Printf("%v failed: %v", q, err)
			failures = errors.Join(failures, fmt.Errorf("%v, %w", q, err))
		}
		failures = errors.Join(failures, r.keepInputFiles(r.queries[i+1:]))
		if ctx.Err() != nil {
			break
		}
	}
	return results, failures
}

func (r *race) inputOf(q query) input {
	return input{
		source: q.source, records: cmp.Or(r.records, q.records), runs: r.warmUps + r.runs,
		partitions: r.partitions, keys: r.keys, rows: r.rows, auctions: r.auctions, seed: r.seed,
	}
}

func (r *race) runQuery(ctx context.Context, q query, engines []engine) (_ result, err error) {
	in := r.inputOf(q)
	t := r.inputFiles[in]
	if t == nil {
		log.Printf("generating %d runs of %d records", in.runs, in.records)
		t, err = writeInputFile(ctx, in, r.Scratch)
		if err != nil {
			return result{}, err
		}
		r.inputFiles[in] = t
	}
	h := &comparison{race: r, query: q, input: in, inputFile: t, wants: q.expect(in)}
	return h.measureAll(ctx, engines)
}

// keepInputFiles discards the input files that none of these queries needs.
func (r *race) keepInputFiles(queries []query) (err error) {
	for in, t := range r.inputFiles {
		if !slices.ContainsFunc(queries, func(q query) bool { return r.inputOf(q) == in }) {
			err = errors.Join(err, t.discard())
			delete(r.inputFiles, in)
		}
	}
	return err
}

func (r *race) limited(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("it took over %v: see --timeout", r.timeout))
}
